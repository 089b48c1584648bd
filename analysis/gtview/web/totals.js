// The exact totals: tiles for the job, and a table of the ranks.
/** @import { Rank, Scope } from './types.js' */
/** @import { Job } from './job.js' */
import { make, part, swatch, tableRow, typedPart } from './dom.js';
import { formatCount, formatPercent, formatTime, sumOf } from './format.js';
import { partsOf } from './heat_map.js';
import { CAUSE_TONES, PART, partTones } from './tones.js';

/** @param {number | null} ns */
function timeCell(ns) {
  if (ns === null) return '–';
  const cell = make('data', formatTime(ns));
  cell.setAttribute('value', String(ns));
  cell.title = `${formatCount(ns)} ns`;
  return cell;
}

/** @param {Scope} scope */
function fillTiles(scope) {
  const lines = scope.lines.filter((line) => sumOf(line.parts) > 0);
  const whole = sumOf(lines.map((line) => line.window));
  const hasWait = lines.some((line) => line.wait !== null);
  const doubt = sumOf(lines.map((line) => line.causes[CAUSE_TONES.indexOf('unmatched')]));
  const parts = lines.length ? partsOf(scope) : [];
  part('tiles').replaceChildren(
    ...parts.map((number) => {
      const ns = sumOf(lines.map((line) => line.parts[number]));
      const isKnown = hasWait || number !== PART.wait;
      const name =
        number === PART.busy && parts.includes(PART.commWait)
          ? 'GPU busy, less NCCL wait'
          : scope.parts[number];
      const mean = `${formatTime(ns / lines.length)}${lines.length > 1 ? ' on average' : ''}`;
      return make(
        'div.tile',
        make('p.muted', swatch(partTones(scope.onGpu)[number]), name),
        make('strong', isKnown ? formatPercent(ns, whole) : '–'),
        make(
          'span.muted',
          !isKnown
            ? 'not known'
            : number === PART.wait && doubt > whole / 100
              ? `or up to ${formatPercent(ns + doubt, whole)}: some partners are unknown`
              : mean,
        ),
      );
    }),
  );
}

/**
 * @param {Job} job
 * @param {Scope} scope
 */
function fillTotalsTable(job, scope) {
  const rows = scope.lines.map((line) =>
    tableRow('td', [
      String(line.rank),
      job.fullName(/** @type {Rank} */ (job.byNumber.get(line.rank)).host),
      String(line.gpu ?? '–'),
      ...[
        line.window,
        line.busy,
        line.idle,
        line.unknown,
        line.idleInWait,
        line.mpi,
        line.wait,
      ].map(timeCell),
    ]),
  );
  const head = [
    'rank',
    'host',
    'GPU',
    'window',
    'GPU busy',
    'GPU idle',
    'GPU unknown',
    'idle in MPI wait',
    'in MPI',
    'MPI wait',
  ];
  part('totals').replaceChildren(tableRow('th', head), ...rows);
}

/**
 * @param {Job} job
 * @param {Scope} scope
 */
export function showTotals(job, scope) {
  fillTiles(scope);
  part('totals-command').textContent = ['gtgaps -f table', scope.flags, job.overview.request]
    .filter(Boolean)
    .join(' ');
  const details = typedPart('all-totals', HTMLDetailsElement);
  const fill = () => details.open && fillTotalsTable(job, scope);
  details.ontoggle = fill;
  fill();
}
