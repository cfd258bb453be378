// The columns of the four tables.

import { byId, html, pathThrough, svg } from './dom.js';
import { percentile } from './model.js';
import { Table } from './table.js';
import * as units from './units.js';

/** @typedef {import('./model.js').Metric} Metric */
/** @typedef {import('./model.js').Model} Model */
/** @typedef {import('./table.js').Column} Column */

const TREND_POINTS = 40;

/** @type {(title: string, value: (metric: Metric) => number, format: units.Format) => Column} */
const numeric = (title, value, format) => ({ title, order: value, show: (metric) => format(value(metric)) });

/** @type {(title: string, share: (metric: Metric) => number) => Column} */
const shareColumn = (title, share) => ({
  title,
  style: 'share',
  order: share,
  show: (metric) => [
    svg('svg', { 'aria-hidden': 'true' },
      svg('rect', { width: `${100 * Math.min(1, share(metric) || 0)}%`, height: '100%' })),
    html('span', '', units.percent(share(metric))),
  ],
});

/** @param {number[]} values */
function sparkline(values) {
  const known = values.filter(Number.isFinite);
  const least = Math.min(0, ...known);
  const range = Math.max(0, ...known) - least || 1;
  const d = pathThrough(values.map((value, index) =>
    [(100 * index) / Math.max(1, values.length - 1), 17 - (13 * (value - least)) / range]));
  return svg('svg', { viewBox: '0 0 100 18', preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    svg('path', { class: 'curve', d }));
}

export class Tables {
  kernelNs = 0;

  /**
   * @param {() => Model} model
   * @param {(metric: Metric) => void} choose
   */
  constructor(model, choose) {
    /** @type {(title: string) => Column} */
    const count = (title) => ({ title, order: (m) => m.count, show: (m) => units.exact(m.count) });
    /** @type {Column} */
    const rate = {
      title: 'Rate',
      order: (metric) => model().latest(metric, 'value'),
      show: (metric) => units.perSecond(units.inUnit(metric.unit))(model().latest(metric, 'value')),
    };
    /** @type {Column} */
    const trend = {
      title: 'Trend',
      style: 'trend',
      show: (metric) => [sparkline(model().history(metric, 'value').slice(-TREND_POINTS))],
    };
    const durations = [
      numeric('Mean', (metric) => metric.totalNs / metric.timedCount, units.duration),
      numeric('p50', (metric) => percentile(metric.buckets, 50), units.duration),
      numeric('p99', (metric) => percentile(metric.buckets, 99), units.duration),
      numeric('Total', (metric) => (metric.timedCount ? metric.totalNs : NaN), units.duration),
    ];

    this.model = model;
    this.kernel = new Table(byId('kernels'), [
      { title: 'Precision', style: 'text', order: (m) => m.precision, show: (m) => m.precision },
      count('Launches'), rate, ...durations,
      shareColumn('Share of kernel time', (metric) => metric.totalNs / this.kernelNs), trend,
    ], 'Total', choose);
    this.timer = new Table(byId('timers'), [
      { title: '', show: () => '' },
      count('Count'), rate, ...durations,
      shareColumn('Share of wall time, now', (metric) => model().latest(metric, 'busy')), trend,
    ], 'Total', choose);
    this.counter = new Table(byId('counters'), [{
      title: 'Total',
      order: (metric) => metric.count,
      show: ({ unit, count: total }) => {
        const text = unit ? units.inUnit(unit)(Number(total)) : units.exact(total);
        return [Object.assign(html('span', '', text), { title: units.exact(total) })];
      },
    }, rate, trend], 'Name', choose);
    this.gauge = new Table(byId('gauges'), [
      { title: 'Value', order: (m) => m.level, show: (m) => units.inUnit(m.unit)(m.level) }, trend,
    ], 'Name', choose);
  }

  /** @param {string[]} chosenKeys */
  draw(chosenKeys) {
    const model = this.model();
    this.kernelNs = model.ofKind('kernel').reduce((sum, kernel) => sum + kernel.totalNs, 0);
    for (const kind of /** @type {const} */ (['kernel', 'timer', 'counter', 'gauge'])) {
      this[kind].update(model.ofKind(kind), chosenKeys);
    }
  }
}
