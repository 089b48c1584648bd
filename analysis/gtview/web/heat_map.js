// The map of ranks and time: all parts stacked in each row, or one part as a shade.
/** @import { Account, Line, Scope } from './types.js' */
/** @import { Job } from './job.js' */
import { fillSwitch, legendOf, make, part, rampOf, typedPart } from './dom.js';
import { clamp, formatMoment, formatPercent, sumOf, timeTicks } from './format.js';
import { pointAtCells } from './grid.js';
import { Cover, Surface, rampPixels } from './surface.js';
import { PART, TONE, colour, partTones } from './tones.js';

const MOST_BANDS = 32;
const ALL_PARTS = -1;
const BLANK = 'not counted';

/**
 * The parts that a legend needs.
 * @param {Scope} scope
 */
export function partsOf(scope) {
  return scope.parts
    .map((_, number) => number)
    .filter(
      (number) =>
        (number !== PART.commWait && number !== PART.unknown) ||
        scope.lines.some((line) => line.parts[number] > 0),
    );
}

/**
 * @param {Scope} scope
 * @param {number} number
 */
export function lineName({ lines }, number) {
  const { rank, gpu } = lines[number];
  return [lines[number - 1]?.rank, lines[number + 1]?.rank].includes(rank)
    ? `${rank}:${gpu}`
    : `${rank}`;
}

export class HeatMap {
  /**
   * @param {Job} job
   * @param {Scope} scope
   * @param {Uint8Array} cells for each part, each line's percentages
   * @param {(rank: number, from: number, to: number) => void} open
   */
  constructor(job, scope, cells, open) {
    this.job = job;
    this.scope = scope;
    this.cells = cells;
    this.open = open;
    this.mode = ALL_PARTS;
    this.reach = 0;
    this.tones = partTones(scope.onGpu);
    this.surface = new Surface(typedPart('map', HTMLCanvasElement));
    this.box = { left: 0, top: 22, width: 0, height: 0 };
    /**
     * The line that each row shows.
     * @type {number[]}
     */
    this.rows = [];
  }

  /**
   * @param {number} number of a part
   * @param {number} line
   * @param {number} column
   */
  percent(number, line, column) {
    const { columns, lines } = this.scope;
    return this.cells[(number * lines.length + line) * columns + column];
  }

  /**
   * The mean over the columns to either side, as a low row is legible only if it is smooth.
   * @param {number} number of a part
   * @param {number} line
   * @param {number} column
   */
  smoothShare(number, line, column) {
    const { reach, scope } = this;
    let [sum, weights] = [0, 0];
    for (
      let other = Math.max(column - reach, 0);
      other <= Math.min(column + reach, scope.columns - 1);
      other++
    ) {
      const weight = reach + 1 - Math.abs(other - column);
      sum += weight * this.percent(number, line, other);
      weights += weight;
    }
    return sum / weights / 100;
  }

  /**
   * A mean would hide the one rank that matters. So where a row has room for one line of several,
   * it shows the one that is furthest from the job's mean.
   * @param {number} count
   */
  shareOutLines(count) {
    const { lines } = this.scope;
    const bands = Array.from({ length: count }, () => /** @type {number[]} */ ([]));
    lines.forEach((_, number) => bands[Math.floor((number * count) / lines.length)].push(number));
    const parts = this.mode === ALL_PARTS ? partsOf(this.scope) : [this.mode];
    const means = parts.map(
      (number) => sumOf(lines.map((line) => line.parts[number])) / lines.length,
    );
    /** @param {Line} line */
    const oddness = (line) =>
      sumOf(line.parts)
        ? sumOf(parts.map((number, i) => Math.abs(line.parts[number] - means[i])))
        : -1;
    return bands.map((band) =>
      band.reduce((odd, other) => (oddness(lines[other]) > oddness(lines[odd]) ? other : odd)),
    );
  }

