// The text around the timeline: the details, the legend, and the note on reduced detail.
/** @import { Row } from './rows.js' */
/** @import { Timeline } from './timeline.js' */
import { describeBlame, describeItem } from './describe.js';
import { accountOf, button, legendOf, make, part } from './dom.js';
import { formatMoment, formatRanks, formatTime } from './format.js';
import { partsOf } from './heat_map.js';
import { isReducedIn } from './job.js';
import { MEANINGS, PART } from './tones.js';

/** @param {Timeline} timeline */
function blamePanel(timeline) {
  const {
    job,
    blamed,
    view: { choice },
  } = timeline;
  if (!choice || !blamed) return '';
  const [title, text] = describeBlame(job, job.resolve(choice).item);
  const ways = job.byNumber.has(blamed.rank)
    ? [
        button(() => timeline.goToCulprit(), `Go to rank ${blamed.rank}`),
        button(() => timeline.reveal(choice), 'Back to the wait'),
      ]
    : [make('p.muted', `Rank ${blamed.rank} is not on this page: add it to --ranks.`)];
  return make('aside.blame', make('strong', title), make('p', text), ...ways);
}

/** @param {Timeline} timeline */
export function fillDetails(timeline) {
  const {
    job,
    view: { choice, measure },
  } = timeline;
  const details = part('details');
  if (measure) {
    const length = measure[1] - measure[0];
    const [from, to] = measure.map((time) => formatMoment(time, length / 1000));
    const account = accountOf({
      title: `Measured: ${formatTime(length)}`,
      facts: [
        ['from', from],
        ['to', to],
      ],
    });
    account.append(button(() => timeline.zoomToChosen(), 'Zoom to it'));
    details.replaceChildren(account);
  } else if (choice) {
    details.replaceChildren(accountOf(describeItem(job, choice)), blamePanel(timeline));
  } else {
    const head = job.overview.scopes[0].onGpu
      ? 'its GPU: busy, or idle and why'
      : 'its time outside MPI and within it';
    details.replaceChildren(
      make(
        'p.muted',
        `The first row of each rank is ${head}. Click a wait to see who caused it. ` +
          'The wheel zooms, dragging measures, and dragging with Shift pans. Press ? for the keys.',
      ),
    );
  }
}

/** @param {Timeline} timeline */
export function fillLegend({ job }) {
  const hasNccl = job.overview.scopes.some((scope) => partsOf(scope).includes(PART.commWait));
  const all = Object.entries(MEANINGS).filter(
    ([tone]) => (job.isReduced || tone !== 'idle') && (hasNccl || tone !== 'comm-wait'),
  );
  const withoutGpu = all.filter(([tone]) =>
    ['wait', 'transfer', 'unmatched', 'overhead', 'path', 'unknown'].includes(tone),
  );
  part('timeline-legend').replaceChildren(
    ...legendOf(job.overview.scopes[0].onGpu ? all : [['busy', 'outside MPI'], ...withoutGpu]),
  );
}

/**
 * @param {Timeline} timeline
 * @param {Row[]} rows in sight
 */
export function fillReduction({ job, view }, rows) {
  const { matrix, overview } = job;
  const lacksArrows = matrix.arrows < matrix.drawable;
  if (!job.isReduced && !lacksArrows) return;
  const ranks = [...new Set(rows.map(({ rank }) => rank))];
  const reduced = ranks.filter((rank) => isReducedIn(rank, view.from, view.to));
  const grain = reduced.reduce((most, rank) => Math.max(most, rank.grain ?? Infinity), 0);
  const list = formatRanks(ranks.map(({ rank }) => rank));
  const how =
    grain === Infinity
      ? 'events are left out'
      : `events shorter than ${formatTime(grain)} are joined into bars as high as their share of the time`;
  const text = reduced.length
    ? `Detail is reduced under the dotted lines: ${how}.`
    : 'Every event in sight is shown.';
  const note = [
    `${text}${lacksArrows ? ' Some arrows may be left out.' : ''} For more of this view:`,
    `gtview --from ${view.from}ns --to ${view.to}ns --ranks ${list} ${overview.inputs} -o detail.html`,
  ];
  // Writing the same again would undo the user's selection of it.
  if (part('reduced').textContent !== note.join(''))
    part('reduced').replaceChildren(note[0], make('code', note[1]));
}
