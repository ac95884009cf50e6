// The timeline's geometry: where each bar starts and ends, and in which lane of its zone it lies.
import { MINUTE } from "../lib/time.js";

/** @import { Bar } from "../types.js" */

/** @typedef {{bar: Bar, from: number, to: number, run?: [number, number], lane: number}} Placed In milliseconds. */

/** How long a task with no end is drawn. */
const NOMINAL = 30 * MINUTE;

/**
 * Puts bars that would cover each other into lanes, one below the other.
 * @param {Bar[]} bars
 * @param {{start: number, end: number, least: number, now: number}} view `least` is the shortest bar that can be seen.
 */
export function inLanes(bars, { start, end, least, now }) {
  const placed = bars.map((bar) => {
    const due = Date.parse(bar.start);
    const underWay =
      bar.status === "assigned" ||
      bar.status === "in_progress" ||
      (bar.status === "pending" && bar.task_type === "emergency" && due < now);
    const stopped = bar.actual_end ? Date.parse(bar.actual_end) : underWay ? now : undefined;
    const began = bar.actual_start ? Date.parse(bar.actual_start) : undefined;
    // An emergency has a second icon.
    const shortest = bar.task_type === "emergency" ? 1.8 * least : least;
    const from = Math.min(Math.max(start, Math.min(due, began ?? due)), end - shortest);
    const last = Math.max(bar.end ? Date.parse(bar.end) : (stopped ?? due + NOMINAL), stopped ?? due, from + shortest);
    const run = began === undefined ? undefined : [began, stopped ?? began];
    return /** @type {Placed} */ ({ bar, from, to: Math.min(end, last), run, lane: 0 });
  });
  placed.sort((a, b) => a.from - b.from);
  /** @type {number[]} */
  const ends = [];
  for (const each of placed) {
    const free = ends.findIndex((last) => last <= each.from);
    each.lane = free < 0 ? ends.length : free;
    ends[each.lane] = each.to;
  }
  return { placed, lanes: Math.max(1, ends.length) };
}
