// The view that the page opens on.
/** @import { Finding } from './types.js' */
/** @import { Job } from './job.js' */
import { showCauses } from './causes.js';
import { button, fillSwitch, make, part } from './dom.js';
import { counted, formatPercent, formatTime, shortened } from './format.js';
import { HeatMap } from './heat_map.js';
import { MatrixView } from './matrix.js';
import { unpack } from './packets.js';
import { showTotals } from './totals.js';

/**
 * @typedef {object} Links
 * @property {(finding: Finding) => void} toFinding
 * @property {(rank: number, from: number, to: number) => void} toPlace
 * @property {(scope: number) => void} toScope
 */

/**
 * @param {Finding} finding
 * @param {number} index
 * @param {() => void} go
 */
function findingEntry(finding, index, go) {
  const share =
    finding.of === null ? ` in ${finding.phase}` : ` (${formatPercent(finding.cost, finding.of)})`;
  const gain =
    finding.gain === null
      ? ''
      : ` By a replay, removing that saves about ${formatTime(finding.gain)}.`;
  const ranks = `rank${/[,-]/.test(finding.ranks) ? 's' : ''} ${shortened(finding.ranks, 30)}`;
  const advice = make(
    'details.muted',
    make('summary', 'What to try'),
    make('p', finding.advice),
    make('code', finding.command),
  );
  advice.toggleAttribute('open', index === 0);
  return make(
    'li',
    button(
      go,
      make('span.number', String(index + 1)),
      make(
        'strong',
        `${finding.rule.replaceAll('_', ' ').replace(/\b(gpu|cuda|api)\b/g, (word) => word.toUpperCase())}, ${ranks}`,
      ),
      make('span.go', 'Show on timeline →'),
    ),
    make('p.muted', `Costs up to ${formatTime(finding.cost)}${share}`),
    make('p', finding.text + gain),
    advice,
  );
}

/** @param {Job} job */
function reductionsOf({ matrix, isReduced, namesCutTo, meters }) {
  return [
    isReduced &&
      'The timeline has every event around the findings. Elsewhere short events are joined, ' +
        'and it gives the command that shows them. The totals are exact.',
    matrix.arrows < matrix.drawable &&
      `The timeline has arrows for ${counted(matrix.arrows, 'message')}: ` +
        'the slowest, and those around the findings. The matrix counts all.',
    meters.joined > 0 &&
      `Readings are joined into means in ${counted(meters.joined, 'chart')} of devices.`,
    meters.leftOut > 0 && `There was no room for ${counted(meters.leftOut, 'chart')} of devices.`,
    namesCutTo !== null && `Rare names on the timeline are cut to ${counted(namesCutTo, 'byte')}.`,
  ].filter((note) => typeof note === 'string');
}

/** @param {Job} job */
export function showHeader({ overview, ranks }) {
  const hosts = new Set(ranks.map(({ host }) => host));
  part('command').textContent = overview.command;
  part('command').title = overview.command;
  document.title = `${shortened(overview.command, 60)} – gtview`;
  part('facts').textContent = [
    overview.synthetic,
    counted(ranks.length, 'rank'),
    counted(hosts.size, 'host'),
    formatTime(overview.to - overview.from),
    overview.events !== null && counted(overview.events, 'event'),
    overview.request,
  ]
    .filter(Boolean)
    .join('  ·  ');
}

export class OverviewView {
  /**
   * @param {Job} job
   * @param {Links} links
   */
  constructor(job, links) {
    const { findings, moreFindings, lead, request } = job.overview;
    this.job = job;
    this.links = links;
    this.matrix = new MatrixView(job.matrix);
    /** @type {HeatMap | null} */
    this.map = null;
    part('lead').textContent = lead;
    part('findings').append(
      ...findings.map((finding, index) =>
        findingEntry(finding, index, () => links.toFinding(finding)),
      ),
    );
    if (moreFindings)
      part('more-findings').append(
        `${moreFindings} more: `,
        make('code', `gtanalyze -f table ${request}`),
      );
    const reductions = reductionsOf(job);
    part('notes').append(...job.overview.notes.map((note) => make('li', note)));
    part('reductions').append(...reductions.map((note) => make('li', note)));
    part('limits').hidden = !reductions.length;
  }

  /** @param {number} number of a scope */
  async show(number) {
    const { job, links } = this;
    const { scopes } = job.overview;
    const scope = scopes[number];
    if (this.map?.scope !== scope) {
      this.map = new HeatMap(job, scope, await unpack(`map-${number}`), links.toPlace);
      part('headline').textContent = scope.headline;
      fillSwitch(
        'scopes',
        scopes.map(({ flags }) => (flags ? 'Repeating phase' : 'Whole window')),
        number,
        links.toScope,
      );
      showTotals(job, scope);
      showCauses(job, scope);
    }
    this.map.draw();
    this.matrix.draw();
  }
}
