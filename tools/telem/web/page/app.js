// Polls the server, which holds all figures and their history, and hands its view to the parts of the page.

import { explain, get, Refusal } from './api.js';
import { drawCharts } from './charts.js';
import { byId, setText } from './dom.js';
import { change, query } from './query.js';
import { Rings } from './rings.js';
import { drawChoices, drawStatus, drawSummary } from './status.js';
import { Table } from './table.js';
import { startTheme } from './theme.js';
import { clock, visible } from './units.js';

const INTERVAL_MS = 500;

const rings = new Rings();
const tables = [...document.querySelectorAll('[data-table]')].map((host) => new Table(host));

/** @type {import('./api.js').View | undefined} */
let view;
/** The question that `view` answers. */
let answered = '';
/** Unless empty, the number under which the server keeps the paused figures. */
let paused = '';
/** Why there are no new figures, if so. */
let failure = '';
/** What else needs saying, until the view next changes. */
let news = '';
/** Rises whenever a poll in flight is no longer wanted. */
let round = 0;
let timer = 0;

const question = () => ({ ...query(), paused });

function drawState() {
  const age = view ? `The figures are from ${clock(view.moment)}.` : '';
  if (failure) drawStatus('disconnected', `${failure} ${age} Trying again.`, view);
  else if (paused) drawStatus('paused', `${news}Paused. ${age}`, view);
  else if (view) drawStatus(view.state, news + visible(view.notice), view);
}

function draw() {
  drawState();
  if (!view) return;
  drawSummary(view, Boolean(failure));
  drawChoices(view);
  drawCharts(view);
  for (const table of tables) table.draw(view, Boolean(failure));
}

/** @param {import('./api.js').View} next */
function show(next) {
  const before = view?.processes.find(({ chosen }) => chosen);
  const chosen = next.processes.find((process) => process.chosen);
  const opened = view && next.chosen && next.chosen.title !== view.chosen?.title;

  if (before && before.id !== chosen?.id && answered === JSON.stringify(question())) {
    news = `${visible(before.name)} ended; showing ${chosen ? visible(chosen.name) : 'all processes'}. `;
  }
  view = next;
  answered = JSON.stringify(question());
  rings.setView(view);
  draw();
  if (opened) byId('detail').scrollIntoView({ block: 'nearest' });
}

/** It goes on while the page is paused, to learn of a lost connection and of its return. */
async function poll() {
  const ownRound = ++round;
  const same = view && !failure && answered === JSON.stringify(question());
  clearTimeout(timer);
  try {
    const width = String(Math.round(innerWidth / 20));
    const answer = await (await get('view', { ...question(), width, seen: same ? String(view?.stamp) : '' })).json();
    if (ownRound !== round) return;
    if (failure) news = failure = '';
    if (answer.state) show(answer);
    if (!paused) rings.tick();
  } catch (error) {
    if (ownRound !== round) return;
    failure = explain(error);
    draw();
  }
  timer = setTimeout(poll, INTERVAL_MS);
}

/** @param {MouseEvent} event */
async function download({ currentTarget }) {
  const button = /** @type {HTMLButtonElement} */ (currentTarget);
  button.disabled = true;
  try {
    await rings.download(button.id === 'trace');
    news = '';
  } catch (error) {
    news = `No trace: ${explain(error)} `;
    // A lost connection is news only until it is back.
    if (!(error instanceof Refusal)) failure = explain(error);
  }
  button.disabled = false;
  button.focus();
  drawState();
}

byId('pause').addEventListener('click', () => {
  paused = paused ? '' : String(Date.now());
  setText(byId('pause'), paused ? 'Resume' : 'Pause');
  rings.setPaused(Boolean(paused));
  poll();
});
byId('slowest').addEventListener('click', () => {
  byId('timeline-card').scrollIntoView({ block: 'center' });
  rings.read({ slowest: view?.chosen?.event ?? '' });
});
byId('rings').addEventListener('click', download);
byId('trace').addEventListener('click', download);
byId('close').addEventListener('click', () => change({ metric: '', span: '' }));
addEventListener('popstate', () => {
  news = '';
  poll();
});

function redraw() {
  draw();
  rings.timeline.draw();
}

addEventListener('resize', redraw);
startTheme(redraw);
poll();
