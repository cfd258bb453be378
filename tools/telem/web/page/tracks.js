// Arranges the timeline's events in rows, so that none covers another. Touches no element.

import { titleOf } from './model.js';
import { visible } from './units.js';

/** @typedef {import('./api.js').TimelineEvent} TimelineEvent */
/** @typedef {{event: TimelineEvent, title: string, start: number, end: number, row: number}} Box */
/** @typedef {{title: string, row: number}} Track */
/** @typedef {{tracks: Track[], boxes: Box[], rowCount: number}} Layout */

// Past this, events of one track share its last row.
const MOST_ROWS = 12;

/** @type {(event: TimelineEvent) => number} */
const endOf = (event) => event.start_ns + (event.duration_ns ?? 0);

/** @param {TimelineEvent} event */
function placeOf({ type, device, stream, thread, tid }) {
  const owner = thread ? visible(thread) : `thread ${tid}`;
  if (type !== 'launch') return { order: [0, tid, 0], title: owner };
  if ((device ?? stream ?? null) === null) return { order: [0, tid, 1], title: `${owner} kernels` };
  const parts = [device === null ? '' : `device ${device}`, stream === null ? '' : `stream ${stream}`];
  return { order: [1, device ?? -1, stream ?? -1], title: parts.join(' ').trim() };
}

/**
 * @param {TimelineEvent[]} events
 * @param {Map<string, number>} pids By process id, in the order to show them.
 * @returns {Layout}
 */
export function layOut(events, pids) {
  const ranks = new Map([...pids.keys()].map((id, rank) => [id, rank]));
  const several = events.some((event) => event.process !== events[0].process);
  const latest = events.reduce((most, event) => Math.max(most, endOf(event)), -Infinity);
  /** @type {Map<string, {order: number[], title: string, boxes: Box[]}>} */
  const groups = new Map();

  for (const event of events) {
    const place = placeOf(event);
    const key = `${event.process} ${place.order}`;
    const group = groups.get(key) ?? {
      order: [ranks.get(event.process) ?? ranks.size, ...place.order],
      title: several ? `${pids.get(event.process) ?? ''} ${place.title}` : place.title,
      boxes: [],
    };
    const title = visible(titleOf({ name: event.name ?? 'mark', precision: event.precision }));
    const end = event.type === 'open' ? latest : endOf(event);
    group.boxes.push({ event, title, start: event.start_ns, end, row: 0 });
    groups.set(key, group);
  }

  const ordered = [...groups.values()].sort((left, right) =>
    left.order.map((rank, index) => rank - right.order[index]).find(Boolean) ?? 0);
  let rowCount = 0;
  const tracks = ordered.map(({ title, boxes }) => {
    const row = rowCount;
    /** @type {number[]} */
    const ends = [];
    for (const box of boxes.sort((left, right) => left.start - right.start || right.end - left.end)) {
      const free = ends.findIndex((end) => end <= box.start);
      const depth = free >= 0 ? free : Math.min(ends.length, MOST_ROWS - 1);
      ends[depth] = Math.max(ends[depth] ?? -Infinity, box.end);
      box.row = row + depth;
    }
    rowCount += ends.length;
    return { title, row };
  });
  return { tracks, rowCount, boxes: ordered.flatMap(({ boxes }) => boxes).sort((a, b) => a.start - b.start) };
}
