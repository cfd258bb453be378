// Polls the server and hands what it says to the parts of the page.

import { fetchReading, fetchTimeline, fetchTrace, Refusal } from './api.js';
import { Charts } from './charts.js';
import { byId, html, setChoices, setText } from './dom.js';
import { Model } from './model.js';
import { drawRemarks, drawStatus, drawTiles, nameOf, statusOf } from './status.js';
import { Tables } from './tables.js';
import { startTheme } from './theme.js';
import { Timeline } from './timeline.js';
import { visible } from './units.js';

/** @typedef {import('./api.js').Process} Process */
/** @typedef {import('./api.js').Reading} Reading */

const ALL = '';
const INTERVAL_MS = 1000;
// A rate needs two readings, so the second comes early.
const FIRST_INTERVAL_MS = 300;
// The server spends at most one part in so many of its time on the timeline.
const TIMELINE_SHARE = 4;

const picker = /** @type {HTMLSelectElement} */ (byId('process'));
const traceButton = /** @type {HTMLButtonElement} */ (byId('trace'));
const charts = new Charts(draw);
const timeline = new Timeline();
const tables = new Tables(() => model, (metric) => {
  charts.choose(metric);
  draw();
  if (byId('rate-chart').getBoundingClientRect().top < 0) scrollTo({ top: 0 });
});

let model = new Model();
let picked = ALL;
let paused = false;
/** Why there are no new figures, if so. */
let failure = '';
/** What happened at the user's last request, if it needs saying. */
let news = '';
let readAt = '';
let pickedRanUntilNs = Infinity;
/** Rises whenever a poll in flight is no longer wanted. */
let round = 0;
let timer = 0;
/** Infinite while a request is under way. */
let timelineDueMs = 0;

function draw() {
  const status = statusOf(model.processes);
  if (failure) {
    const age = readAt ? ` The figures are from ${readAt}.` : '';
    drawStatus({ state: 'disconnected', tone: 'bad', notice: `${failure}${age} Trying again.` });
  } else if (paused) {
    drawStatus({ state: 'paused', tone: 'warn', notice: `${news}Paused. The figures are from ${readAt}.` });
  } else if (readAt) {
    drawStatus({ ...status, notice: news + status.notice });
  }
  document.querySelector('main')?.classList.toggle('stale', Boolean(failure));
  drawTiles(model);
  charts.draw(model);
  tables.draw([charts.rateKey, charts.timedKey]);
  timeline.draw();
}

/** @param {Process[]} processes */
function drawPicker(processes) {
  const idle = new Set(model.idleProcesses().map(({ id }) => id));
  /** @type {(process: Process) => string} */
  const stateOf = ({ id, state }) => (state !== 'running' ? state : idle.has(id) ? 'idle' : '');
  /** @type {[string, string][]} */
  const choices = processes.map((process) => [
    process.id,
    [nameOf(process), visible(process.job ?? ''), stateOf(process)].filter(Boolean).join(' · '),
  ]);
  const all = processes.length === 1 ? `All: ${nameOf(processes[0])}` : `All ${processes.length} processes`;
  setChoices(picker, [[ALL, processes.length ? all : 'No processes'], ...choices], picked);
}

/**
 * Moves on from a picked process that has restarted, or that the server has forgotten.
 * @param {Reading} reading
 * @returns {boolean} Whether it did.
 */
function followRestart({ processes, now_ns: nowNs }) {
  const process = processes.find(({ id }) => id === picked);
  if (picked === ALL) return false;
  if (process?.state === 'running') {
    pickedRanUntilNs = nowNs;
    return false;
  }
  const ended = process ?? model.processes[0];
  const successor = processes.find(({ name, state, start_ns: startNs }) =>
    name === ended?.name && state === 'running' && startNs > pickedRanUntilNs);
  if (process && !successor) return false;
  const before = ended ? nameOf(ended) : 'The process';
  pick(successor?.id ?? ALL, `${before} ended; showing ${successor ? nameOf(successor) : 'all processes'}. `);
  return true;
}

/** @param {unknown} error */
function explain(error) {
  return error instanceof Refusal ? `${visible(error.message)}.` : 'The connection to telem serve is lost.';
}

/**
 * The figures do not wait for this.
 * @param {Reading} reading
 */
async function pollTimeline(reading) {
  const askedFor = model;
  const askedMs = performance.now();
  timelineDueMs = Infinity;
  try {
    const { events } = await fetchTimeline(picked);
    // The rings go when a process exits; what was last seen of them is better than nothing.
    const gone = !events.length && model.processes.length > 0;
    timeline.failure = '';
    if (askedFor === model && !paused && timeline.wantsEvents && !gone) {
      timeline.update(events, new Map(reading.processes.map(({ id, pid }) => [id, pid])));
    }
  } catch (error) {
    timeline.failure = explain(error);
  }
  timelineDueMs = askedFor === model ? askedMs + TIMELINE_SHARE * (performance.now() - askedMs) : 0;
}

async function poll() {
  const ownRound = ++round;
  clearTimeout(timer);
  /** @type {(error: unknown) => null} */
  const fail = (error) => {
    if (ownRound !== round) return null;
    failure = explain(error);
    model.interrupt();
    draw();
    return null;
  };

  const reading = await fetchReading(picked).catch(fail);
  if (ownRound !== round || (reading && followRestart(reading))) return;
  const early = reading && !model.baselines;
  if (reading) {
    failure = '';
    readAt = new Date().toLocaleTimeString();
    model.update(reading);
    drawPicker(reading.processes);
    drawRemarks(reading.remarks);
    draw();
    if (timeline.wantsEvents && performance.now() >= timelineDueMs) pollTimeline(reading);
  }
  if (ownRound === round && !paused) timer = setTimeout(poll, early ? FIRST_INTERVAL_MS : INTERVAL_MS);
}

/** @param {boolean} wanted */
function setPaused(wanted) {
  paused = wanted;
  setText(byId('pause'), paused ? 'Resume' : 'Pause');
  if (paused) {
    round++;
    clearTimeout(timer);
    draw();
  } else {
    model.interrupt();
    poll();
  }
}

/** @param {string} id */
function pick(id, why = '') {
  picked = id;
  news = why;
  pickedRanUntilNs = Infinity;
  model = new Model();
  if (Number.isFinite(timelineDueMs)) timelineDueMs = 0;
  timeline.update([], new Map());
  setPaused(false);
}

async function downloadTrace() {
  traceButton.disabled = true;
  try {
    const href = URL.createObjectURL(await fetchTrace(picked));
    Object.assign(html('a'), { href, download: 'telem-trace.json' }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    news = '';
  } catch (error) {
    news = `No trace: ${explain(error)} `;
  }
  traceButton.disabled = false;
  traceButton.focus();
  draw();
}

picker.addEventListener('change', () => pick(picker.value));
byId('pause').addEventListener('click', () => setPaused(!paused));
traceButton.addEventListener('click', downloadTrace);
addEventListener('resize', draw);
startTheme(draw);
poll();
