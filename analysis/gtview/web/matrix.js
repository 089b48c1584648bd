// Who sent how much to whom.
/** @import { Matrix } from './types.js' */
import { fillSwitch, legendOf, part, rampOf, typedPart } from './dom.js';
import { counted, formatBytes, formatCount } from './format.js';
import { pointAtCells } from './grid.js';
import { Cover, Surface, rampPixels } from './surface.js';
import { TONE, colour } from './tones.js';

/** So that a pair with any traffic differs from one with none. */
const FAINTEST = 15;

/** @param {Matrix} matrix */
function matrixNote({ messages, unmatched, unplaced, group }) {
  if (!messages)
    return 'No point-to-point messages were recorded. Collectives are not counted here.';
  return [
    `${counted(messages, 'point-to-point message')}; collectives are not counted.`,
    group > 1 && `A cell is the sum over ${group} × ${group} ranks.`,
    unmatched > 0 && `Of ${formatCount(unmatched)}, only one end was recorded.`,
    unplaced > 0 && `${formatCount(unplaced)} have no known partner, and are not shown.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/**
 * @param {Matrix} matrix
 * @param {number} index
 */
function groupName({ group, size }, index) {
  const [first, last] = [index * group, Math.min((index + 1) * group, size) - 1];
  return first === last ? `${first}` : `${first}-${last}`;
}

/**
 * @param {Surface} surface
 * @param {Matrix} matrix
 * @param {{left: number, top: number, width: number, height: number}} box
 * @param {number} count of groups
 */
function frameMatrix(surface, matrix, box, count) {
  const pitch = box.width / count;
  const every =
    2 ** Math.ceil(Math.log2(Math.max((10 + 8 * String(matrix.size).length) / pitch, 1)));
  for (let index = 0; index < count; index += every) {
    const [text, middle] = [String(index * matrix.group), (index + 0.5) * pitch];
    surface.write(text, box.left + middle, box.top - 8, 'center');
    surface.write(text, box.left - 6, box.top + middle, 'right');
  }
  surface.write('receiver', box.left + box.width / 2, 7, 'center');
  surface.pen.strokeStyle = colour('line');
  surface.pen.strokeRect(box.left - 0.5, box.top - 0.5, box.width + 1, box.height + 1);
  surface.pen.translate(box.left - 18 - 7 * String(matrix.size).length, box.top + box.height / 2);
  surface.pen.rotate(-Math.PI / 2);
  surface.write('sender', 0, 0, 'center');
}

export class MatrixView {
  /** @param {Matrix} matrix */
  constructor(matrix) {
    this.matrix = matrix;
    this.inBytes = matrix.cells.some(([, , , bytes]) => bytes > 0);
    this.count = Math.ceil(matrix.size / matrix.group);
    this.surface = new Surface(typedPart('matrix', HTMLCanvasElement));
    part('matrix-note').textContent = matrixNote(matrix);
    for (const id of ['matrix', 'matrix-modes']) part(id).hidden = !matrix.cells.length;
  }

  /**
   * @param {{left: number, top: number, width: number}} box
   * @param {number} most
   */
  paintCells(box, most) {
    const { surface } = this;
    const ramp = rampPixels('accent');
    const pitch = box.width / this.count;
    const seam = pitch > 12 ? 1 : 0;
    for (const [sender, receiver, messages, bytes] of this.matrix.cells) {
      const [left, right] = [receiver * pitch, (receiver + 1) * pitch - seam].map((x) =>
        surface.device(box.left + x),
      );
      const [top, bottom] = [sender * pitch, (sender + 1) * pitch - seam].map((y) =>
        surface.device(box.top + y),
      );
      const value = this.inBytes ? bytes : messages;
      if (value >= 0) {
        surface.fill(
          ramp[Math.round(FAINTEST + ((100 - FAINTEST) * value) / most)],
          left,
          top,
          right,
          bottom,
        );
      } else {
        const cover = new Cover(right - left);
        cover.add(TONE.unknown, 0, right - left, 1);
        surface.stack(cover, { left, top, height: bottom - top });
      }
    }
  }

  draw() {
    const { surface, matrix, count, inBytes } = this;
    if (!matrix.cells.length) return;
    const width = surface.canvas.clientWidth;
    const side = Math.max(Math.min(width - 70, count > 16 ? 384 : 260), count);
    const box = { left: Math.round((width - side) / 2) + 24, top: 32, width: side, height: side };
    const most = matrix.cells.reduce(
      (top, [, , messages, bytes]) => Math.max(top, inBytes ? bytes : messages),
      1,
    );
    surface.begin(width, box.top + side + 2);
    this.paintCells(box, most);
    surface.show();
    frameMatrix(surface, matrix, box, count);

    fillSwitch('matrix-modes', ['bytes', 'count'], inBytes ? 0 : 1, (index) => {
      this.inBytes = index === 0;
      this.draw();
    });
    const hasUnknown = inBytes && matrix.cells.some(([, , , bytes]) => bytes < 0);
    part('matrix-legend').replaceChildren(
      rampOf('accent', 'none', inBytes ? formatBytes(most) : formatCount(most)),
      ...legendOf(hasUnknown ? [['unknown', 'size unknown']] : []),
    );
    pointAtCells(surface.canvas, {
      box,
      rows: count,
      columns: count,
      describe: (row, column) => {
        const [, , messages, bytes] = matrix.cells.find(
          ([from, to]) => from === row && to === column,
        ) ?? [0, 0, 0, 0];
        return {
          title: `Rank ${groupName(matrix, row)} → ${groupName(matrix, column)}`,
          facts: [
            ['messages', formatCount(messages)],
            ['size', bytes < 0 ? 'unknown' : formatBytes(bytes)],
          ],
        };
      },
    });
  }
}
