// Draws one of the view's tables. The server sorts and filters it.

import { colourOf, html, pathThrough, setText, svg } from './dom.js';
import { change, query } from './query.js';
import { pick } from './status.js';
import * as units from './units.js';

/** @typedef {import('./api.js').Column} Column */
/** @typedef {import('./api.js').Row} Row */

// What a phone has no room for.
const MINOR = ['P50', 'OF ALL', 'OF KERNEL TIME', 'JOB', 'PID', 'RANKS', 'LOWEST', 'OPEN', 'SELF', 'OF PARENT', 'OPS', 'COPIED'];
const NAMES = ['NAME', 'TIMER', 'SPAN', 'KERNEL', 'COUNTER', 'LINE', 'INSIDE'];
// What holds only for the present.
const RATES = ['RATE', 'BUSY', 'LAST ACTIVITY'];
const MORE_ROWS = 400;
const INDENT_PX = 14;

/** @type {(column: Column) => string} */
const classOf = ({ heading, figure }) =>
  `${figure ? '' : 'text'} ${NAMES.includes(heading) ? 'name' : MINOR.includes(heading.trim()) ? 'minor' : ''}`;

/** @param {(number | null)[]} heights From 0 to 100. */
function sparkline(heights) {
  return pathThrough(heights.map((height, index) => [(100 * index) / (heights.length - 1), 17 - 0.13 * (height ?? NaN)]));
}

/** @param {Row} row */
function open({ process, key, span }) {
  if (process) pick(process);
  else if (key || span) change({ metric: key ?? '', span: span ?? '' });
}

export class Table {
  /** @type {Row[]} */
  rows = [];
  headings = '';
  head = html('tr');
  body = html('tbody');
  hint = html('span', 'hint');
  more = html('button', 'more', 'Show more');
  filter = Object.assign(html('input'), { type: 'search', placeholder: 'Filter' });

  /** @param {Element} host */
  constructor(host) {
    const title = host.getAttribute('aria-label') ?? '';
    this.host = host;
    this.name = host.id;
    this.ofMetrics = host.getAttribute('data-table') === 'metrics';
    this.filter.hidden = !this.ofMetrics;
    this.filter.setAttribute('aria-label', `Filter ${title.toLowerCase()}`);
    this.filter.addEventListener('input', () => {
      const key = `${this.name}.filter`;
      change({ [key]: this.filter.value }, !query()[key]);
    });
    this.more.addEventListener('click', () => change({ [`${this.name}.rows`]: String(this.rows.length + MORE_ROWS) }, false));
    host.prepend(html('div', 'bar', html('h2', '', title), this.hint, this.filter));
    host.append(html('div', 'rows', html('table', '', html('thead', '', this.head), this.body), this.more));
  }

  get sort() {
    return query()[`${this.name}.sort`] ?? (this.host.classList.contains('half') ? 'name' : 'time');
  }

  /** @param {Column} column */
  makeHeading(column) {
    const { heading, help, sort } = column;
    const title = heading.trim().toLowerCase().replace(/^(?!p\d)./, (first) => first.toUpperCase()).replace('Pid', 'PID');
    const button = Object.assign(html('button', '', title), { disabled: !sort, title: help ?? '' });
    button.addEventListener('click', () => change({ [`${this.name}.sort`]: `${this.sort === sort ? '-' : ''}${sort}` }));
    const cell = Object.assign(html('th', classOf(column), button), { scope: 'col' });
    cell.dataset.sort = sort ?? '';
    return cell;
  }

  /**
   * Rows stay in their places and take new contents, so that they keep the focus.
   * @param {Column[]} columns
   */
  makeRow(columns) {
    const index = this.body.rows.length;
    const trend = svg('svg', { viewBox: '0 0 100 18', preserveAspectRatio: 'none', 'aria-hidden': 'true' },
      svg('path', { class: 'curve' }));
    const row = this.body.appendChild(html('tr', '',
      ...columns.map((column) => html('td', classOf(column), html('span'))), html('td', 'trend', trend)));
    row.addEventListener('click', () => open(this.rows[index]));
    return row;
  }

