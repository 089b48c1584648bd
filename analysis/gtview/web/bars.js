// Draws the timeline's rows. Where a pixel has several events, each tone is as high as its share
// of that time, so that a picture of a million events keeps their proportions.
/** @import { Lane } from './lane.js' */
/** @import { Row } from './rows.js' */
/** @import { Timeline } from './timeline.js' */
import { lanesOfKind } from './job.js';
import { KIND, STATE } from './lane.js';
import { Cover } from './surface.js';
import { TONE, TONES, inkOn } from './tones.js';

/** @typedef {{lane: Lane, index: number, top: number, height: number, tone: number}} Caption */

/** So many items are drawn as one where they are about a pixel wide together. */
const GROUP = 8;

/** @type {WeakMap<Lane, {matches: Uint8Array | null, sums: Cover, tones: number[]}>} */
const digests = new WeakMap();

/**
 * The time that each group of a lane's items has in each tone.
 * @param {Lane} lane
 * @param {Uint8Array | null} matches of the search
 */
function digestOf(lane, matches) {
  const known = digests.get(lane);
  if (known?.matches === matches) return known;
  const sums = new Cover(Math.ceil(lane.count / GROUP));
  let i = 0;
  /** @type {(tone: number, ns: number) => void} */
  const add = (tone, ns) => {
    const group = Math.floor(i / GROUP);
    sums.add(
      matches && !matches[lane.name[i]] ? TONE.faded : tone,
      group,
      group + 1,
      lane.kind === KIND.state ? ns : Math.max(ns, 1e-3),
    );
  };
  for (; i < lane.count; i++) lane.split(i, add);
  const digest = { matches, sums, tones: sums.tones() };
  digests.set(lane, digest);
  return digest;
}

