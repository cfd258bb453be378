// The zoomable timeline of recent launches and spans.

import { byId, html, setText, Tooltip } from './dom.js';
import { change } from './query.js';
import { AXIS, MOST_ROWS, Painter, ROW } from './timeline_paint.js';
import { layOut, noLayout } from './tracks.js';
import * as units from './units.js';

/** @typedef {import('./tracks.js').Box} Box */
/** @typedef {import('./api.js').Reading} Reading */

const NARROWEST_NS = 50;
const ZOOM_STEP = 1.6;
// In pixels: how far beside a thin event the pointer still finds it.
const REACH = 4;

export class Timeline {
  layout = noLayout();
  /** @type {Reading['page'] | undefined} */
  page;
  /** Until the view is moved, it shows the newest events; from then on its events stay. */
  following = true;
  from = 0;
  to = 1;
  /** How far the view can go. */
  first = 0;
  last = 1;
  /** @type {Box | undefined} */
  current;
  /** @type {number | null} */
  dragX = null;
  /** Why there are no new events, if so. */
  failure = '';

  /** @param {{moved: () => void, follow: () => void}} source Gets the events that the view needs. */
  constructor(source) {
    this.source = source;
    this.host = byId('timeline');
    this.canvas = html('canvas');
    this.scroll = this.host.appendChild(html('div', 'scroll', this.canvas));
    this.tooltip = new Tooltip(this.host);
    byId('zoom-in').addEventListener('click', () => this.zoom(1 / ZOOM_STEP));
    byId('zoom-out').addEventListener('click', () => this.zoom(ZOOM_STEP));
    byId('follow').addEventListener('click', () => (this.following ? this.view(this.from, this.to - this.from) : source.follow()));
    this.host.addEventListener('keydown', (event) => this.press(event));
    this.host.addEventListener('blur', () => this.describe(undefined));
    this.canvas.addEventListener('wheel', (event) => this.turnWheel(event), { passive: false });
    this.canvas.addEventListener('pointerdown', (event) => {
      this.dragX = event.clientX;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener('lostpointercapture', () => { this.dragX = null; });
    this.canvas.addEventListener('pointermove', (event) => this.movePointer(event));
    this.canvas.addEventListener('pointerleave', (event) => event.pointerType === 'touch' || this.describe(undefined));
    this.canvas.addEventListener('click', (event) => this.pointAt(event));
    this.canvas.addEventListener('dblclick', () => this.open());
  }

  /** New events would take away the one that is being read. */
  get wantsEvents() {
    return this.following && !this.current;
  }

  /** Whether the view has moved past the events that have come. */
  get isLoading() {
    return this.page !== undefined && (this.from < this.page.shown[0] - NARROWEST_NS || this.to > this.page.shown[1] + NARROWEST_NS);
  }

  get gutter() {
    return Math.min(170, this.canvas.clientWidth / 3);
  }

  get nsPerPixel() {
    return (this.to - this.from) / Math.max(1, this.canvas.clientWidth - this.gutter);
  }

  /** @param {number} ns */
  toX(ns) {
    return this.gutter + (ns - this.from) / this.nsPerPixel;
  }

  clear() {
    this.layout = noLayout();
    this.page = undefined;
    this.describe(undefined);
    this.draw();
  }

  /**
   * Goes to the times that the server has chosen.
   * @param {Reading} reading
   * @param {import('./api.js').Process[]} processes
   */
  show(reading, processes) {
    const { shown, extent } = reading.page;
    // Spans that began after the moment of the reading may be missing.
    this.to = this.following && shown[0] < 0 ? Math.min(0, shown[1]) : shown[1];
    this.from = Math.min(shown[0], this.to - NARROWEST_NS);
    this.first = Math.min(this.from, extent[0]);
    this.last = Math.max(this.to, extent[1]);
    this.describe(undefined);
    this.refine(reading, processes);
  }

  /**
   * Takes other events of the same reading, and stays where it is.
   * @param {Reading} reading
   * @param {import('./api.js').Process[]} processes
   */
  refine(reading, processes) {
    const read = this.current?.event;
    this.page = reading.page;
    this.layout = layOut(reading, processes);
    this.current = read && this.layout.boxes.find(({ event }) =>
      event.track === read.track && event.start_ns === read.start_ns && event.duration_ns === read.duration_ns && event.key === read.key);
    this.draw();
  }

  /** @param {boolean} following */
  setFollowing(following) {
    this.following = following;
    byId('follow').setAttribute('aria-pressed', String(following));
    this.current = undefined;
    this.tooltip.hide();
    this.draw();
  }

  /** @param {string} failure */
  setFailure(failure) {
    this.failure = failure;
    this.drawHint();
  }

  /**
   * @param {number} from
   * @param {number} width
   */
  view(from, width) {
    if (!this.layout.tracks.length) return;
    this.from = Math.max(this.first, Math.min(from, this.last - width));
    this.to = this.from + width;
    this.setFollowing(false);
    this.source.moved();
  }

  /**
   * @param {number} factor
   * @param {number} [fixed] The time that stays in its place.
   */
  zoom(factor, fixed = (this.from + this.to) / 2) {
    const before = this.to - this.from;
    const width = Math.max(NARROWEST_NS, Math.min(before * factor, this.last - this.first));
    this.view(fixed - ((fixed - this.from) * width) / before, width);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.view(this.from + pixels * this.nsPerPixel, this.to - this.from);
  }

  /** @param {1 | -1} step */
  stepToEvent(step) {
    const { boxes } = this.layout;
    const box = this.current
      ? boxes[boxes.indexOf(this.current) + step] ?? this.current
      : boxes.find(({ start }) => start >= this.from) ?? boxes.at(-1);
    if (!box) return;
    const width = this.to - this.from;
    this.view(box.start < this.from || box.start > this.to ? box.start - width / 2 : this.from, width);
    this.pointOut(box);
  }

  /** @param {Box} box */
  pointOut(box) {
    this.scroll.scrollTop = AXIS + box.row * ROW - this.scroll.clientHeight / 2;
    this.describe(box, Math.max(this.gutter, this.toX(box.start)));
  }

  pointOutSlowest() {
    const box = this.layout.boxes.find(({ event }) => event.slowest);
    if (box) this.pointOut(box);
    else this.setFailure('The rings have none of those any more.');
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      '+': () => this.zoom(1 / ZOOM_STEP),
      '=': () => this.zoom(1 / ZOOM_STEP),
      '-': () => this.zoom(ZOOM_STEP),
      0: () => byId('follow').hidden || this.source.follow(),
      arrowleft: () => this.pan(-120),
      arrowright: () => this.pan(120),
      n: () => this.stepToEvent(1),
      p: () => this.stepToEvent(-1),
      enter: () => this.open(),
      escape: () => this.describe(undefined),
    };
    const action = actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  /**
   * A plain wheel scrolls the page, unless the timeline has the focus.
   * @param {WheelEvent} event
   */
  turnWheel(event) {
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== this.host) return;
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX);
    else this.zoom(1.003 ** event.deltaY, this.from + Math.max(0, event.offsetX - this.gutter) * this.nsPerPixel);
  }