  /**
   * @param {HTMLTableRowElement} element
   * @param {Row} row
   * @param {Column[]} columns
   */
  drawName(element, { key, process, span, depth = 0, bar }, columns) {
    const cell = element.cells[columns.findIndex(({ figure }) => !figure)];
    const tag = key || process || span ? 'button' : 'span';
    const chosen = (key && key === query().metric) || (span && span === query().span);

    element.className = `${key ? `keyed ${colourOf(key)}` : ''} ${chosen ? 'chosen' : ''}`;
    if (cell.children[0].localName !== tag) cell.replaceChildren(html(tag));
    if (bar === undefined) return;
    cell.classList.add('barred');
    cell.style.setProperty('--bar', `${100 * Math.min(1, bar)}%`);
    cell.style.paddingLeft = `${8 + INDENT_PX * (this.name === 'tree' ? Math.min(depth, 12) : 0)}px`;
  }

  /** @param {import('./api.js').View} view */
  hintOf({ tables, rows_note: rowsNote, before, stretch }) {
    const { total, count, rows } = tables[this.name];
    if (this.name === 'changes') {
      if (!before.length) return 'The history has no time before the stretch.';
      return `${total ? '' : 'Nothing of note, '}against ${units.clock(before[0])} to ${units.clock(before[1])}`;
    }
    if (this.name === 'tree') return rowsNote;
    if (this.name === 'ranks' && stretch.length) return 'as they are now, not in the stretch';
    if (rows.length < count) return `${rows.length} of ${units.exact(count)}`;
    return count < total ? `${count} of ${units.exact(total)}` : units.exact(total);
  }

  /**
   * @param {import('./api.js').View} view
   * @param {boolean} stale Its rates are no longer those of the present.
   */
  draw(view, stale) {
    const { total, count, columns, rows } = view.tables[this.name];
    const filter = query()[`${this.name}.filter`] ?? '';
    const empty = columns.map((_, at) => rows.every(({ cells }) => !cells[at][0]) && !(filter && !rows.length));
    const headings = columns.map(({ heading }) => heading).join();

    this.rows = rows;
    if (this.headings !== headings) {
      this.headings = headings;
      this.head.replaceChildren(...columns.map((column) => this.makeHeading(column)), html('th', 'trend'));
      this.body.replaceChildren();
    }
    if (this.filter.value !== filter) this.filter.value = filter;
    [...this.head.cells].forEach((heading, at) => {
      heading.hidden = empty[at] ?? !rows[0]?.trend?.length;
      const rising = this.sort.startsWith('-') !== (heading.dataset.sort === 'name');
      heading.ariaSort = heading.dataset.sort !== this.sort.replace('-', '') ? null : rising ? 'ascending' : 'descending';
    });
    while (this.body.rows.length > rows.length) this.body.deleteRow(-1);
    rows.forEach(({ cells, trend = [] }, index) => {
      const row = this.body.rows[index] ?? this.makeRow(columns);
      this.drawName(row, rows[index], columns);
      cells.forEach(([text, tone = ''], at) => {
        const content = row.cells[at].children[0];
        const hasUnits = columns[at].figure || columns[at].heading === 'STANDS OUT';
        const spelt = hasUnits ? units.figure(units.visible(text)) : units.visible(text);
        row.cells[at].hidden = empty[at];
        content.className = tone;
        setText(content, stale && RATES.includes(columns[at].heading.trim()) ? units.UNKNOWN : spelt);
      });
      row.cells[cells.length].hidden = !trend.length;
      row.querySelector('path')?.setAttribute('d', sparkline(trend));
    });
    setText(this.hint, this.hintOf(view));
    this.more.hidden = rows.length === count;
    this.host.toggleAttribute('hidden', this.name === 'changes' ? !view.stretch.length : !total);
  }
}
