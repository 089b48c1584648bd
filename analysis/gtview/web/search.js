// Finds events by a part of their name, in any case.
/** @import { Choice } from './types.js' */
/** @import { Job } from './job.js' */
/** @import { Lane } from './lane.js' */
import { formatCount } from './format.js';
import { KIND } from './lane.js';

/** @typedef {{time: number} & Choice} Hit */

/**
 * @param {Hit} a
 * @param {Hit} b
 */
const hitOrder = (a, b) =>
  a.time - b.time || a.rank - b.rank || a.lane - b.lane || a.index - b.index;

export class Search {
  /**
   * @param {Job} job
   * @param {string} text
   */
  constructor(job, text) {
    const wanted = text.toLowerCase();
    this.job = job;
    this.text = text;
    /** For each name, whether it matches. */
    this.matches = text
      ? Uint8Array.from(job.names, (_, number) =>
          Number(job.fullName(number).toLowerCase().includes(wanted)),
        )
      : null;
  }

  /** @param {(lane: Lane, hit: Hit) => void} visit may not keep the hit */
  async forEach(visit) {
    const { job, matches } = this;
    if (!matches?.includes(1)) return;
    await job.load(job.ranks);
    for (const rank of job.ranks) {
      rank.lanes.forEach(([kind], number) => {
        if (kind < KIND.ranges) return;
        const lane = job.lane(rank, number);
        const hit = { time: 0, rank: rank.rank, lane: number, index: 0 };
        for (; hit.index < lane.count; hit.index++) {
          hit.time = lane.start[hit.index];
          if (matches[lane.name[hit.index]]) visit(lane, hit);
        }
      });
    }
  }

  /** How many there are, in words. A block has the name of its longest event. */
  async tally() {
    let [single, calls, blocks] = [0, 0, 0];
    await this.forEach((lane, { index }) => {
      if (lane.isBlock[index]) blocks++;
      else
        [single, calls] = [
          single + 1,
          calls + (lane.hasSeveral[index] ? lane.item(index).count : 1),
        ];
    });
    if (!this.text) return '';
    const found = `${formatCount(single)} ${single === 1 ? 'match' : 'matches'}${calls > single ? ` (${formatCount(calls)} with each poll)` : ''}`;
    if (!this.job.isReduced) return found;
    return `${found}, and ${blocks ? 'more' : 'perhaps more'} where events are joined`;
  }

  /**
   * The next in time, or with a direction of -1 the one before. It goes round at the ends.
   * @param {Hit} after
   * @param {number} direction
   * @returns {Promise<Choice | null>}
   */
  async next(after, direction) {
    /** @type {(Hit | null)[]} */
    const nearest = [null, null];
    await this.forEach((_, hit) => {
      const side = hitOrder(hit, after) * direction > 0 ? 0 : 1;
      const best = nearest[side];
      if (!best || hitOrder(hit, best) * direction < 0) nearest[side] = { ...hit };
    });
    return nearest[0] ?? nearest[1];
  }
}
