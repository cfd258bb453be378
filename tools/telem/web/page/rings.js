// Asks the server for the events that the timeline is to show, and downloads them.

import { explain, get } from './api.js';
import { byId, save } from './dom.js';
import { query } from './query.js';
import { Timeline } from './timeline.js';

const SHORTEST_REST_MS = 500;
const SETTLING_MS = 80;

export class Rings {
  timeline = new Timeline({ moved: () => this.refineSoon(), follow: () => this.follow() });
  /** @type {import('./api.js').View | undefined} */
  view;
  /** What the events were last read for. */
  subject = '';
  /** Rises whenever an answer in flight is no longer wanted. */
  round = 0;
  /** When to follow on: never while a request is under way. */
  dueMs = 0;
  inSight = true;
  /** Unless empty, the reading to which a paused page keeps. */
  paused = '';
  timer = 0;

  constructor() {
    new IntersectionObserver((entries) => {
      this.inSight = entries[entries.length - 1].isIntersecting;
    }, { rootMargin: '200px' }).observe(this.timeline.host);
    byId('whole').addEventListener('click', () => this.read({ whole: '1' }));
  }

  /** @returns {Record<string, string>} The processes in view. */
  get scope() {
    const chosen = this.view?.processes.find((process) => process.chosen);
    const { target } = query();
    if (chosen) return { process: chosen.id };
    return { since: String(this.view?.since), ...(target && { target }) };
  }

  /** @returns {Record<string, string>} */
  get source() {
    return this.paused ? { reading: this.paused } : this.scope;
  }

  get processes() {
    const listed = this.view?.processes ?? [];
    return listed.some(({ chosen }) => chosen) ? listed.filter(({ chosen }) => chosen) : listed;
  }

  /** @param {boolean} paused */
  setPaused(paused) {
    this.paused = paused ? String(this.timeline.page?.reading ?? '') : '';
    this.round++;
    this.dueMs = 0;
  }

  /** @param {import('./api.js').View} view */
  setView(view) {
    this.view = view;
    const [from, to] = view.stretch.map(String);
    const isCopy = view.state === 'copy';
    const subject = JSON.stringify([this.scope.process, this.scope.target, query().from, query().to, query().ended, isCopy]);

    byId('follow').hidden = isCopy;
    if (subject === this.subject) return;
    this.subject = subject;
    this.timeline.clear();
    if (from) this.read({ from, to });
    else if (isCopy) this.read({ whole: '1' });
    else this.follow();
  }

  /** Reading the rings is dear, so the timeline follows only while it can be seen. */
  tick() {
    const wanted = this.inSight || !this.timeline.layout.tracks.length;
    if (this.view && wanted && this.timeline.wantsEvents && performance.now() >= this.dueMs) this.followOn();
  }

  follow() {
    this.timeline.setFollowing(true);
    this.followOn();
  }

  async followOn() {
    const answer = await this.ask({ ...this.source, leader: this.view?.leader ?? '' });
    // The rings go when a process exits; what was last seen of them is better than nothing.
    if (answer?.events.length && this.timeline.wantsEvents) this.timeline.show(answer, this.processes);
  }

  /**
   * Reads the rings as far back as they go, and stays there.
   * @param {Record<string, string>} part Of them, to show.
   */
  async read(part) {
    this.timeline.setFollowing(false);
    const answer = await this.ask({ ...this.source, ...part });
    if (!answer) return;
    this.timeline.show(answer, this.processes);
    if (part.slowest) this.timeline.pointOutSlowest();
  }

  refineSoon() {
    this.round++;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.refine(), SETTLING_MS);
  }

  /** Gets the events around the view from the same reading, so that a small move needs no more. */
  async refine() {
    const { from, to, page } = this.timeline;
    const margin = (to - from) / 2;
    const answer = await this.ask({ reading: String(page?.reading), start: String(from - margin), end: String(to + margin) });
    if (answer) this.timeline.refine(answer, this.processes);
  }

  /**
   * @param {Record<string, string>} question
   * @returns {Promise<import('./api.js').Reading | undefined>}
   */
  async ask(question) {
    const round = ++this.round;
    let answer;
    let failure = '';

    clearTimeout(this.timer);
    this.dueMs = Infinity;
    try {
      answer = await (await get('timeline', question)).json();
    } catch (error) {
      failure = explain(error);
    }
    if (round !== this.round) return undefined;
    this.dueMs = performance.now() + Math.max((answer?.rest_ns ?? 0) / 1e6, SHORTEST_REST_MS);
    this.timeline.setFailure(failure);
    return answer;
  }

  /** @param {boolean} asShown Otherwise as the rings are now. */
  async download(asShown) {
    const { page } = this.timeline;
    const response = await get('trace', asShown && page ? { reading: String(page.reading) } : this.scope);
    save(await response.blob(), 'telem-trace.json');
  }
}