  paintRows() {
    const { surface, scope, box, rows } = this;
    const [left, width] = [surface.device(box.left), surface.device(box.width)];
    const cover = new Cover(width);
    const across = width / scope.columns;
    const ramp = rampPixels(this.mode === ALL_PARTS ? 'card' : this.shade());
    const pitch = box.height / rows.length;
    rows.forEach((line, row) => {
      const top = surface.device(box.top + row * pitch);
      const bottom = surface.device(
        box.top + (row + 1) * pitch - (pitch > 20 ? 3 : pitch > 6 ? 1 : 0),
      );
      const parts = this.mode === ALL_PARTS ? this.tones.keys() : [this.mode, PART.unknown];
      cover.clear();
      for (const number of parts) {
        for (let column = 0; column < scope.columns; column++) {
          cover.add(
            TONE[this.tones[number]],
            column * across,
            (column + 1) * across,
            this.smoothShare(number, line, column),
          );
        }
      }
      if (this.mode !== ALL_PARTS) {
        const tone = TONE[this.tones[this.mode]];
        cover.shares[tone].forEach((share, x) =>
          surface.fill(
            ramp[Math.min(Math.round(100 * share), 100)],
            left + x,
            top,
            left + x + 1,
            bottom,
          ),
        );
        cover.shares[tone].fill(0);
      }
      surface.stack(cover, { left, top, height: bottom - top });
    });
  }

  shade() {
    return this.tones[this.mode] === 'idle' ? 'ink' : this.tones[this.mode];
  }

  /** @param {number} time */
  xOf(time) {
    const { box, scope } = this;
    return box.left + ((time - scope.from) / (scope.to - scope.from)) * box.width;
  }

  writeAxes() {
    const { surface, scope, box, rows } = this;
    const pitch = box.height / rows.length;
    const every = Math.ceil(14 / pitch) * (pitch < 6 ? 2 : 1);
    surface.write('rank', box.left - 8, 10, 'right');
    const culprits = this.job.overview.findings.map(({ culprit }) => culprit);
    const marked = rows.findIndex(
      (line) => scope.lines[line].rank === culprits.find((rank) => rank !== null),
    );
    for (let row = Math.max(marked, 0) % every; row < rows.length; row += every) {
      surface.pen.font = `${row === marked ? 'bold ' : ''}11px ${surface.font}`;
      surface.write(
        lineName(scope, rows[row]),
        box.left - 8,
        box.top + (row + 0.5) * pitch,
        'right',
        colour(row === marked ? 'ink' : 'muted'),
      );
    }
    surface.pen.font = `11px ${surface.font}`;
    rows.forEach((line, row) => {
      const { gpu, mpi } = scope.lines[line];
      if (pitch < 14 || (scope.onGpu ? gpu : mpi) !== null) return;
      surface.write(
        scope.onGpu ? 'no GPU data' : 'no MPI data',
        box.left + 8,
        box.top + (row + 0.5) * pitch,
        'left',
      );
    });
    for (const { at, text } of timeTicks(scope.from, scope.to, box.width / 90)) {
      const x = this.xOf(at);
      surface.write(
        text,
        x,
        box.top + box.height + 14,
        x > box.left + box.width - 30 ? 'right' : 'center',
      );
      surface.pen.fillRect(Math.round(x), box.top + box.height, 1, 5);
    }
  }

  /** The findings' numbers, above their places. */
  pinFindings() {
    const { surface, scope, box } = this;
    /** @type {number[]} */
    const taken = [];
    this.job.overview.findings.forEach(({ from, to }, number) => {
      if (to <= scope.from || from >= scope.to) return;
      let x = clamp(this.xOf((from + to) / 2), box.left + 8, box.left + box.width - 8);
      const step = x < box.left + box.width / 2 ? 4 : -4;
      while (taken.some((other) => Math.abs(other - x) < 17)) x += step;
      taken.push(x);
      surface.pen.beginPath();
      surface.pen.arc(x, 10, 8, 0, 2 * Math.PI);
      surface.pen.fillStyle = colour('ink');
      surface.pen.fill();
      surface.write(String(number + 1), x, 10.5, 'center', colour('card'));
    });
  }

