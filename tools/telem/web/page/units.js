// Numbers and names as people read them.

export const UNKNOWN = '–';

/** @typedef {(value: number) => string} Format */

/**
 * Three significant digits, in the largest unit that leaves a whole part.
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  if (!Number.isFinite(value)) return UNKNOWN;
  let index = 0;
  while (Math.abs(value) >= 999.5 && index < units.length - 1) {
    value /= step;
    index++;
  }
  const digits = Math.abs(value) >= 1000 && Math.abs(value) < 1e6 ? value.toFixed(0) : value.toPrecision(3);
  const number = Number(digits);
  return `${Math.abs(number) >= 1e6 ? number.toExponential() : number}${units[index]}`;
}

/** @type {Format} */
export const count = (value) => scaled(value, 1000, ['', ' k', ' M', ' G', ' T', ' P', ' E']);

/** @type {Format} */
export const bytes = (value) =>
  scaled(value, 1024, [' B', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB', ' EiB']);

/** @type {Format} */
export function duration(ns) {
  if (Math.abs(ns) >= 7200e9) return scaled(ns / 3600e9, 1, [' h']);
  if (Math.abs(ns) >= 600e9) return scaled(ns / 60e9, 1, [' min']);
  return scaled(ns, 1000, [' ns', ' µs', ' ms', ' s']);
}

/** @type {Format} */
export const percent = (share) => (Number.isFinite(share) ? `${(100 * share).toFixed(1)} %` : UNKNOWN);

/** @type {(value: number) => string} */
export const exact = (value) => value.toLocaleString('en-US');

/** @type {(amount: number, noun: string, nouns?: string) => string} */
export const plural = (amount, noun, nouns = `${noun}s`) => `${exact(amount)} ${amount === 1 ? noun : nouns}`;

/** @type {(text: string) => string} A figure as the server spells it, in the page's wider alphabet. */
export const figure = (text) => (text === '-' ? UNKNOWN : text.replace(/(?<=\d) us\b/g, ' µs'));

/** @type {(unixMs: number) => string} */
export const clock = (unixMs) => new Date(unixMs).toTimeString().slice(0, 8);

/** @type {(unixMs: number) => string} */
export const fineClock = (unixMs) => `${clock(unixMs)}.${String(new Date(unixMs).getMilliseconds()).padStart(3, '0')}`;

/** @type {(unit: string | null) => Format} */
export function inUnit(unit) {
  if (unit === 'bytes') return bytes;
  if (unit === 'ns') return duration;
  return (value) => (unit && Number.isFinite(value) ? `${count(value)} ${visible(unit)}` : count(value));
}

/** @type {(format: Format) => Format} */
export const perSecond = (format) => (value) => (Number.isFinite(value) ? `${format(value)}/s` : UNKNOWN);

/**
 * Spells out the characters that would hide, or that would reorder the text around them.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
  });
}

/**
 * The smallest of 1, 2, 5, 10, 20 … that is at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
