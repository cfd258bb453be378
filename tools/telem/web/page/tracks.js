// Arranges the timeline's events in rows, so that none covers another. Touches no element.

import { visible } from './units.js';

/** @typedef {import('./api.js').TimelineEvent} TimelineEvent */
/** @typedef {{event: TimelineEvent, titles: string[], start: number, end: number, row: number, crowded?: boolean}} Box */
/** @typedef {{count: number, start: number, end: number, firstRow: number, row: number}} Run Events too short to draw singly. */
/** @typedef {{title: string, row: number, rows: number, cut?: number, saved?: number}} Track */
/** @typedef {{tracks: Track[], boxes: Box[], runs: Run[], rowCount: number}} Layout */

// The tracks share so many rows, and each gets at least the second. Further events share its last row.
const SHARED_ROWS = 48;
const OWN_ROWS = 12;

/** @returns {Layout} */
export const noLayout = () => ({ tracks: [], boxes: [], runs: [], rowCount: 0 });

/** @param {import('./api.js').ReadTrack} track */
function placeOf({ launches, device, stream, thread, tid }) {
  const owner = thread ? visible(thread) : `thread ${tid}`;
  if (!launches) return { order: [0, tid, 0], title: owner };
  if (device === null && stream === null) return { order: [0, tid, 1], title: `${owner} kernels` };
  const parts = [device === null ? '' : `device ${device}`, stream === null ? '' : `stream ${stream}`];
  return { order: [1, device ?? -1, stream ?? -1], title: parts.join(' ').trim() };
}

/**
 * Gives each box the first row that is free, and returns how many that takes.
 * @param {Box[]} boxes
 * @param {number} firstRow
 * @param {number} mostRows
 */
function stack(boxes, firstRow, mostRows) {
  /** @type {number[]} */
  const ends = [];
  for (const box of boxes.sort((left, right) => left.start - right.start || right.end - left.end)) {
    const free = ends.findIndex((end) => end <= box.start);
    const depth = free >= 0 ? free : Math.min(ends.length, mostRows - 1);
    box.crowded = depth < ends.length && free < 0;
    ends[depth] = Math.max(ends[depth] ?? -Infinity, box.end);
    box.row = firstRow + depth;
  }
  return ends.length;
}

/**
 * @param {import('./api.js').Reading} reading
 * @param {import('./api.js').Process[]} processes Those to show, in order.
 */
export function layOut({ events, short_names: names, page }, processes) {
  const places = new Map(processes.map(({ id }, place) => [id, place]));
  const groups = page.tracks.map((track) => {
    const { order, title } = placeOf(track);
    const place = places.get(track.process) ?? -1;
    return { track, title, place, order: [place, ...order], boxes: /** @type {Box[]} */ ([]) };
  });
  for (const event of events) {
    groups[event.track].boxes.push({
      event,
      titles: names.map((list) => visible(list[event.short ?? -1] ?? 'mark')),
      start: event.start_ns,
      end: event.start_ns + (event.duration_ns ?? 0),
      row: 0,
    });
  }

  const shown = groups.filter(({ place }) => place >= 0);
  const several = shown.some(({ place }) => place !== shown[0].place);
  const layout = noLayout();
  shown.sort((left, right) => left.order.map((rank, index) => rank - right.order[index]).find(Boolean) ?? 0);
  for (const { track, title, place, boxes } of shown) {
    const { pid, rank } = processes[place];
    const row = layout.rowCount;
    const stacked = stack(boxes, row, Math.max(OWN_ROWS, Math.floor(SHARED_ROWS / shown.length)));
    // Short launches lie between the long ones, and short spans inside them.
    const runRow = track.launches ? row : row + stacked;
    const rows = Math.max(1, stacked, track.runs.length ? runRow - row + 1 : 0);

    layout.runs.push(...track.runs.map(([start, end, count]) => ({ start, end, count, firstRow: row, row: runRow })));
    layout.tracks.push({
      title: several ? `${rank === null ? pid : `rank ${rank}`} ${title}` : title,
      row, rows, cut: track.cut_ns, saved: track.saved_ns,
    });
    layout.rowCount += rows;
  }
  layout.boxes = shown.flatMap(({ boxes }) => boxes).sort((left, right) => left.start - right.start);
  return layout;
}