  /**
   * @param {number} column
   * @param {number} reach in columns, to either side
   */
  stretchAt(column, reach) {
    const { from, to, columns } = this.scope;
    return [column - reach, column + 1 + reach].map(
      (edge) => from + (edge * (to - from)) / columns,
    );
  }

  /**
   * @param {number} row
   * @param {number} column
   * @returns {Account}
   */
  describe(row, column) {
    const { scope, rows } = this;
    const [from, to] = this.stretchAt(column, 0);
    const own = scope.lines[rows[row]];
    const shares = partsOf(scope).map((number) => [
      scope.parts[number],
      `${this.percent(number, rows[row], column)}% here, ${formatPercent(own.parts[number], own.window)} in all`,
    ]);
    const blank =
      100 - sumOf([...scope.parts.keys()].map((number) => this.percent(number, rows[row], column)));
    const rest = blank ? [[BLANK, `${blank}% here: not captured, or outside --range`]] : [];
    return {
      title: `Rank ${lineName(scope, rows[row])} at ${formatMoment(from, to - from)}`,
      facts: sumOf(own.parts)
        ? [...(blank < 100 ? shares : []), ...rest]
        : [[BLANK, 'nothing of this rank is on this map']],
    };
  }

  fillControls() {
    const { scope, tones } = this;
    const parts = partsOf(scope);
    const modes = [ALL_PARTS, ...parts.filter((number) => number !== PART.unknown)];
    fillSwitch(
      'map-modes',
      modes.map((mode) => scope.parts[mode] ?? 'all'),
      modes.indexOf(this.mode),
      (index) => {
        this.mode = modes[index];
        this.draw();
      },
    );
    const keys = parts.filter((number) => this.mode === ALL_PARTS || number === PART.unknown);
    const hasBlanks = scope.lines.some(
      (line) => sumOf(line.parts) < 0.99 * (scope.to - scope.from),
    );
    const each = Math.ceil(scope.lines.length / this.rows.length);
    part('map-legend').replaceChildren(
      ...(this.mode === ALL_PARTS ? [] : [rampOf(this.shade(), '0%', '100%')]),
      ...legendOf(keys.map((number) => [tones[number], scope.parts[number]])),
      ...legendOf(hasBlanks ? [['card', BLANK]] : []),
      make('span', each > 1 ? `Each row shows the most unusual of up to ${each} ranks.` : ''),
      make('span', this.reach ? 'Smoothed in time.' : ''),
    );
  }

  draw() {
    const { surface, scope, box } = this;
    const count = scope.lines.length;
    const width = surface.canvas.clientWidth;
    box.left = 16 + 7 * Math.max(lineName(scope, count - 1).length, 3);
    box.width = Math.max(width - box.left, 1);
    const beside = part('findings').offsetHeight - 30;
    box.height = clamp(count * 96, 128, clamp(beside, count > 8 ? 384 : 256, 448));
    this.rows = this.shareOutLines(
      Math.min(count, this.mode === ALL_PARTS ? MOST_BANDS : box.height / 2),
    );
    box.height -= box.height % this.rows.length;
    const isLow = this.mode === ALL_PARTS && box.height < 20 * this.rows.length;
    this.reach = isLow ? Math.round(scope.columns / 60) : 0;
    surface.begin(width, box.top + box.height + 24);
    this.paintRows();
    surface.show();
    this.writeAxes();
    this.pinFindings();
    this.fillControls();
    pointAtCells(surface.canvas, {
      box,
      rows: this.rows.length,
      columns: scope.columns,
      describe: (row, column) => this.describe(row, column),
      open: (row, column) => {
        const [from, to] = this.stretchAt(column, scope.columns / 20);
        this.open(scope.lines[this.rows[row]].rank, from, to);
      },
    });
  }
}
