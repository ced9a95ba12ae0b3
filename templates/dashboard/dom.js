"use strict";
// Builds elements. Text always becomes a text node, so a name can never be markup.

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 * @returns {T}
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A link if the address is one on the web, and plain text otherwise.
 * @param {string} text
 * @param {string | null | undefined} url
 */
function outsideLink(text, url) {
  return url && /^https?:\/\//.test(url) ? html("a", { href: url, rel: "noopener noreferrer" }, text) : html("span", {}, text);
}

/**
 * @param {string} text
 * @param {(button: HTMLElement) => void} onClick
 */
function button(text, onClick) {
  const element = html("button", { type: "button" }, text);
  element.onclick = (event) => onClick(/** @type {HTMLElement} */ (event.currentTarget));
  return element;
}

/**
 * @param {string} title
 * @param {Child} [note]
 */
function heading(title, note) {
  return html("h2", {}, title, " ", note && html("span", { class: "muted" }, note));
}

/**
 * Makes what an element is about a part of the tab's title.
 * @param {string} subject
 * @param {HTMLElement} element
 */
function namingTab(subject, element) {
  return fill(element, { "data-names-tab": subject }, []);
}

/** @param {string} text */
function emptyNote(text) {
  return html("p", { class: "empty" }, text);
}

/**
 * Each state has a sign and a word, so that none is told by colour alone.
 * @type {Record<string, {sign: string, tone?: string, word?: string}>}
 */
const STATES = {
  failed: { sign: "✕", tone: "bad" },
  missing: { sign: "✕", tone: "bad" },
  partial: { sign: "◐", tone: "bad" },
  below: { sign: "▼", tone: "bad", word: "under threshold" },
  regressed: { sign: "▼", tone: "bad" },
  suspect: { sign: "?", tone: "warn" },
  lost: { sign: "?", tone: "warn", word: "lost a metric" },
  overdue: { sign: "○", tone: "warn", word: "did not run" },
  incomparable: { sign: "≠" },
  improved: { sign: "▲", tone: "good" },
  ok: { sign: "✓", tone: "good" },
  passed: { sign: "✓", tone: "good" },
  new: { sign: "+" },
  unjudged: { sign: "·", word: "not judged" },
  withdrawn: { sign: "–" },
  retired: { sign: "–" },
};

/** @param {string} state */
function stateWord(state) {
  return STATES[state]?.word ?? state;
}

/**
 * @param {string} state
 * @param {string} [text]
 */
function stateTag(state, text = stateWord(state)) {
  const { sign, tone } = STATES[state];
  return html("span", { class: `tag ${tone ?? ""}`, "data-state": state }, html("span", { "aria-hidden": "true" }, `${sign} `), text);
}

/**
 * @param {string} address
 * @param {...(Child | Child[])} children
 */
function link(address, ...children) {
  return html("a", { href: address }, ...children);
}

/** @param {...(Child | Child[])} children */
function quiet(...children) {
  return html("span", { class: "muted" }, ...children);
}

/** @param {...(Child | Child[])} children */
function controls(...children) {
  return html("div", { class: "controls" }, ...children);
}

/** @param {number} hue */
function seriesColour(hue) {
  return { class: "series", style: `--hue:${Number(hue)}` };
}

/** @param {string} message */
function errorNote(message) {
  return html("p", { class: "error", role: "alert" }, message, " ", button("Try again", () => location.reload()));
}
