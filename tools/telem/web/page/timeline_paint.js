// Paints the timeline on its canvas.

import { colourOf } from './dom.js';
import * as units from './units.js';

/** @typedef {import('./timeline.js').Timeline} Timeline */

export const AXIS = 20;
export const ROW = 21;
export const MOST_ROWS = 600;
const HATCH = 7;

/**
 * Cuts `text` to `width` pixels.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 */
function fit(pen, text, width) {
  const whole = pen.measureText(text).width;
  if (whole <= width) return text;
  return `${text.slice(0, Math.max(1, Math.floor((text.length * (width - 10)) / whole)))}…`;
}

export class Painter {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    const { canvas, host, layout } = timeline;
    this.timeline = timeline;
    this.style = getComputedStyle(host);
    this.width = canvas.clientWidth;
    this.height = AXIS + Math.min(MOST_ROWS, Math.max(3, layout.rowCount)) * ROW + 2;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    canvas.style.height = `${this.height}px`;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = `11px ${this.style.fontFamily}`;
    this.pen.textBaseline = 'middle';
  }

  paint() {
    const { layout, from, to, page } = this.timeline;
    if (!page || !layout.tracks.length) return;
    this.paintAxis(page.moment);
    for (const track of layout.tracks) this.paintTrack(track, page);
    for (const run of layout.runs) {
      if (run.end >= from && run.start <= to) this.paintRun(run);
    }
    for (const box of layout.boxes) {
      if (box.end >= from && box.start <= to) this.paintBox(box);
    }
  }

  /** @param {string} name */
  colour(name) {
    return this.style.getPropertyValue(`--${name}`);
  }

  /**
   * The left edge and the length of what can be seen of a time.
   * @param {number} start
   * @param {number} end
   */
  place(start, end) {
    const left = Math.max(this.timeline.gutter, this.timeline.toX(start));
    return [left, Math.min(this.width, this.timeline.toX(end)) - left];
  }

  /** @param {number} moment Of the reading, in Unix milliseconds. */
  paintAxis(moment) {
    const { pen, timeline } = this;
    const step = units.roundStep(Math.max(1, 110 * timeline.nsPerPixel));
    const firstTick = Math.ceil(timeline.from / step) * step;

    pen.fillStyle = this.colour('quiet');
    pen.fillText(`0 is ${units.fineClock(moment + firstTick / 1e6)}`, 0, AXIS / 2 - 1, timeline.gutter - 8);
    for (let index = 0; index < 100 && firstTick + index * step <= timeline.to; index++) {
      const x = Math.round(timeline.toX(firstTick + index * step));
      pen.fillStyle = this.colour('line');
      pen.fillRect(x, 2, 1, this.height);
      pen.fillStyle = this.colour('quiet');
      if (x < this.width - 50) pen.fillText(index ? `+${units.duration(index * step)}` : '0', x + 5, AXIS / 2 - 1);
    }
  }

  /**
   * @param {import('./tracks.js').Track} track
   * @param {import('./api.js').Reading['page']} page
   */
  paintTrack(track, page) {
    const { pen, timeline } = this;

    pen.fillStyle = this.colour('line');
    pen.fillRect(0, AXIS + track.row * ROW - 1, this.width, 1);
    pen.fillStyle = this.colour('text');
    pen.fillText(fit(pen, track.title, timeline.gutter - 10), 0, AXIS + (track.row + 0.5) * ROW);
    if (track.cut !== undefined) this.paintUnknown(track, -Infinity, track.cut, page.shallow ? 'not read' : 'no longer in the rings');
    if (track.saved !== undefined) this.paintUnknown(track, track.saved, Infinity, 'after its copy was made');
    if (timeline.isLoading) {
      this.paintUnknown(track, -Infinity, page.shown[0], '');
      this.paintUnknown(track, page.shown[1], Infinity, '');
    }
  }

  /**
   * Hatches a time of which the events are not known, so that it does not pass for idle.
   * @param {import('./tracks.js').Track} track
   * @param {number} start
   * @param {number} end
   * @param {string} why
   */
  paintUnknown({ row, rows }, start, end, why) {
    const { pen } = this;
    const [left, length] = this.place(start, end);
    const top = AXIS + row * ROW;
    const height = rows * ROW - 1;

    if (length < 1) return;
    pen.save();
    pen.beginPath();
    pen.rect(left, top, length, height);
    pen.clip();
    pen.beginPath();
    for (let x = left - height; x < left + length; x += HATCH) {
      pen.moveTo(x, top + height);
      pen.lineTo(x + height, top);
    }
    pen.strokeStyle = this.colour('quiet');
    pen.globalAlpha = 0.4;
    pen.stroke();
    pen.restore();

    const textWidth = pen.measureText(why).width + 10;
    if (!why || textWidth + 10 > length) return;
    pen.fillStyle = this.colour('card');
    pen.fillRect(left + (length - textWidth) / 2, top + height - 17, textWidth, 14);
    pen.fillStyle = this.colour('quiet');
    pen.fillText(why, left + (length - textWidth) / 2 + 5, top + height - 10);
  }

  /** @param {import('./tracks.js').Run} run */
  paintRun({ start, end, count, firstRow, row }) {
    const { pen } = this;
    const [left, length] = this.place(start, end);
    const title = units.plural(count, 'short event');

    pen.fillStyle = this.colour('quiet');
    // They may belong in any row above, whose gaps must not look idle.
    pen.globalAlpha = 0.14;
    pen.fillRect(left, AXIS + firstRow * ROW + 1, Math.max(1, length), (row - firstRow) * ROW);
    pen.globalAlpha = 0.45;
    pen.fillRect(left, AXIS + row * ROW + 1, Math.max(1, length), ROW - 3);
    pen.globalAlpha = 1;
    pen.fillStyle = this.colour('text');
    if (length > 110) pen.fillText(title, left + 5, AXIS + (row + 0.5) * ROW);
  }

  /** @param {import('./tracks.js').Box} box */
  paintBox(box) {
    const { pen, timeline } = this;
    const isOpen = box.event.type === 'open';
    const [start, extent] = this.place(box.start, box.end);
    // A span that was open at a death may have no length that is known.
    const left = isOpen ? Math.min(start, this.width - 8) : start;
    const length = Math.max(isOpen ? 7 : 1, extent - 0.75);
    const top = AXIS + box.row * ROW + 1;
    const solid = box.event.type === 'launch';

    pen.beginPath();
    pen.roundRect(left, top, length, ROW - 3, length > 6 ? 3 : 0);
    pen.fillStyle = this.colour(colourOf(box.event.key));
    pen.globalAlpha = solid ? 1 : length > 3 ? 0.3 : 0.7;
    pen.fill();
    pen.globalAlpha = 1;
    if (box === timeline.current || isOpen) {
      pen.strokeStyle = box === timeline.current ? this.colour('text') : pen.fillStyle;
      pen.setLineDash(box === timeline.current ? [] : [3, 2]);
      pen.stroke();
    }
    if (length > 34 && !box.crowded) {
      pen.fillStyle = solid ? '#080c14' : this.colour('text');
      const title = box.titles.reduce((best, next) => (pen.measureText(next).width <= length - 8 ? next : best));
      // Of `torch.forward`, the end says more than the start.
      const cut = pen.measureText(title).width > length - 8 && !solid ? title.replace(/^\w+\./, '') : title;
      pen.fillText(fit(pen, cut, length - 8), left + 5, top + ROW / 2 - 1);
    }
  }
}
