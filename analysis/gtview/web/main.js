// Starts the page, and keeps its two views and the address in step.
import { hideTip, part, showTrouble, typedPart } from './dom.js';
import { Job } from './job.js';
import { followKeys } from './keys.js';
import { OverviewView, showHeader } from './overview.js';
import { followPointer } from './pointer.js';
import { Timeline } from './timeline.js';
import { useTheme } from './tones.js';
import { fragmentOf, readView, setStretch } from './view.js';

/** In milliseconds. Browsers refuse an address that changes with every frame. */
const ADDRESS_DELAY = 150;

class App {
  /** @param {Job} job */
  constructor(job) {
    this.job = job;
    this.view = readView(job);
    this.timer = 0;
    this.timeline = new Timeline(job, this.view, () => this.noteChange());
    this.overview = new OverviewView(job, {
      toFinding: (finding) =>
        this.go({ isTimeline: true }, () => this.timeline.goToFinding(finding)),
      toPlace: (rank, from, to) =>
        this.go({ isTimeline: true, onlyOpen: false, choice: null, measure: null }, () => {
          this.timeline.moveTo(from, to);
          this.timeline.revealRank(rank);
        }),
      toScope: (scope) => {
        const { from, to } = job.overview.scopes[scope];
        setStretch(job, this.view, from, to);
        this.go({ scope });
      },
    });
  }

  noteChange() {
    clearTimeout(this.timer);
    this.timer = setTimeout(
      () => history.replaceState(null, '', fragmentOf(this.view)),
      ADDRESS_DELAY,
    );
  }

  /**
   * A step that the browser's Back undoes.
   * @param {Partial<typeof this.view>} change
   * @param {() => unknown} [then]
   */
  async go(change, then) {
    clearTimeout(this.timer);
    history.pushState(null, '', fragmentOf(Object.assign(this.view, change)));
    await this.show();
    if (this.view.isTimeline) part('rows').focus();
    await then?.();
  }

  async show() {
    const { isTimeline, scope } = this.view;
    hideTip();
    for (const [id, isShown] of Object.entries({ overview: !isTimeline, timeline: isTimeline })) {
      part(id).hidden = !isShown;
      part(`show-${id}`).setAttribute('aria-pressed', String(isShown));
    }
    await (isTimeline ? this.timeline.show() : this.overview.show(scope));
  }

  repaint() {
    if (this.view.isTimeline) this.timeline.relayout();
    else this.overview.show(this.view.scope);
  }

  listen() {
    const help = typedPart('help', HTMLDialogElement);
    followPointer(this.timeline);
    followKeys(this.timeline);
    part('show-overview').onclick = () => this.go({ isTimeline: false });
    part('show-timeline').onclick = () => this.go({ isTimeline: true });
    part('show-help').onclick = () => help.showModal();
    part('theme').onclick = () => {
      useTheme(document.documentElement.dataset.theme !== 'dark');
      this.repaint();
    };
    darkScheme.onchange = () => {
      useTheme(darkScheme.matches);
      this.repaint();
    };
    addEventListener(
      'keydown',
      ({ key, target }) => key === '?' && target !== part('search') && help.showModal(),
    );
    addEventListener('resize', () => this.repaint());
    addEventListener('popstate', () => {
      clearTimeout(this.timer);
      Object.assign(this.view, readView(this.job));
      this.show();
    });
  }
}

const darkScheme = matchMedia('(prefers-color-scheme: dark)');

async function startPage() {
  useTheme(darkScheme.matches);
  part('trouble').hidden = true;
  const app = new App(await Job.open());
  showHeader(app.job);
  app.listen();
  await app.show();
  performance.mark('interactive');
}

addEventListener('unhandledrejection', ({ reason }) => showTrouble(reason));
startPage().catch(showTrouble);