  /** Opens the kernel or timer of the event that is being read. */
  open() {
    if (this.current) change({ metric: this.current.event.key, span: '' });
  }

  /** @param {PointerEvent} event */
  movePointer(event) {
    if (this.dragX === null) {
      this.pointAt(event);
    } else if (Math.abs(event.clientX - this.dragX) > 2) {
      this.pan(this.dragX - event.clientX);
      this.dragX = event.clientX;
    }
  }

  /** @param {MouseEvent} event */
  pointAt({ offsetX, offsetY }) {
    const row = offsetX < this.gutter ? -1 : Math.floor((offsetY - AXIS) / ROW);
    let nearest;
    let least = REACH;
    for (const box of this.layout.boxes) {
      const distance = Math.max(0, this.toX(box.start) - offsetX, offsetX - this.toX(box.end));
      if (box.row === row && distance < least) [nearest, least] = [box, distance];
    }
    this.describe(nearest, offsetX);
  }

  /** @param {Box | undefined} box */
  describe(box, x = 0) {
    if (box !== this.current) {
      this.current = box;
      this.draw();
    }
    if (!box) {
      this.tooltip.hide();
      return;
    }
    const { type, duration_ns: durationNs, tid, shape = [], tuning = [] } = box.event;
    /** @type {import('./dom.js').TooltipRow[]} */
    const rows = [
      [type === 'open' ? 'open for' : 'duration', units.duration(durationNs ?? NaN)],
      ['thread', String(tid)],
    ];
    if (typeof box.event.bytes === 'number') rows.push(['bytes', units.exact(box.event.bytes)]);
    for (const [key, value] of Object.entries(box.event.labels ?? {})) rows.push([units.visible(key), units.visible(value)]);
    for (const { key, value } of [...shape, ...tuning]) rows.push([units.visible(key), units.exact(value)]);
    const title = [box.titles.at(-1), units.visible(box.event.precision ?? '')].join(' ').trim();
    this.tooltip.show(x, AXIS + (box.row + 1) * ROW - this.scroll.scrollTop, title, rows);
  }

  /** @param {Reading['page']} page */
  hintOf({ count, moment, shallow }) {
    const cuts = this.layout.tracks.flatMap(({ cut }) => cut ?? []);
    const wholeFrom = units.fineClock(moment + Math.max(...cuts) / 1e6);
    const parts = [`${units.duration(this.to - this.from)} in view`, `${units.plural(count, 'event')} read`];

    if (cuts.length) parts.push(shallow ? `read back to ${wholeFrom}; All, or one process, goes further` : `the rings reach back to ${wholeFrom}`);
    if (this.layout.rowCount > MOST_ROWS) parts.push('pick a process for those that have no room');
    return parts.join(' · ');
  }

  drawHint() {
    const hint = this.page && this.layout.tracks.length ? this.hintOf(this.page) : 'No launches or spans to show';
    setText(byId('timeline-range'), this.failure || hint);
  }

  draw() {
    this.drawHint();
    new Painter(this).paint();
  }
}
