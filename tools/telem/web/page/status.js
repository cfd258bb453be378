// Says how things stand: the badge, the notice and the row of headline figures.

import { byId, html, setText } from './dom.js';
import * as units from './units.js';

/** @typedef {import('./api.js').Process} Process */
/** @typedef {import('./model.js').Model} Model */
/** @typedef {{state: string, tone: 'good' | 'warn' | 'bad', notice: string}} Status */

const NAMED_IN_NOTICE = 3;

/** @type {(process: Process) => string} */
export const nameOf = ({ name, pid }) => `${units.visible(name)} (pid ${pid})`;

/** @param {Process[]} processes */
function listed(processes) {
  const others = processes.length - NAMED_IN_NOTICE;
  return processes.slice(-NAMED_IN_NOTICE).map(nameOf).join(', ') + (others > 0 ? ` and ${others} more` : '');
}

/**
 * @param {Process[]} processes
 * @returns {Status}
 */
export function statusOf(processes) {
  const dead = processes.filter(({ state }) => state === 'dead');
  const deaths = dead.length ? `${listed(dead)} died without an orderly exit. ` : '';

  if (!processes.length) {
    return { state: 'waiting', tone: 'warn', notice: 'No process is recording. One that starts will show here.' };
  }
  if (processes.some(({ state }) => state === 'running')) {
    return { state: 'running', tone: 'good', notice: deaths };
  }
  if (dead.length) return { state: 'dead', tone: 'bad', notice: `${deaths}These are the last figures.` };
  return { state: 'exited', tone: 'warn', notice: `${listed(processes)} exited. These are the final figures.` };
}

/** @param {Status} status */
export function drawStatus({ state, tone, notice }) {
  setText(byId('state'), state);
  setText(byId('notice'), notice);
  byId('state').dataset.tone = byId('notice').dataset.tone = tone;
  byId('notice').hidden = !notice;
  document.title = state === 'running' ? 'telem' : `telem: ${state}`;
}

/** @param {string[]} remarks */
export function drawRemarks(remarks) {
  byId('remarks').replaceChildren(...remarks.map((remark) => html('li', '', units.visible(remark))));
}

/** @type {(values: number[]) => number} */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @type {(ns: number) => string} */
const wholeSeconds = (ns) => units.duration(Math.max(1, Math.floor(ns / 1e9)) * 1e9);

/**
 * @param {Model} model
 * @param {Process | undefined} straggler
 */
function activityOf(model, straggler) {
  if (straggler) return `${nameOf(straggler)}: idle for over ${wholeSeconds(model.quietNs(straggler))}`;
  if (Number.isNaN(model.activeNs)) return 'no activity seen yet';
  const idleNs = model.nowNs - model.activeNs;
  return idleNs ? `last activity ${wholeSeconds(idleNs)} ago` : 'active now';
}

/** @param {Model} model */
export function drawTiles(model) {
  const kernels = model.ofKind('kernel');
  /** @type {(figure: 'value' | 'busy') => number} */
  const latest = (figure) => (kernels.length ? sum(kernels.map((kernel) => model.latest(kernel, figure))) : NaN);
  const running = model.processes.filter(({ state }) => state === 'running').length;
  const ended = model.processes.length - running;
  const idle = model.idleProcesses();
  const straggler = idle.length < running ? idle[0] : undefined;
  const errors = model.processes.flatMap(({ snapshot }) => snapshot?.errors ?? []);
  const causes = [...new Set(errors.map(({ cause }) => cause))].join(', ');
  const texts = {
    'launch-rate': units.perSecond(units.count)(latest('value')),
    'launch-total': `${units.exact(sum(kernels.map(({ count }) => Number(count))))} in all`,
    busy: units.percent(latest('busy')),
    'busy-total': `of wall time · ${units.duration(sum(kernels.map(({ totalNs }) => totalNs)))} in all`,
    running: `${running} running${straggler ? `, ${idle.length} idle` : ''}`,
    activity: (ended ? `${ended} ended · ` : '') + activityOf(model, straggler),
    lost: units.exact(sum(model.processes.map(({ snapshot }) => snapshot?.dropped.samples ?? 0))),
    errors: causes
      ? `${units.plural(sum(errors.map(({ count }) => count)), 'failed call')}: ${causes}`
      : 'no failed calls',
  };
  for (const [id, text] of Object.entries(texts)) setText(byId(id), text);
  byId('errors').title = texts.errors;
  byId('activity').title = texts.activity;
  byId('activity').classList.toggle('warn', Boolean(straggler));
}
