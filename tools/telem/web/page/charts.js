// The three charts, and which metrics they show.

import { Chart } from './chart.js';
import { byId, colourOf, setChoices, setText } from './dom.js';
import { percentile, titleOf } from './model.js';
import { forDurations, linear } from './scales.js';
import * as units from './units.js';

/** @typedef {import('./model.js').Metric} Metric */
/** @typedef {import('./model.js').Model} Model */

const BUSIEST = '';
const BUSIEST_COUNT = 4;
/** @type {['p50' | 'p90' | 'p99', string][]} */
const PERCENTILES = [['p50', 'c0'], ['p90', 'c2'], ['p99', 'c4']];

/** @type {(metric: Metric) => [string, string]} */
const choiceOf = (metric) => [metric.key, `${titleOf(metric)} · ${metric.kind}`];

/** @type {(metrics: Metric[]) => Metric[]} */
const byTime = (metrics) => metrics.sort((left, right) => right.totalNs - left.totalNs);

/**
 * Unknown only where none of them is known.
 * @param {Model} model
 * @param {Metric[]} metrics
 */
function summedRates(model, metrics) {
  return metrics.map((metric) => model.history(metric, 'value')).reduce((sums, values) =>
    sums.map((sum, index) => (Number.isNaN(sum) ? values[index] : sum + (values[index] || 0))));
}

export class Charts {
  rateKey = BUSIEST;
  timedKey = '';

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.rate = new Chart(byId('rate-chart'));
    this.percentiles = new Chart(byId('percentile-chart'));
    this.distribution = new Chart(byId('distribution'));
    this.rateSelect = /** @type {HTMLSelectElement} */ (byId('rate-metric'));
    this.timedSelect = /** @type {HTMLSelectElement} */ (byId('timed-metric'));
    this.rateSelect.addEventListener('change', () => {
      this.rateKey = this.rateSelect.value;
      redraw();
    });
    this.timedSelect.addEventListener('change', () => {
      this.timedKey = this.timedSelect.value;
      redraw();
    });
  }

  /** @param {Metric} metric */
  choose(metric) {
    this.rateKey = metric.key;
    if (metric.kind === 'timer' || metric.kind === 'kernel') this.timedKey = metric.key;
  }

  /** @param {Model} model */
  draw(model) {
    const ages = model.frames.map((frame) => (model.nowNs - frame.timeNs) / 1e9);
    this.drawRate(model, ages);
    this.drawTimed(model, ages);
  }

  /**
   * @param {Model} model
   * @param {number[]} ages
   */
  drawRate(model, ages) {
    const all = [...model.metrics.values()];
    const kernels = byTime(model.ofKind('kernel'));
    const others = kernels.splice(BUSIEST_COUNT);
    const chosen = model.metrics.get(this.rateKey) ?? (kernels.length ? undefined : all[0]);
    const choices = all.map(choiceOf);

    if (kernels.length) choices.unshift([BUSIEST, 'Busiest kernels, stacked']);
    setChoices(this.rateSelect, choices, chosen?.key ?? BUSIEST);
    setText(byId('rate-title'), chosen?.kind === 'gauge' ? 'Level' : 'Rate');
    if (!all.length) {
      this.rate.drawNothing('No metrics yet');
      return;
    }
    const format = units.inUnit(chosen?.unit ?? null);
    const series = (chosen ? [chosen] : kernels).map((metric) => ({
      name: titleOf(metric),
      colour: colourOf(titleOf(metric)),
      values: model.history(metric, 'value'),
    }));
    if (!chosen && others.length) {
      series.push({ name: `${others.length} more`, colour: 'others', values: summedRates(model, others) });
    }
    this.rate.drawLines(ages, series, chosen?.kind === 'gauge' ? format : units.perSecond(format),
      (values) => linear(values, chosen?.unit === 'bytes'), true);
  }

  /**
   * @param {Model} model
   * @param {number[]} ages
   */
  drawTimed(model, ages) {
    const chosen = model.metrics.get(this.timedKey)
      ?? byTime(model.ofKind('kernel').filter((kernel) => kernel.buckets.length))[0]
      ?? byTime(model.ofKind('timer', 'kernel'))[0];

    setChoices(this.timedSelect, model.ofKind('kernel', 'timer').map(choiceOf), chosen?.key ?? '');
    setText(byId('distribution-name'), chosen ? titleOf(chosen) : '');
    if (!chosen?.buckets.length) {
      for (const chart of [this.percentiles, this.distribution]) chart.drawNothing('No durations yet');
      return;
    }
    this.timedKey = chosen.key;
    this.percentiles.drawLines(
      ages,
      PERCENTILES.map(([name, colour]) => ({ name, colour, values: model.history(chosen, name) })),
      units.duration, forDurations, false);
    this.distribution.drawDistribution(chosen.buckets, colourOf(titleOf(chosen)), [
      units.plural(chosen.timedCount, 'sample'),
      ...[50, 99].map((percent) => `p${percent} ${units.duration(percentile(chosen.buckets, percent))}`),
    ]);
  }
}
