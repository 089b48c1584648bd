// Numbers and names for people, with the rounding of gtwrap's other commands.

/**
 * @param {number} value
 * @param {string[]} units each a thousand of the one before
 */
function threeDigits(value, units) {
  let unit = 0;
  let size = 1;
  for (; unit + 1 < units.length && Math.abs(value) >= 999.5 * size; unit++) size *= 1000;
  const scaled = Math.abs(value) / size;
  const decimals = !unit || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
  const digits = Math.round((value * 10 ** decimals) / size) / 10 ** decimals;
  return `${digits.toFixed(decimals)} ${units[unit]}`;
}

const TIME_UNITS = ['ns', 'µs', 'ms', 's'];

/** @param {number} ns */
export const formatTime = (ns) => threeDigits(ns, TIME_UNITS);

/** @param {number} bytes */
export const formatBytes = (bytes) => threeDigits(bytes, ['B', 'kB', 'MB', 'GB', 'TB', 'PB']);

/** @param {number} count */
export const formatCount = (count) => count.toLocaleString('en-US');

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/**
 * Never claims none or all by rounding.
 * @param {number} part
 * @param {number} whole
 */
export function formatPercent(part, whole) {
  const percent = whole > 0 ? Math.round((100 * part) / whole) : 0;
  if (percent === 0 && part > 0) return '<1%';
  return percent === 100 && part < whole ? '>99%' : `${percent}%`;
}

/**
 * A moment, with the digits that tell it from one `step` away.
 * @param {number} ns
 * @param {number} step
 * @param {number} [latest] that is to have the same unit
 */
export function formatMoment(ns, step, latest = ns) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(latest, 1)) / 3));
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(Math.max(step, 1))));
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

/**
 * Control characters, and those that turn the text's direction, are spelled out.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}

/**
 * @param {string} text
 * @param {number} most characters
 */
export function shortened(text, most) {
  return text.length > most ? `${text.slice(0, Math.max(most - 1, 0))}…` : text;
}

/**
 * As 0,4-7.
 * @param {Iterable<number>} ranks
 */
export function formatRanks(ranks) {
  /** @type {number[][]} */
  const runs = [];
  for (const rank of [...new Set(ranks)].sort((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run && run[1] === rank - 1) run[1] = rank;
    else runs.push([rank, rank]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(',');
}

/**
 * Round times in the stretch, at most about `most`.
 * @param {number} from
 * @param {number} to
 * @param {number} most
 */
export function timeTicks(from, to, most) {
  const least = Math.max((to - from) / Math.max(most, 1), 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
  const ticks = [];
  for (let at = Math.ceil(from / step) * step; at <= to; at += step) {
    ticks.push({ at, text: formatMoment(at, step, to) });
  }
  return ticks;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {number[]} values */
export const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);
