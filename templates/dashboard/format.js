"use strict";
// Numbers, dates and lists as the page shows them.

const DAY_MS = 86400000;
const COLLATOR = new Intl.Collator("en", { numeric: true });

/** @param {number | null | undefined} value */
function figure(value) {
  if (value === null || value === undefined) return "";
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en-US", digits);
}

/**
 * @param {number} value
 * @param {string | null | undefined} unit
 */
function amount(value, unit) {
  return `${figure(value)} ${unit ?? ""}`.trim();
}

/** @param {number} share */
function signedPercent(share) {
  return `${share <= -0.0005 ? "−" : "+"}${Math.abs(share * 100).toFixed(1)}%`;
}

/**
 * @param {number} time
 * @param {boolean} [withYear]
 */
function dateLabel(time, withYear = false) {
  const year = withYear ? "numeric" : undefined;
  return new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short", year, timeZone: "UTC" });
}

/** @param {number} time */
function timeLabel(time) {
  return new Date(time).toISOString().slice(0, 16).replace("T", " ");
}

/** @param {number | null | undefined} time */
function ageLabel(time) {
  if (!time) return "never";
  const hours = Math.floor((Date.now() - time) / 3600000);
  return hours < 1 ? "just now" : `${hours < 48 ? plural(hours, "hour") : plural(Math.floor(hours / 24), "day")} ago`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
function plural(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text */
function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {Metric} metric */
function metricTitle({ label, unit }) {
  return capitalized(unit ? `${label} (${unit})` : label);
}

/** @param {string | null | undefined} commit */
function shortCommit(commit) {
  return (commit ?? "").slice(0, 9);
}

/**
 * @param {string} a
 * @param {string} b
 */
function naturalOrder(a, b) {
  return COLLATOR.compare(a, b);
}

/** @param {string[]} texts */
function distinctSorted(texts) {
  return [...new Set(texts)].filter(Boolean).sort(naturalOrder);
}

/**
 * @template T, K
 * @param {T[]} items
 * @param {(item: T) => K} keyOf
 * @returns {Map<K, T[]>}
 */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} scoreOf
 * @returns {T | undefined} the first with the greatest score
 */
function best(items, scoreOf) {
  let [found, greatest] = [items[0], -Infinity];
  for (const item of items) {
    const score = scoreOf(item);
    if (score > greatest) [found, greatest] = [item, score];
  }
  return found;
}
