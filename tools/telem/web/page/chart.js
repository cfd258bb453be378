// Line charts and the distribution: axes, and values under the pointer or the arrow keys.

import { html, pathThrough, svg, Tooltip } from './dom.js';
import { linear } from './scales.js';
import * as units from './units.js';

/** @typedef {import('./api.js').Bucket} Bucket */
/** @typedef {{name: string, colour: string, values: number[]}} Series */
/** @typedef {{x: number, title: string, rows: import('./dom.js').TooltipRow[]}} Stop */

const HEIGHT = 124;
const TOP = 8;
const BOTTOM = HEIGHT - 22;
const RIGHT_MARGIN = 15;
const LETTER_WIDTH = 6.4;
const MOST_COLUMNS = 64;
const SHORTEST_DRAG = 8;
const STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600];

export class Chart {
  /** @type {Stop[]} The places that have values to read. */
  stops = [];
  /** @type {number | null} */
  pointerX = null;
  left = 0;
  right = 0;

  /** @type {number[]} The moments that are selected, if any. */
  stretch = [];
  /** A line goes on over so long a time without values, as between slow steps. */
  bridgedMs = 0;
  /** @type {number | null} Where a selection that is under way began. */
  anchorX = null;
  /** @type {(x: number) => number} */
  toMoment = () => NaN;

  /**
   * @param {HTMLElement} host
   * @param {(from: number, to: number) => void} [select] Gets a stretch that was dragged over.
   */
  constructor(host, select) {
    this.select = select;
    this.band = svg('rect', { class: 'band', y: TOP, height: BOTTOM - TOP });
    this.host = host;
    this.plot = host.appendChild(svg('svg', { 'aria-hidden': 'true' }));
    this.legend = host.appendChild(html('div', 'legend'));
    this.pointer = svg('line', { class: 'pointer', y1: TOP, y2: BOTTOM });
    this.tooltip = new Tooltip(host);
    /** @type {(event: PointerEvent) => number} */
    const xOf = (event) => event.clientX - host.getBoundingClientRect().left;
    host.addEventListener('pointermove', (event) => this.pointAt(xOf(event)));
    host.addEventListener('pointerdown', (event) => {
      host.setPointerCapture(event.pointerId);
      this.anchorX = select ? xOf(event) : null;
      this.pointAt(xOf(event));
    });
    host.addEventListener('pointerup', () => this.endSelection(SHORTEST_DRAG));
    host.addEventListener('pointercancel', () => this.endSelection(Infinity));
    // A finger leaves whenever it lifts, and its values must stay to be read.
    host.addEventListener('pointerleave', (event) => event.pointerType === 'touch' || this.pointAt(null));
    host.addEventListener('keyup', (event) => event.key === 'Shift' && this.endSelection(1));
    host.addEventListener('blur', () => this.pointAt(null));
    host.addEventListener('keydown', (event) => this.press(event));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = event.key === 'ArrowLeft' ? -1 : event.key === 'ArrowRight' ? 1 : 0;
    if (event.key === 'Escape') this.pointAt(null);
    if (!step || event.altKey) return;
    event.preventDefault();
    const nearest = this.nearest();
    if (event.shiftKey && this.select) this.anchorX ??= nearest?.x ?? this.right;
    const stop = nearest ? this.stops[this.stops.indexOf(nearest) + step] ?? nearest : this.stops.at(-1);
    this.pointAt(stop?.x ?? null);
  }

  /** @param {number} shortest In pixels. */
  endSelection(shortest) {
    const ends = [this.anchorX ?? NaN, this.pointerX ?? NaN].sort((left, right) => left - right);
    this.anchorX = null;
    if (ends[1] - ends[0] >= shortest) this.select?.(this.toMoment(ends[0]), this.toMoment(ends[1]));
  }

  /**
   * @param {number} one
   * @param {number} other
   */
  drawBand(one, other) {
    const [from, to] = [one, other].map((x) => Math.max(this.left, Math.min(this.right, x)));
    this.band.setAttribute('x', String(Math.min(from, to)));
    this.band.setAttribute('width', String(Math.abs(to - from)));
    this.plot.append(this.band);
  }

