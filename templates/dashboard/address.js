"use strict";
// The view, its filters and every choice live in the address, so that any of them can be linked to and undone.

/** What the address asks for and the page cannot show, by address. */
const notices = { address: "", texts: /** @type {Set<string>} */ (new Set()) };

/** @param {string} name */
function settings(name) {
  return new URLSearchParams(location.hash.slice(1)).getAll(name).filter(Boolean);
}

/** @param {string} name */
function setting(name) {
  return settings(name)[0] ?? "";
}

/**
 * @param {Changes} changes
 * @param {string} [base]
 */
function addressWith(changes, base = location.hash.slice(1)) {
  const all = new URLSearchParams(base);
  for (const [name, values] of Object.entries(changes)) {
    all.delete(name);
    for (const value of [values].flat().filter(Boolean)) all.append(name, value);
  }
  return `#${all}`;
}

/**
 * Another view, with the filters and the time range kept and this view's own choices dropped.
 * @param {string} view
 * @param {Changes} [choices]
 */
function viewAddress(view, choices = {}) {
  const kept = [...FILTERS.map(({ name }) => name), "days", "from", "to"].map((name) => [name, settings(name)]);
  return addressWith({ view, ...Object.fromEntries(kept), ...choices }, "");
}

/** @param {Changes} changes */
function go(changes) {
  location.hash = addressWith(changes);
}

/** @param {string} text */
function notice(text) {
  if (notices.address === location.hash) notices.texts.add(text);
}

/**
 * A choice among options, and its control. If the address asks for what is not on offer, the page says so.
 * @param {string} name
 * @param {string} label
 * @param {Offer[]} offers
 * @param {{usual?: string, asked?: string, sets?: (value: string) => Changes}} [how] `sets` gives what else to change with it
 */
function choice(name, label, offers, { usual, asked = setting(name), sets = () => ({}) } = {}) {
  const find = (/** @type {string | undefined} */ wanted) => offers.find(([value]) => value === wanted);
  const [value, text] = (asked && find(asked)) || find(usual) || offers[0] || ["", "nothing"];
  if (asked && asked !== value) notice(`${label}: this link asks for “${asked}”, which the site or the filters do not have. Showing ${text}.`);
  const select = html("select", { id: `choose-${name}` }, offers.map(([own, words]) => html("option", { value: own }, words)));
  select.value = value;
  select.addEventListener("change", () => go({ [name]: select.value, ...sets(select.value) }));
  return { value, control: html("label", {}, html("span", {}, label), select) };
}

/**
 * A date or a number that is typed in. It counts when the field is left, so that no half-typed value is a step to undo.
 * @param {string} name
 * @param {string} label
 * @param {"date" | "number"} type
 */
function field(name, label, type) {
  const text = setting(name);
  const value = type === "date" ? Date.parse(`${text}T00:00Z`) : Number(text);
  const isUsable = type === "date" ? Number.isFinite(value) : value > 0 && Number.isFinite(value);
  if (text && !isUsable) notice(`${label}: “${text}” is no ${type === "date" ? "date" : "number above 0"}, and is ignored.`);
  const input = html("input", { id: `choose-${name}`, type, value: isUsable && text, min: type === "number" && 0, step: type === "number" && "any" });
  let isTyping = false;
  const take = () => void (input.isConnected && input.value !== (isUsable ? text : "") && go({ [name]: input.value }));
  input.addEventListener("keydown", (event) => (event.key === "Enter" ? take() : (isTyping = true)));
  input.addEventListener("change", () => isTyping || take());
  input.addEventListener("blur", () => isTyping && take());
  return { value: isUsable ? value : null, control: html("label", {}, html("span", {}, label), input) };
}

/**
 * The first few of a list, and a link to more.
 * @template T
 * @param {string} name
 * @param {T[]} items
 * @param {number} atFirst
 */
function firstOf(name, items, atFirst) {
  const shown = items.slice(0, Number(setting(name)) || atFirst);
  const left = items.length - shown.length;
  const address = addressWith({ [name]: String(shown.length + 4 * atFirst) });
  return { shown, more: left > 0 && html("p", { class: "more" }, html("a", { id: `more-${name}`, href: address }, `Show more (${figure(left)} left)`)) };
}
