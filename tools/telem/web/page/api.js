// The server's endpoints. docs/dashboards.md describes the timeline, and web/api_view.c the view.

import { visible } from './units.js';

/** @typedef {[lowest: number, highest: number, count: number]} Bucket */
/** @typedef {{key: string, value: number}} Value */
/** @typedef {{heading: string, help: string | null, sort: string | null, figure: boolean}} Column */
/** @typedef {{total: number, count: number, columns: Column[], rows: Row[]}} Sheet Of `total` rows, `count` pass the filter. */
/** @typedef {{key?: string, name?: string, others?: number, values: (number | null)[]}} Rates */
/** @typedef {{job: string | null, finding: string, stalled_ns: number, sentence: string}} Verdict */

/**
 * @typedef {object} Row
 * @property {[text: string, tone?: string][]} cells
 * @property {string} [key] Of the metric that it opens.
 * @property {string} [process] That it picks.
 * @property {string} [span] That it opens.
 * @property {number} [depth] In the tree of spans.
 * @property {number} [bar] Its share of the time, from 0 to 1.
 * @property {(number | null)[]} [trend]
 */

/**
 * @typedef {object} Process
 * @property {string} id
 * @property {string} name
 * @property {number} pid
 * @property {string} state
 * @property {boolean} chosen
 * @property {number | null} rank
 * @property {string} group
 * @property {boolean} leads It stands for its rank.
 */

/**
 * @typedef {object} View
 * @property {number} stamp An answer has nothing else if the query has `seen` this stamp.
 * @property {number} moment When the figures were read, in Unix milliseconds.
 * @property {string} state
 * @property {string} notice
 * @property {Verdict[]} verdicts
 * @property {string[]} advice
 * @property {string} incomplete_in
 * @property {string} timeline_note
 * @property {string[]} remarks
 * @property {Process[]} processes
 * @property {number} since What tells the timeline to leave out ended runs.
 * @property {string[]} targets
 * @property {number} past
 * @property {Record<string, string>} tiles
 * @property {number[]} moments The bounds of the history's periods, in Unix milliseconds.
 * @property {number[]} stretch
 * @property {number[]} before What the stretch is compared with.
 * @property {number} pace_ms How long a step takes.
 * @property {string} [leader] The key of the step.
 * @property {{name: string, mean_ns: number, share: number}[]} step_parts
 * @property {{gauge: boolean, unit: string | null, series: Rates[]}} rates
 * @property {{key: string, name: string, legend: string, percentiles: (number | null)[][], buckets: Bucket[]}} [durations]
 * @property {Record<string, Sheet>} tables
 * @property {string} rows_note
 * @property {{title: string, event?: string, note?: string}} [chosen]
 */

/**
 * @typedef {object} TimelineEvent
 * @property {string} type
 * @property {string | null} name
 * @property {number} [short] Its index in each list of `short_names`.
 * @property {string} key
 * @property {number} start_ns
 * @property {number | null} duration_ns
 * @property {number} track
 * @property {number} tid
 * @property {boolean} [slowest]
 * @property {string | null} [precision]
 * @property {Record<string, string>} [labels]
 * @property {number | null} [bytes]
 * @property {Value[]} [shape]
 * @property {Value[]} [tuning]
 */

/**
 * @typedef {object} ReadTrack
 * @property {string} process
 * @property {boolean} launches Otherwise it has spans.
 * @property {number} tid
 * @property {string | null} thread
 * @property {number | null} device
 * @property {number | null} stream
 * @property {number} [cut_ns] Earlier events are missing.
 * @property {number} [saved_ns] Later ones are.
 * @property {[start: number, end: number, count: number][]} runs
 */

/**
 * @typedef {object} Reading
 * @property {TimelineEvent[]} events
 * @property {string[][]} short_names Lists of ever longer spellings.
 * @property {{reading: number, moment: number, shallow: boolean, count: number, extent: number[], shown: number[], tracks: ReadTrack[]}} page
 */

// The timeline waits behind traces.
const PATIENCE_MS = { view: 10000, timeline: 60000, trace: 600000 };

/** The server answered, and said no. */
export class Refusal extends Error {}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Refusal ? `${visible(error.message)}.` : 'The connection to telem serve is lost.';
}

/**
 * @param {keyof PATIENCE_MS} path
 * @param {Record<string, string>} query
 */
export async function get(path, query) {
  const signal = AbortSignal.timeout(PATIENCE_MS[path]);
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { signal });
  if (!response.ok) throw new Refusal((await response.text()).trim());
  return response;
}