  nearest() {
    const x = this.pointerX;
    if (x === null || !this.stops.length) return null;
    return this.stops.reduce((best, stop) => (Math.abs(stop.x - x) < Math.abs(best.x - x) ? stop : best));
  }

  /** @param {number | null} x */
  pointAt(x) {
    this.pointerX = x;
    if (this.anchorX !== null && x !== null) this.drawBand(this.anchorX, x);
    const stop = this.nearest();
    if (!stop) {
      this.pointer.remove();
      this.tooltip.hide();
      return;
    }
    this.pointer.setAttribute('transform', `translate(${stop.x})`);
    this.plot.append(this.pointer);
    this.tooltip.show(stop.x, TOP, stop.title, stop.rows);
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y
   */
  label(text, x, y, anchor = 'middle') {
    this.plot.append(svg('text', { x, y, 'text-anchor': anchor }, text));
  }

  /** @param {string} reason */
  drawNothing(reason) {
    this.plot.replaceChildren();
    this.label(reason, this.host.clientWidth / 2, HEIGHT / 2);
    this.finish([], []);
  }

  /**
   * Starts afresh with a vertical axis, and returns the y of a value on it.
   * @param {import('./scales.js').Scale} scale
   * @param {units.Format} format
   */
  drawValueAxis({ ticks, place }, format) {
    /** @type {(value: number) => number} */
    const toY = (value) => BOTTOM - place(value) * (BOTTOM - TOP);
    const letters = Math.max(5, ...ticks.map((tick) => format(tick).length));

    this.left = Math.min(110, 10 + LETTER_WIDTH * letters);
    this.right = this.host.clientWidth - RIGHT_MARGIN;
    this.plot.replaceChildren();
    for (const tick of ticks) {
      const y = Math.round(toY(tick)) + 0.5;
      this.plot.append(svg('line', { class: 'grid', x1: this.left, x2: this.right, y1: y, y2: y }));
      this.label(tick ? format(tick) : '0', this.left - 7, y + 3.5, 'end');
    }
    return toY;
  }

  /**
   * @param {Stop[]} stops
   * @param {{name: string, colour?: string}[]} legend
   */
  finish(stops, legend) {
    this.stops = stops;
    this.legend.replaceChildren(
      ...legend.map(({ name, colour }) => html('span', colour ? `key ${colour}` : '', name)));
    this.pointAt(this.pointerX);
  }

  /**
   * @param {number[]} moments The bounds of the values' periods, in Unix milliseconds.
   * @param {Series[]} series
   * @param {units.Format} format
   * @param {(values: number[]) => import('./scales.js').Scale} scaleFor
   * @param {boolean} stacked Each series is a band on top of those before it.
   */
  drawLines(moments, series, format, scaleFor, stacked) {
    const tops = series.map(({ values }, rank) => values.map((value, index) =>
      series.slice(0, stacked ? rank : 0).reduce((sum, below) => sum + (below.values[index] || 0), value)));
    const toY = this.drawValueAxis(scaleFor(tops.flat()), format);
    const now = moments[moments.length - 1];
    const span = Math.max(this.stretch.length ? 0.1 : 10, (now - moments[0]) / 1000);
    const step = STEPS_S.find((seconds) => (seconds / span) * (this.right - this.left) > 70) ?? 7200;
    /** @type {(moment: number) => number} */
    const toX = (moment) => this.right - ((now - moment) / 1000 / span) * (this.right - this.left);

    for (let tick = now - (now % (1000 * step)); tick >= now - 1000 * span; tick -= 1000 * step) {
      if (toX(tick) < this.right - 10) this.label(units.clock(tick).slice(0, step < 60 ? 8 : 5), toX(tick), HEIGHT - 6);
    }
    for (const [rank, { colour }] of [...series.entries()].reverse()) {
      /** @type {[number, number][]} */
      const all = tops[rank].map((value, index) => [toX(moments[index + 1]), toY(value)]);
      const points = bridge(all, toX(now) - toX(now - this.bridgedMs));
      if (stacked) this.plot.append(svg('path', { class: `area ${colour}`, d: pathThrough(points, toY(0)) }));
      this.plot.append(svg('path', { class: `curve ${colour}`, d: pathThrough(points) }));
    }
    this.toMoment = (x) => now - ((this.right - Math.min(x, this.right)) / (this.right - this.left)) * span * 1000;
    if (this.stretch.length) this.drawBand(toX(this.stretch[0]), toX(this.stretch[1]));
    /** @type {Stop[]} */
    const stops = moments.slice(1).map((moment, index) => ({
      x: toX(moment),
      title: units.clock(moment),
      rows: series.map(({ name, colour, values }) => [name, format(values[index]), colour]),
    }));
    this.finish(stops.filter((stop, index) => stop.x !== stops[index - 1]?.x), series);
  }

  /**
   * Durations run along a logarithmic axis.
   * @param {Bucket[]} buckets At least one.
   * @param {string} colour
   * @param {string} legend
   */
  drawDistribution(buckets, colour, legend) {
    const columns = widen(buckets);
    const total = columns.reduce((sum, column) => sum + column[2], 0);
    // Columns differ in width, so a share is an area: by height, each power of two would be a peak.
    const widths = columns.map(([lowest, highest]) => Math.log1p((highest + 1 - lowest) / (lowest + 1)));
    const usualWidth = widths.reduce((sum, width, index) => sum + (width * columns[index][2]) / total, 0);
    const heights = columns.map(([, , count], index) => (count / total) * (usualWidth / widths[index]));
    const toY = this.drawValueAxis(linear(heights), (share) => `${units.count(100 * share)} %`);
    const from = Math.log10(columns[0][0] + 1) - 0.1;
    const to = Math.log10(columns[columns.length - 1][1] + 2) + 0.1;
    /** @type {(ns: number) => number} */
    const toX = (ns) => this.left + ((Math.log10(ns + 1) - from) / (to - from)) * (this.right - this.left);
    const factors = to - from < 0.7 ? [1, 1.5, 2, 3, 4, 5, 7] : to - from < 2.5 ? [1, 2, 5] : [1];

    let free = this.left;
    for (let power = Math.max(0, Math.floor(from)); power <= to; power++) {
      for (const tick of factors.map((factor) => factor * 10 ** power)) {
        if (toX(tick) < free || toX(tick) > this.right - 8) continue;
        this.label(units.duration(tick), toX(tick), HEIGHT - 6);
        free = toX(tick) + 46;
      }
    }
    this.finish(columns.map(([lowest, highest, count], index) => {
      const x = toX(lowest);
      const width = Math.max(1, toX(highest + 1) - x - 1);
      const height = Math.max(1.5, BOTTOM - toY(heights[index]));
      this.plot.append(svg('rect', { class: `column ${colour}`, x, y: BOTTOM - height, width, height, rx: 1 }));
      return {
        x: x + width / 2,
        title: `${units.duration(lowest)} to ${units.duration(highest)}`,
        rows: [['samples', units.exact(count)], ['share', units.percent(count / total)]],
      };
    }), [{ name: legend }]);
  }
}

/**
 * Leaves out the unknown points that lie within `width` after a known one.
 * @param {[x: number, y: number][]} points
 * @param {number} width
 */
function bridge(points, width) {
  let knownX = -Infinity;
  return points.filter(([x, y]) => {
    if (Number.isFinite(y)) knownX = x;
    return Number.isFinite(y) || x - knownX > width;
  });
}

/**
 * Joins neighbouring buckets, of which a power of two has 16, until columns are wide enough to see.
 * @param {Bucket[]} buckets
 */
function widen(buckets) {
  const powers = Math.log2((buckets[buckets.length - 1][1] + 1) / (buckets[0][0] + 1));
  const perPower = [16, 8, 4, 2].find((columns) => columns * powers <= MOST_COLUMNS) ?? 1;
  /** @type {Bucket[]} */
  const columns = [];
  for (const [lowest, highest, count] of buckets) {
    const width = Math.max(1, 2 ** Math.floor(Math.log2(lowest || 1)) / perPower);
    const start = lowest - (lowest % width);
    const last = columns.at(-1);
    if (last?.[0] === start) last[2] += count;
    else columns.push([start, Math.max(highest, start + width - 1), count]);
  }
  return columns;
}
