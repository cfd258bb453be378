// Sums the processes' lifetime figures, and keeps their recent history. Touches no element.

import { visible } from './units.js';

/** @typedef {import('./api.js').Bucket} Bucket */
/** @typedef {import('./api.js').Process} Process */
/** @typedef {import('./api.js').Reading} Reading */
/** @typedef {'counter' | 'gauge' | 'timer' | 'kernel'} Kind */

/**
 * @typedef {object} Figures What is known of a metric, in one process or summed.
 * @property {bigint} count A counter's value; the samples of a timer; the launches of a kernel.
 * @property {number} timedCount
 * @property {number} totalNs
 * @property {Bucket[]} buckets
 * @property {number} level
 */

/**
 * @typedef {object} Identity
 * @property {string} key
 * @property {Kind} kind
 * @property {string} name With its labels, ready to show.
 * @property {string} precision
 * @property {string | null} unit
 * @property {'sum' | 'max' | 'min'} combine
 */

/** @typedef {{value: number, busy: number, p50: number, p90: number, p99: number}} Point */
/** @typedef {Identity & Figures} Metric */
/** @typedef {{timeNs: number, points: Map<string, Point>}} Frame */

export const HISTORY_NS = 120e9;
const IDLE_NS = 5e9;

/** @type {Figures} */
const NOTHING = { count: 0n, timedCount: 0, totalNs: 0, buckets: [], level: NaN };

/** @type {(metric: {name: string, precision?: string | null}) => string} */
export const titleOf = ({ name, precision }) => (precision ? `${name} ${precision}` : name);

/**
 * The nearest-rank percentile: the middle of its bucket.
 * @param {Bucket[]} buckets
 * @param {number} percent
 */
export function percentile(buckets, percent) {
  let rank = Math.ceil((percent * buckets.reduce((sum, bucket) => sum + bucket[2], 0)) / 100);
  for (const [lowest, highest, count] of buckets) {
    rank -= count;
    if (rank <= 0) return Math.ceil((lowest + highest) / 2);
  }
  return NaN;
}

/**
 * @param {Bucket[]} left
 * @param {Bucket[]} right
 * @param {1 | -1} sign
 * @returns {Bucket[]}
 */
function mergeBuckets(left, right, sign) {
  if (!right.length) return left;
  const merged = new Map(left.map((bucket) => [bucket[0], bucket]));
  for (const [lowest, highest, count] of right) {
    merged.set(lowest, [lowest, highest, (merged.get(lowest)?.[2] ?? 0) + sign * count]);
  }
  return [...merged.values()].filter((bucket) => bucket[2] > 0).sort((a, b) => a[0] - b[0]);
}

/**
 * @param {Kind} kind
 * @param {{name: string, labels?: Record<string, string>, precision?: string | null, unit?: string | null}} source
 * @param {Partial<Metric>} rest
 * @returns {Metric}
 */
function makeMetric(kind, { name, labels = {}, precision = null, unit = null }, rest) {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return {
    ...NOTHING,
    key: JSON.stringify([kind, name, labels, precision]),
    kind,
    name: visible(pairs.length ? `${name}{${pairs.join(', ')}}` : name),
    precision: visible(precision ?? ''),
    unit,
    combine: 'sum',
    ...rest,
  };
}

/** @param {Process} process */
function metricsOf({ snapshot, combine }) {
  if (!snapshot) return [];
  /** @type {(kind: Kind) => (timed: import('./api.js').Timed) => Metric} */
  const timedAs = (kind) => (timed) =>
    makeMetric(kind, timed, {
      count: BigInt(timed.count),
      timedCount: timed.timed_count ?? timed.count,
      totalNs: timed.total_ns,
      buckets: timed.buckets,
    });
  return [
    ...snapshot.kernels.map(timedAs('kernel')),
    ...snapshot.timers.map(timedAs('timer')),
    ...snapshot.counters.map((counter) => makeMetric('counter', counter, { count: BigInt(counter.value) })),
    ...snapshot.gauges.map((gauge, index) =>
      makeMetric('gauge', gauge, { level: Number(gauge.value ?? NaN), combine: combine?.[index] ?? 'sum' })),
  ];
}

/** @type {(left: number, right: number, combine: Identity['combine']) => number} */
function combineLevels(left, right, combine) {
  if (Number.isNaN(left) || Number.isNaN(right)) return Number.isNaN(left) ? right : left;
  return combine === 'sum' ? left + right : Math[combine](left, right);
}

/**
 * @param {Map<string, Metric>} sums
 * @param {Metric} metric
 */
function addTo(sums, metric) {
  const sum = sums.get(metric.key);
  sums.set(metric.key, !sum ? metric : {
    ...sum,
    count: sum.count + metric.count,
    timedCount: sum.timedCount + metric.timedCount,
    totalNs: sum.totalNs + metric.totalNs,
    buckets: mergeBuckets(sum.buckets, metric.buckets, 1),
    level: combineLevels(sum.level, metric.level, sum.combine),
  });
}

