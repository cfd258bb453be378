// The three charts.

import { Chart } from './chart.js';
import { byId, colourOf, setText } from './dom.js';
import { change, query } from './query.js';
import { forDurations, linear } from './scales.js';
import * as units from './units.js';

const PERCENTILES = [['p50', 'c0'], ['p90', 'c2'], ['p99', 'c4']];
const LEAST_MARGIN_MS = 2000;

/** @type {(from: number, to: number) => void} */
const select = (from, to) => change({ from: String(Math.round(from)), to: String(Math.round(to)) });
const last = /** @type {HTMLSelectElement} */ (byId('last'));
const rates = new Chart(byId('rate-chart'), select);
const percentiles = new Chart(byId('percentile-chart'), select);
const distribution = new Chart(byId('distribution'));

last.addEventListener('change', () => change({ last: last.value }));
byId('live').addEventListener('click', () => change({ from: '', to: '' }));

/**
 * The first and the last of the moments to show: those around the stretch, or the latest.
 * @param {import('./api.js').View} view
 */
function zoomOf({ moments, stretch }) {
  const margin = Math.max(LEAST_MARGIN_MS, (stretch[1] - stretch[0]) / 3);
  const since = stretch.length ? stretch[0] - margin : (moments.at(-1) ?? 0) - 1000 * (Number(query().last) || Infinity);
  const after = moments.findIndex((moment) => moment >= stretch[1] + margin);
  return [Math.max(0, moments.findIndex((moment) => moment > since) - 1), after < 0 ? moments.length - 1 : after];
}

/** @param {import('./api.js').View} view */
export function drawCharts(view) {
  const { durations, stretch, pace_ms: paceMs, rates: { gauge, unit, series } } = view;
  const format = units.inUnit(unit);
  const [first, final] = zoomOf(view);
  const moments = view.moments.slice(first, final + 1);
  /** @type {(values: (number | null)[]) => number[]} */
  const shown = (values) => values.slice(first, final).map((value) => value ?? NaN);

  rates.stretch = percentiles.stretch = stretch;
  percentiles.bridgedMs = 2 * paceMs + 1000;
  last.value = query().last ?? '';
  last.hidden = stretch.length > 0;
  setText(byId('rate-title'), gauge ? 'Level' : 'Rate');
  setText(byId('rate-note'), !gauge && view.processes.length > 1 && !view.processes.some(({ chosen }) => chosen) ? 'all processes, summed' : '');
  if (series.length && moments.length) {
    rates.drawLines(moments, series.map(({ key, name, others, values }) => ({
      name: name ? units.visible(name) : `${others} more`,
      colour: key ? colourOf(key) : 'others',
      values: shown(values),
    })), gauge ? format : units.perSecond(format), (values) => linear(values, unit === 'bytes'), true);
  } else {
    rates.drawNothing('No metrics yet');
  }
  for (const id of ['percentile-name', 'distribution-name']) setText(byId(id), units.visible(durations?.name ?? ''));
  if (durations && moments.length) {
    percentiles.drawLines(moments, PERCENTILES.map(([name, colour], at) =>
      ({ name, colour, values: shown(durations.percentiles.map((values) => values[at])) })), units.duration, forDurations, false);
  } else {
    percentiles.drawNothing('No durations yet');
  }
  if (durations?.buckets.length) {
    distribution.drawDistribution(durations.buckets, colourOf(durations.key), units.figure(durations.legend));
  } else {
    distribution.drawNothing('No durations');
  }
}