class Painter {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    const { surface, view } = timeline;
    this.timeline = timeline;
    this.cover = new Cover(surface.image.width);
    this.from = view.from;
    this.to = view.to;
    this.perNs = this.cover.width / (view.to - view.from);
    this.narrow = 3 * surface.scale;
    /** @type {Caption[]} */
    this.captions = [];
  }

  /**
   * An event that is wide enough to show where its wait ends, and to be set off from the next.
   * @param {Lane} lane
   * @param {number} i
   * @param {Row} row
   * @param {boolean} isFaded
   */
  addWhole(lane, i, row, isFaded) {
    const { cover, from, perNs } = this;
    const [tone, waitTone] = isFaded ? [TONE.faded, TONE.faded] : [lane.tone[i], lane.waitTone];
    const edges = [lane.start[i], lane.start[i] + lane.wait[i], lane.end[i]].map(
      (time) => (time - from) * perNs,
    );
    // In a rank's head, a seam would pass for time outside MPI.
    const isApart = row.role === 'events';
    const left = isApart ? Math.round(edges[0]) : edges[0];
    const right = isApart ? Math.round(edges[2]) - 1 : edges[2];
    const turn = Math.min(isApart ? Math.round(edges[1]) : edges[1], right);
    const density = lane.inside[i] / (lane.end[i] - lane.start[i]);
    cover.add(waitTone, left, turn, density);
    cover.add(tone, turn, right, density);
    if (density === 1 && isApart)
      this.caption(lane, i, row, turn > Math.max(left, 0) + 3 * this.narrow ? waitTone : tone);
  }

  /**
   * @param {Lane} lane
   * @param {number} index
   * @param {Row} row
   * @param {number} tone
   */
  caption(lane, index, { top, height }, tone) {
    if ((lane.end[index] - lane.start[index]) * this.perNs > 9 * this.narrow)
      this.captions.push({ lane, index, top, height, tone });
  }

  /**
   * A frame's time goes into this loop.
   * @param {Lane} lane
   * @param {Row} row
   */
  addLane(lane, row) {
    const { cover, from, perNs, narrow } = this;
    const { start, end, reach, name, isBlock } = lane;
    const hasEvents = row.role === 'events' && lane.kind !== KIND.unknown;
    const matches = hasEvents ? this.timeline.search.matches : null;
    const [first, last] = lane.within(from, this.to);
    const digest = last - first > cover.width ? digestOf(lane, matches) : null;
    // Gives a mark, which has no length, a place and a share.
    const least = hasEvents ? 1e-3 : 0;
    let [left, right, isFaded] = [0, 0, false];
    /** @type {(tone: number, ns: number) => void} */
    const spread = (tone, ns) =>
      cover.add(
        isFaded ? TONE.faded : tone,
        left,
        right + least,
        (ns * perNs + least) / (right + least - left),
      );
    for (let i = first; i < last; i++) {
      left = (start[i] - from) * perNs;
      right =
        digest && i % GROUP === 0 && i + GROUP <= last
          ? (reach[i + GROUP - 1] - from) * perNs
          : Infinity;
      if (digest && right - left < narrow / 2) {
        isFaded = false;
        for (const tone of digest.tones) {
          const ns = digest.sums.shares[tone][i / GROUP];
          if (ns) spread(tone, ns);
        }
        i += GROUP - 1;
        continue;
      }
      right = (end[i] - from) * perNs;
      isFaded = matches !== null && !matches[name[i]];
      const isWide = right - left >= narrow && !isBlock[i];
      if (isWide && lane.kind >= KIND.ranges) this.addWhole(lane, i, row, isFaded);
      else lane.split(i, spread);
      if (isWide && lane.kind === KIND.state && lane.inside[i] === end[i] - start[i])
        this.caption(lane, i, row, lane.tone[i]);
    }
  }

  /** In a job without GPU data, what is left of a rank's head is its time outside MPI. */
  fillOutsideMpi() {
    const { shares, isUsed, width } = this.cover;
    const used = shares.filter((_, tone) => isUsed[tone]);
    for (let x = 0; x < width; x++) {
      let left = 1;
      for (const share of used) left -= share[x];
      shares[TONE.busy][x] = left > 1e-3 ? left : 0;
    }
    isUsed[TONE.busy] = 1;
  }

  /** @param {Row} row */
  paint(row) {
    const {
      cover,
      from,
      perNs,
      timeline: { job, surface, scroll },
    } = this;
    const { rank } = row;
    cover.clear();
    for (const number of row.lanes) this.addLane(job.lane(rank, number), row);
    if (row.role !== 'path') {
      for (const number of lanesOfKind(rank, KIND.unknown))
        this.addLane(job.lane(rank, number), row);
      cover.add(TONE.unknown, 0, (rank.from - from) * perNs, 1);
      cover.add(TONE.unknown, (rank.to - from) * perNs, cover.width, 1);
      if (rank.grain === null) this.hatchLeftOut(rank.full);
    }
    if (row.role === 'head' && row.lanes.length && !job.overview.scopes[0].onGpu)
      this.fillOutsideMpi();
    const [least, alone] = {
      events: [1, 8],
      path: [row.height, row.height],
      head: [0, 0],
      state: [0, 0],
    }[row.role];
    surface.stack(cover, {
      left: 0,
      top: surface.device(row.top - scroll),
      height: surface.device(row.height),
      least: surface.device(least),
      alone: surface.device(alone),
    });
  }

  /** @param {number[][]} full */
  hatchLeftOut(full) {
    const edges = [this.from, ...full.flat(), this.to].map(
      (time) => (time - this.from) * this.perNs,
    );
    for (let i = 0; i < edges.length; i += 2)
      this.cover.add(TONE.unknown, edges[i], edges[i + 1], 1);
  }

  /**
   * Whole or not at all, as the colour says most of it.
   * @param {number} state
   * @param {number} room
   */
  stateCaption(state, room) {
    const { job, surface } = this.timeline;
    const words = state === STATE.busy ? 'busy' : job.overview.states[state].words;
    return surface.fitted(words, room) === words ? words : '';
  }

  writeCaptions() {
    const { timeline } = this;
    const { job, surface } = timeline;
    const inks = TONES.map(inkOn);
    for (const { lane, index, top, height, tone } of this.captions) {
      const left = Math.max(timeline.xOf(lane.start[index]), 0);
      const room = Math.min(timeline.xOf(lane.end[index]), timeline.width) - left - 8;
      const text =
        lane.kind === KIND.state
          ? this.stateCaption(lane.sort[index], room)
          : surface.fitted(job.shortName(lane.name[index]), room);
      surface.write(text, left + 4, top - timeline.scroll + height / 2 + 0.5, 'left', inks[tone]);
    }
  }
}

/**
 * @param {Timeline} timeline
 * @param {Row[]} rows
 */
export function paintBars(timeline, rows) {
  const painter = new Painter(timeline);
  for (const row of rows) if (timeline.job.isLoaded(row.rank)) painter.paint(row);
  timeline.surface.show();
  painter.writeCaptions();
}
