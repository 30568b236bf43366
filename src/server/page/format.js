// Figures and times as people read them. Times are UTC, as in queries.

const GROUPED = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
/** @type {[string, number][]} */
const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
  ["s", 1000],
];

/** @param {number | null} number */
export const count = (number) => (number === null ? "" : GROUPED.format(number));

/** @param {number} number */
export const compact = (number) => COMPACT.format(number);

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * Rounds down, so that only everything is 100%.
 * @param {number} share
 */
export const percent = (share) => `${Math.floor(share * 100)}%`;

/** @param {number} ns */
export function duration(ns) {
  if (ns >= 1e9) return `${(ns / 1e9).toFixed(2)} s`;
  return ns >= 1e6 ? `${(ns / 1e6).toFixed(1)} ms` : `${Math.round(ns / 1e3)} µs`;
}

/**
 * Writes a length of time in its two largest units.
 * @param {number} ms
 */
export function length(ms) {
  const parts = UNITS.map(([unit, size], index) => {
    const amount = Math.floor((ms % (UNITS[index - 1]?.[1] ?? Infinity)) / size);
    return amount ? `${amount}${unit}` : "";
  });
  const first = parts.findIndex(Boolean);
  return first < 0 ? `${ms}ms` : `${parts[first]} ${parts[first + 1] ?? ""}`.trim();
}

/**
 * Writes a length of time exactly and in one unit, as a query's `start` takes it.
 * @param {number} ms
 */
export function ago(ms) {
  const [unit, size] = UNITS.find(([, size]) => ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}

/** @param {number} amount */
export function bytes(amount) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, amount)) / 10));
  return power ? `${Number((amount / 1024 ** power).toFixed(1))} ${"KMGT"[power - 1]}iB` : `${amount} B`;
}

/**
 * Writes a time such as `2027-01-02 11:14:08.405`. What is no time stays as it is.
 * @param {string | number} ms
 */
export function moment(ms) {
  const date = new Date(ms === "" ? NaN : Number(ms));
  return Number.isNaN(date.getTime()) ? String(ms) : date.toISOString().replace("T", " ").slice(0, -1);
}

/** @param {number} ms */
export const second = (ms) => moment(ms).slice(0, -".000".length);

/** @param {number} ms */
export const clock = (ms) => second(ms).slice(-"00:00:00".length);

/**
 * Spells out the characters that would hide themselves or reorder their neighbours.
 * @param {string} text
 */
export const visible = (text) =>
  text.replace(
    /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