/** @type {(later: Metric, earlier: Figures) => Metric} */
const since = (later, earlier) => ({
  ...later,
  count: BigInt.asUintN(64, later.count - earlier.count),
  totalNs: Math.max(0, later.totalNs - earlier.totalNs),
  buckets: mergeBuckets(later.buckets, earlier.buckets, -1),
});

/** @type {(change: Metric, elapsedNs: number) => Point} */
const pointOf = (change, elapsedNs) => ({
  value: change.kind === 'gauge' ? change.level : (Number(change.count) * 1e9) / elapsedNs,
  busy: change.totalNs / elapsedNs,
  p50: percentile(change.buckets, 50),
  p90: percentile(change.buckets, 90),
  p99: percentile(change.buckets, 99),
});

export class Model {
  /** @type {Map<string, Metric>} */
  metrics = new Map();
  /** @type {Frame[]} */
  frames = [];
  /** @type {Process[]} Those whose figures are shown. */
  processes = [];
  nowNs = NaN;
  /** When a figure was last seen to change. */
  activeNs = NaN;
  /** @type {Map<string, number>} Since when each process has been seen to record nothing. */
  quietSinceNs = new Map();
  /** @type {Map<string, Map<string, Metric>> | null} The last reading, by process. */
  baselines = null;

  /**
   * Differences are taken process by process, so one that ends or restarts makes no rate negative.
   * @param {Reading} reading
   */
  update(reading) {
    if (reading.now_ns <= this.nowNs) this.interrupt();
    this.processes = reading.processes.filter((process) => process.snapshot);
    const anyRuns = this.processes.some((process) => process.state === 'running');
    /** @type {Map<string, Metric>} */
    const changes = new Map();
    const baselines = new Map();
    const quietSinceNs = new Map();

    this.metrics = new Map();
    for (const process of this.processes) {
      const metrics = metricsOf(process);
      const baseline = this.baselines?.get(process.id);
      // One that was there before, unseen, has recorded for an unknown time.
      const comparable = baseline || process.start_ns >= this.nowNs;

      quietSinceNs.set(process.id, this.quietSinceNs.get(process.id) ?? reading.now_ns);
      baselines.set(process.id, new Map(metrics.map((metric) => [metric.key, metric])));
      for (const metric of metrics) {
        if (metric.kind === 'gauge' && anyRuns && process.state !== 'running') continue;
        const earlier = baseline?.get(metric.key) ?? (comparable ? NOTHING : metric);
        addTo(this.metrics, metric);
        addTo(changes, since(metric, earlier));
        if (metric.count !== earlier.count || !Object.is(metric.level, earlier.level)) {
          this.activeNs = reading.now_ns;
          quietSinceNs.set(process.id, reading.now_ns);
        }
      }
    }
    this.record(reading.now_ns, this.baselines ? changes : new Map());
    this.baselines = baselines;
    this.quietSinceNs = quietSinceNs;
  }

  /** @param {Process} process */
  quietNs({ id }) {
    return this.nowNs - (this.quietSinceNs.get(id) ?? this.nowNs);
  }

  /** Those that run but have recorded nothing for some seconds, the longest first. */
  idleProcesses() {
    return this.processes
      .filter((process) => process.state === 'running' && this.quietNs(process) >= IDLE_NS)
      .sort((left, right) => this.quietNs(right) - this.quietNs(left));
  }

  /**
   * @param {number} nowNs
   * @param {Map<string, Metric>} changes
   */
  record(nowNs, changes) {
    const points = new Map([...changes].map(([key, change]) => [key, pointOf(change, nowNs - this.nowNs)]));
    this.frames = this.frames.filter(({ timeNs }) => timeNs < nowNs && timeNs >= nowNs - HISTORY_NS);
    this.frames.push({ timeNs: nowNs, points });
    this.nowNs = nowNs;
  }

  /** Readings were missed: leaves a gap in the history rather than an average over it. */
  interrupt() {
    if (this.baselines) this.frames.push({ timeNs: this.nowNs, points: new Map() });
    this.baselines = null;
    this.activeNs = NaN;
    this.quietSinceNs = new Map();
  }

  /** @param {Kind[]} kinds */
  ofKind(...kinds) {
    return [...this.metrics.values()].filter((metric) => kinds.includes(metric.kind));
  }

  /**
   * @param {Metric} metric
   * @param {keyof Point} figure
   */
  history(metric, figure) {
    return this.frames.map((frame) => frame.points.get(metric.key)?.[figure] ?? NaN);
  }

  /**
   * @param {Metric} metric
   * @param {keyof Point} figure
   */
  latest(metric, figure) {
    return this.frames.at(-1)?.points.get(metric.key)?.[figure] ?? NaN;
  }
}
