// Lets the mouse and the keys point at the cells of a picture.
/** @import { Account } from './types.js' */
import { hideTip, showTip } from './dom.js';
import { clamp } from './format.js';

/**
 * @typedef {object} Grid
 * @property {{left: number, top: number, width: number, height: number}} box within the canvas
 * @property {number} rows
 * @property {number} columns
 * @property {(row: number, column: number) => Account} describe
 * @property {(row: number, column: number) => void} [open]
 */

/** @type {Record<string, number[]>} */
const GRID_STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Grid} grid
 */
export function pointAtCells(canvas, { box, rows, columns, describe, open }) {
  let [row, column] = [0, 0];
  /** @param {MouseEvent} event */
  const find = ({ offsetX, offsetY }) => {
    const [x, y] = [(offsetX - box.left) / box.width, (offsetY - box.top) / box.height];
    const isInside = Math.min(x, y) >= 0 && Math.max(x, y) < 1;
    if (isInside) [row, column] = [Math.floor(y * rows), Math.floor(x * columns)];
    return isInside;
  };
  canvas.onpointermove = (event) =>
    showTip(find(event) ? describe(row, column) : null, event.clientX, event.clientY);
  canvas.onpointerleave = hideTip;
  canvas.onblur = hideTip;
  canvas.onclick = (event) => {
    if (find(event)) open?.(row, column);
  };
  canvas.onkeydown = (event) => {
    if (event.key === 'Enter') open?.(row, column);
    const step = GRID_STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    const stride = event.shiftKey ? 10 : 1;
    row = clamp(row + step[0] * stride, 0, rows - 1);
    column = clamp(column + step[1] * stride, 0, columns - 1);
    const { left, top } = canvas.getBoundingClientRect();
    showTip(
      describe(row, column),
      left + box.left + ((column + 0.5) / columns) * box.width,
      top + box.top + ((row + 0.5) / rows) * box.height,
    );
  };
}
