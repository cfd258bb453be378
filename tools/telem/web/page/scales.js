// Vertical axes: where their ticks fall, and how high a value stands.

import { roundStep } from './units.js';

/** @typedef {{ticks: number[], place: (value: number) => number}} Scale `place` runs from 0 to 1. */

const WIDE_RATIO = 30;

/**
 * Holds 0 and `values`.
 * @param {number[]} values
 * @param {boolean} binary Ticks are round in powers of 1024.
 * @returns {Scale}
 */
export function linear(values, binary = false) {
  const known = values.filter(Number.isFinite);
  const least = Math.min(0, ...known);
  const most = Math.max(0, ...known);
  const rough = Math.max(most / 4 - least / 4 || 1, 1e-300);
  const base = binary && rough > 1024 ? 1024 ** Math.floor(Math.log2(rough) / 10) : 1;
  const step = base * roundStep(rough / base);
  const first = Math.floor(least / step);
  const count = Math.max(1, Math.ceil(most / step) - first);
  return {
    ticks: Array.from({ length: count + 1 }, (_, index) => (first + index) * step).filter(Number.isFinite),
    place: (value) => (value / step - first) / count,
  };
}

/**
 * Logarithmic where a slow tail would otherwise flatten the median against the axis.
 * @param {number[]} durations
 * @returns {Scale}
 */
export function forDurations(durations) {
  const known = durations.filter(Number.isFinite).map((ns) => Math.max(1, ns));
  const least = Math.min(...known);
  const most = Math.max(...known);
  if (!(most / least > WIDE_RATIO)) return linear(durations);
  const first = Math.floor(Math.log10(least));
  const powers = Math.ceil(Math.log10(most)) - first;
  const stride = Math.ceil(powers / 5);
  const count = Math.ceil(powers / stride);
  return {
    ticks: Array.from({ length: count + 1 }, (_, index) => 10 ** (first + index * stride)),
    place: (ns) => (Math.log10(Math.max(1, ns)) - first) / (count * stride),
  };
}
