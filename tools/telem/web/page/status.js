// Says how things stand: the pickers, the badge, the notices and the headline figures.

import { byId, html, setChoices, setText } from './dom.js';
import { change, query } from './query.js';
import { clock, duration, figure, percent, UNKNOWN, visible } from './units.js';

/** @typedef {import('./api.js').View} View */

/** @type {Record<string, string>} */
const TONES = { running: 'good', copy: 'info', dead: 'bad', disconnected: 'bad' };

const picker = /** @type {HTMLSelectElement} */ (byId('process'));
const targets = /** @type {HTMLSelectElement} */ (byId('target'));
const ended = /** @type {HTMLInputElement} */ (byId('ended'));
/** @type {View['processes']} */
let listed = [];

/**
 * A rank is picked as that of its job, so that the choice outlasts a restart.
 * @param {string} id
 */
export function pick(id) {
  const process = listed.find((each) => each.id === id);
  change(process?.leads ? { rank: String(process.rank), of: process.group, process: '' } : { rank: '', of: '', process: id });
}

/**
 * @param {string} id
 * @param {string} text
 */
function setNotice(id, text) {
  setText(byId(id), text);
  byId(id).hidden = !text;
}

/** @type {(verdict: import('./api.js').Verdict) => string} A word, if it is cause for alarm. */
const alarmOf = ({ finding, stalled_ns: stalledNs }) => (finding === 'failed' ? 'failed' : stalledNs > 0 ? 'stalled' : '');

/**
 * The header and the title are all that shows of a page that is scrolled down or hidden.
 * @param {string} state
 * @param {string} notice
 * @param {View} [view]
 */
export function drawStatus(state, notice, view) {
  const alarm = view?.verdicts.map(alarmOf).find(Boolean) ?? '';
  const [from, to] = view?.stretch ?? [];
  const stretch = query().from && state !== 'copy' ? (from ? `${clock(from)} to ${clock(to)}` : 'a stretch outside the history') : '';
  const replaced = alarm && ['running', 'dead', 'exited'].includes(state);
  const words = [alarm, replaced || state === 'running' ? '' : state, stretch].filter(Boolean);

  setText(byId('state'), state);
  byId('state').hidden = Boolean(replaced);
  setNotice('alarm', alarm);
  setNotice('notice', notice);
  byId('stretch').hidden = !stretch;
  setText(byId('stretch-text'), `Figures of ${stretch}${from ? ` (${duration((to - from) * 1e6)})` : ''}`);
  byId('state').dataset.tone = byId('notice').dataset.tone = TONES[state] ?? 'warn';
  byId('pause').hidden = state === 'copy';
  document.body.classList.toggle('stale', state === 'disconnected');
  document.body.classList.toggle('copy', view?.state === 'copy');
  document.body.classList.toggle('stretched', Boolean(stretch));
  document.body.classList.toggle('alarmed', Boolean(alarm));
  document.title = words.length ? `${words.join(', ')} · telem` : 'telem';
}

/** @param {View} view */
function drawStepParts({ step_parts: parts, stretch }) {
  setText(byId('step-parts-title'), `A step's time, ${stretch.length ? 'in the stretch' : 'since the start'}`);
  byId('step-parts').hidden = !parts.length;
  byId('step-bar').replaceChildren(...parts.map(({ share }, index) => {
    const part = html('span', `c${index}`);
    part.style.flexGrow = String(share);
    return part;
  }));
  byId('step-legend').replaceChildren(...parts.map(({ name, mean_ns: meanNs, share }, index) =>
    Object.assign(html('span', `key c${index}`, `${name} ${percent(share)}`), { title: `${duration(meanNs)} a step` })));
}

/**
 * @param {View} view
 * @param {boolean} stale Its rates are no longer those of the present.
 */
export function drawSummary(view, stale) {
  const sentences = (/** @type {boolean} */ alarming) =>
    view.verdicts.filter((verdict) => Boolean(alarmOf(verdict)) === alarming).map(({ sentence }) => visible(sentence)).join('\n');
  const who = view.incomplete_in && `${view.incomplete_in}: `;

  setNotice('stall', sentences(true));
  setNotice('positions', sentences(false));
  setNotice('incomplete', view.advice.map((advice) => visible(who + advice)).join('\n'));
  setNotice('timeline-note', visible(view.timeline_note));
  byId('remarks').replaceChildren(...view.remarks.map((remark) => html('li', '', visible(remark))));
  for (const [id, text] of Object.entries(view.tiles)) {
    const blank = stale && text && byId(id).classList.contains('rate');
    setText(byId(id), byId(id).title = blank ? UNKNOWN : figure(visible(text)));
  }
  for (const tile of byId('tiles').querySelectorAll('.tile')) {
    tile.toggleAttribute('hidden', !tile.querySelector('dd')?.textContent);
  }
  drawStepParts(view);
  byId('detail').hidden = !view.chosen;
  byId('slowest').hidden = !view.chosen?.event;
  setText(byId('whole-name'), visible(view.chosen?.title ?? ''));
  setText(byId('detail-note'), [view.rows_note, view.chosen?.note].filter(Boolean).join(' · '));
}

/** @param {View} view */
export function drawChoices(view) {
  const { processes } = view;
  const all = processes.length === 1 ? `All: ${visible(processes[0].name)}` : `All ${processes.length} processes`;
  /** @type {[string, string][]} */
  const choices = processes.map(({ id, name, state }) => [id, visible(name) + (state === 'running' ? '' : ` · ${state}`)]);
  const chosen = processes.find((process) => process.chosen);
  const { target = '', rank } = query();
  /** @type {[string, string][]} */
  const groups = [...new Set([...view.targets, target])].filter(Boolean).map((name) => [name, visible(name)]);

  listed = processes;
  if (rank && !chosen) choices.push(['absent', `rank ${rank} · waiting`]);
  setChoices(targets, [['', 'Every target'], ...groups], target);
  targets.hidden = groups.length < 2 && !target;
  ended.checked = 'ended' in query();
  setText(byId('past'), `Ended runs (${view.past})`);
  byId('past-label').hidden = !view.past;
  setChoices(picker, [['', processes.length ? all : 'No processes'], ...choices], chosen?.id ?? (rank ? 'absent' : ''));
}

picker.addEventListener('change', () => pick(picker.value));
targets.addEventListener('change', () => change({ target: targets.value, process: '', rank: '', of: '' }));
ended.addEventListener('change', () => change({ ended: ended.checked ? '1' : '' }));
// The clipboard's own API is missing from a page that is not on loopback.
byId('copy').addEventListener('click', () => {
  getSelection()?.selectAllChildren(byId('whole-name'));
  document.execCommand('copy');
});
