// The server's endpoints, as docs/dashboards.md describes them.

/** @typedef {[lowest: number, highest: number, count: number]} Bucket */
/** @typedef {Record<string, string>} Labels */
/** @typedef {{key: string, value: number | bigint}} Value */

/**
 * @typedef {object} Timed A timer or kernel.
 * @property {string} name
 * @property {Labels} [labels]
 * @property {string | null} [precision]
 * @property {number} count
 * @property {number} [timed_count]
 * @property {number} total_ns
 * @property {Bucket[]} buckets
 */

/**
 * @typedef {object} Snapshot
 * @property {{name: string, labels: Labels, unit: string | null, value: number | bigint}[]} counters
 * @property {{name: string, labels: Labels, unit: string | null, value: number | bigint | null}[]} gauges
 * @property {Timed[]} timers
 * @property {Timed[]} kernels
 * @property {{samples: number}} dropped
 * @property {{cause: string, count: number}[]} errors
 */

/**
 * @typedef {object} Process
 * @property {string} id
 * @property {string} name
 * @property {number} pid
 * @property {string | null} job
 * @property {'running' | 'exited' | 'dead'} state
 * @property {number} start_ns
 * @property {Snapshot | null} snapshot
 * @property {('sum' | 'max' | 'min')[] | null} combine
 */

/** @typedef {{now_ns: number, processes: Process[], remarks: string[]}} Reading */

/**
 * @typedef {object} TimelineEvent
 * @property {'span' | 'mark' | 'open' | 'launch'} type
 * @property {string | null} name
 * @property {number} start_ns
 * @property {number | null} duration_ns
 * @property {string} process
 * @property {number} tid
 * @property {string | null} thread
 * @property {string | null} [precision]
 * @property {number | null} [device]
 * @property {number | null} [stream]
 * @property {Value[]} [shape]
 * @property {Value[]} [tuning]
 */

const PATIENCE_MS = 5000;
// It reads every ring of every process, and waits behind traces.
const TIMELINE_PATIENCE_MS = 60000;

/** The server answered, and said no. */
export class Refusal extends Error {}

/**
 * Keeps the integers exact that a double cannot hold, where the browser shows their source.
 * @param {string} key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function exactly(key, value, context) {
  const source = context?.source ?? '';
  return key === 'value' && !Number.isSafeInteger(value) && /^\d+$/.test(source)
    ? BigInt(source)
    : value;
}

/**
 * @param {string} path
 * @param {string} process An id, or '' for all.
 * @param {AbortSignal | null} signal
 */
async function get(path, process, signal) {
  const query = process ? `?process=${encodeURIComponent(process)}` : '';
  const response = await fetch(path + query, { signal });
  if (!response.ok) throw new Refusal((await response.text()).trim());
  return response;
}

/**
 * @param {string} path
 * @param {string} process
 * @param {number} patienceMs
 */
async function getJson(path, process, patienceMs) {
  const text = await (await get(path, process, AbortSignal.timeout(patienceMs))).text();
  return /"value": ?\d{16}/.test(text) ? JSON.parse(text, exactly) : JSON.parse(text);
}

/** @type {(process: string) => Promise<Reading>} */
export const fetchReading = (process) => getJson('api/processes', process, PATIENCE_MS);

/** @type {(process: string) => Promise<{events: TimelineEvent[]}>} */
export const fetchTimeline = (process) => getJson('api/timeline', process, TIMELINE_PATIENCE_MS);

/** @type {(process: string) => Promise<Blob>} */
export const fetchTrace = async (process) => (await get('api/trace', process, null)).blob();
