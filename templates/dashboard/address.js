"use strict";
// The view, its filters and every choice live in the address, so that any of them can be linked to and undone.

/** The drawing that is being made: its address, what that asks for and the page cannot show, and what has yet to load. */
let drawing = { address: "", notices: /** @type {Set<string>} */ (new Set()), isWaiting: false };
/** The field that has had a key pressed in it since it last counted. */
let typedInto = /** @type {EventTarget | null} */ (null);

function beginDrawing() {
  drawing = { address: location.hash, notices: new Set(), isWaiting: false };
  return drawing;
}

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

/** The keys that hold in every view. */
function lastingKeys() {
  return [...FILTERS.map(({ name }) => name), "days", "from", "to"];
}

/**
 * Another view, with the filters and the time range kept and this view's own choices dropped.
 * @param {string} view
 * @param {Changes} [choices]
 */
function viewAddress(view, choices = {}) {
  const kept = lastingKeys().map((name) => [name, settings(name)]);
  return addressWith({ view, ...Object.fromEntries(kept), ...choices }, "");
}

/**
 * Goes to an address that the page itself has made.
 * @param {string} address
 */
function goTo(address) {
  if (address === location.hash) return;
  savePlace();
  location.hash = address;
  history.replaceState({ isOwn: true }, "");
}

/** @param {Changes} changes */
function go(changes) {
  goTo(addressWith(changes));
}

/**
 * A link's address, with what the reader has changed since it was drawn, such as a field that the click has just left.
 * @param {string} address
 */
function broughtUpToDate(address) {
  const drawn = new URLSearchParams(byId("main").dataset.drawn?.slice(1));
  const linked = new URLSearchParams(address.slice(1));
  const present = new URLSearchParams(location.hash.slice(1));
  if (present.get("view") !== drawn.get("view")) return address;
  const names = linked.get("view") === drawn.get("view") ? [...drawn.keys(), ...present.keys()] : lastingKeys();
  const isAsDrawn = (/** @type {URLSearchParams} */ own, /** @type {string} */ name) => String(own.getAll(name)) === String(drawn.getAll(name));
  const changed = names.filter((name) => isAsDrawn(linked, name) && !isAsDrawn(present, name));
  return addressWith(Object.fromEntries(changed.map((name) => [name, present.getAll(name)])), address.slice(1));
}

/** @param {MouseEvent} event */
function followLink(event) {
  const address = event.target instanceof Element && event.target.closest(":is(main, nav) a[href^='#']")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  goTo(broughtUpToDate(address));
}

/** @param {string} text */
function notice(text) {
  if (drawing.address === location.hash) drawing.notices.add(text);
}

/**
 * Says that a link asks for what is not there. The reader's own steps on the page fall back quietly.
 * @param {string} text
 */
function brokenLinkNotice(text) {
  if (!history.state?.isOwn) notice(text);
}

/**
 * A choice among options, and its control. What is not on offer gives way to the usual one.
 * @param {string} name
 * @param {string} label
 * @param {Offer[]} offers
 * @param {{usual?: string, asked?: string, sets?: (value: string) => Changes}} [how] `sets` gives what else to change with it
 */
function choice(name, label, offers, { usual, asked = setting(name), sets = () => ({}) } = {}) {
  const find = (/** @type {string | undefined} */ wanted) => offers.find(([value]) => value === wanted);
  const [value, text] = (asked && find(asked)) || find(usual) || offers[0] || ["", "nothing"];
  if (asked && asked !== value) brokenLinkNotice(`${label}: this link asks for “${asked}”, which the site or the filters do not have. Showing ${text}.`);
  const select = html("select", { id: `choose-${name}` }, offers.map(([own, words]) => html("option", { value: own }, words)));
  select.value = value;
  select.onchange = (event) => {
    const chosen = /** @type {HTMLSelectElement} */ (event.currentTarget).value;
    go({ [name]: chosen, ...sets(chosen) });
  };
  return { value, control: html("label", { "data-key": name }, html("span", {}, label), select) };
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
  const take = (/** @type {Event} */ event) => {
    const own = /** @type {HTMLInputElement} */ (event.currentTarget);
    typedInto = null;
    if (own.isConnected && own.value !== own.defaultValue) go({ [name]: own.value });
  };
  input.onkeydown = (event) => void (event.key === "Enter" ? take(event) : (typedInto = event.currentTarget));
  input.onchange = (event) => void (typedInto === event.currentTarget || take(event));
  input.onblur = (event) => void (typedInto === event.currentTarget && take(event));
  return { value: isUsable ? value : null, control: html("label", { "data-key": name }, html("span", {}, label), input) };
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
  return { shown, more: left > 0 && html("p", { class: "more", "data-key": name }, html("a", { id: `more-${name}`, href: address }, `Show more (${figure(left)} left)`)) };
}
