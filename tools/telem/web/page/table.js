// A table of metrics that can be sorted and filtered.

import { colourOf, html, setText } from './dom.js';
import { titleOf } from './model.js';
import * as units from './units.js';

/** @typedef {import('./model.js').Metric} Metric */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(metric: Metric) => string | (Node | string)[]} show
 * @property {(metric: Metric) => string | number | bigint} [order] Without it, it does not sort.
 * @property {string} [style]
 */

const MOST_ROWS = 200;

/**
 * Unknown values come last, whichever the direction.
 * @param {string | number | bigint} left
 * @param {string | number | bigint} right
 * @param {number} direction
 */
function compare(left, right, direction) {
  if (Number.isNaN(left) || Number.isNaN(right)) return Number(Number.isNaN(left)) - Number(Number.isNaN(right));
  return left === right ? 0 : left < right ? -direction : direction;
}

export class Table {
  /** @type {Metric[]} */
  metrics = [];
  /** @type {string[]} */
  chosenKeys = [];
  /** @type {Map<string, HTMLTableRowElement>} Rows are kept, so that they keep the focus. */
  rows = new Map();
  direction = 1;

  /**
   * @param {HTMLElement} host
   * @param {Column[]} columns Those after the name.
   * @param {string} sortedBy A column's title.
   * @param {(metric: Metric) => void} choose
   */
  constructor(host, columns, sortedBy, choose) {
    const title = host.getAttribute('aria-label') ?? '';
    this.host = host;
    this.choose = choose;
    /** @type {Column[]} */
    this.columns = [{ title: 'Name', show: (m) => m.name, order: (m) => m.name, style: 'name' }, ...columns];
    this.sorted = this.columns[0];
    this.hint = html('span', 'hint');
    this.filter = Object.assign(html('input'), { type: 'search', placeholder: 'Filter' });
    this.filter.setAttribute('aria-label', `Filter ${title.toLowerCase()}`);
    this.filter.addEventListener('input', () => this.draw());
    this.headings = this.columns.map((column) => this.makeHeading(column));
    this.body = html('tbody');
    host.hidden = true;
    host.append(
      html('div', 'bar', html('h2', '', title), this.hint, this.filter),
      html('div', 'rows', html('table', '', html('thead', '', html('tr', '', ...this.headings)), this.body)));
    const first = this.columns.find((column) => column.title === sortedBy);
    if (first && first !== this.sorted) this.sortBy(first);
  }

  /** @param {Column} column */
  makeHeading(column) {
    const button = html('button', '', column.title);
    button.disabled = !column.order;
    button.addEventListener('click', () => this.sortBy(column));
    return Object.assign(html('th', column.style, button), { scope: 'col' });
  }

  /** @param {Column} column */
  sortBy(column) {
    const textual = column.style === 'name' || column.style === 'text';
    this.direction = column === this.sorted ? -this.direction : textual ? 1 : -1;
    this.sorted = column;
    this.draw();
  }

  /**
   * @param {Metric[]} metrics
   * @param {string[]} chosenKeys
   */
  update(metrics, chosenKeys) {
    this.metrics = metrics;
    this.chosenKeys = chosenKeys;
    this.draw();
  }

  /** @param {Metric} metric */
  makeRow(metric) {
    const button = html('button', 'key', metric.name);
    button.title = metric.name;
    const row = html('tr', colourOf(titleOf(metric)),
      ...this.columns.map((column, index) => html('td', column.style, index ? '' : button)));
    row.addEventListener('click', () => this.choose(metric));
    return row;
  }

  /** @param {Metric} metric */
  drawRow(metric) {
    const row = this.rows.get(metric.key) ?? this.makeRow(metric);
    row.classList.toggle('chosen', this.chosenKeys.includes(metric.key));
    this.columns.slice(1).forEach((column, index) => {
      const shown = column.show(metric);
      if (typeof shown === 'string') setText(row.cells[index + 1], shown);
      else row.cells[index + 1].replaceChildren(...shown);
    });
    return row;
  }

  draw() {
    const wanted = this.filter.value.trim().toLowerCase();
    const order = this.sorted.order ?? titleOf;
    const shown = this.metrics
      .filter((metric) => titleOf(metric).toLowerCase().includes(wanted))
      .map((metric) => ({ metric, rank: order(metric) }))
      .sort((left, right) => compare(left.rank, right.rank, this.direction))
      .slice(0, MOST_ROWS);

    this.rows = new Map(shown.map(({ metric }) => [metric.key, this.drawRow(metric)]));
    const rows = [...this.rows.values()];
    if (rows.length !== this.body.rows.length || rows.some((row, index) => row !== this.body.rows[index])) {
      const focused = document.activeElement;
      this.body.replaceChildren(...rows);
      if (focused instanceof HTMLElement && this.body.contains(focused)) focused.focus({ preventScroll: true });
    }
    this.headings.forEach((heading, index) => {
      if (this.columns[index] !== this.sorted) heading.removeAttribute('aria-sort');
      else heading.setAttribute('aria-sort', this.direction > 0 ? 'ascending' : 'descending');
    });
    const total = units.exact(this.metrics.length);
    setText(this.hint, shown.length < this.metrics.length ? `${shown.length} of ${total}` : total);
    this.host.hidden = !this.metrics.length;
  }
}
