"use strict";
// Brings the page into line with a new drawing of it, and keeps each element that is in both. So the focus, a table's own
// scrolling and a half-typed value all last. A handler must therefore use `event.currentTarget`, and not its own element.

/** The handlers that an element hands on to the one that is kept in its place. */
const HANDLERS = /** @type {const} */ (["onclick", "onchange", "onkeydown", "onblur"]);

/**
 * For an element that draws its own content: how it takes over the one that is kept.
 * @type {WeakMap<Node, (kept: HTMLElement) => void>}
 */
const takeOvers = new WeakMap();

/**
 * Nodes with the same key are the same thing, in their order.
 * @param {Node} node
 */
function patchKey(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.id || node.getAttribute("data-key") || node.getAttribute("class")}`;
}

/**
 * @param {Element} kept
 * @param {Element} drawn
 */
function patchAttributes(kept, drawn) {
  for (const name of kept.getAttributeNames()) {
    if (!drawn.hasAttribute(name)) kept.removeAttribute(name);
  }
  for (const { name, value } of drawn.attributes) {
    if (kept.getAttribute(name) !== value) kept.setAttribute(name, value);
  }
}

/**
 * @param {Node} kept
 * @param {Node} drawn
 */
function patch(kept, drawn) {
  if (!(kept instanceof Element && drawn instanceof Element)) {
    if (kept.nodeValue !== drawn.nodeValue) kept.nodeValue = drawn.nodeValue;
    return;
  }
  if (kept instanceof HTMLInputElement && drawn instanceof HTMLInputElement) {
    const isBeingTyped = kept === document.activeElement && kept.defaultValue === drawn.defaultValue;
    if (!isBeingTyped) kept.value = drawn.value;
    kept.checked = drawn.checked;
  }
  patchAttributes(kept, drawn);
  for (const name of HANDLERS) Reflect.set(kept, name, Reflect.get(drawn, name));
  const takeOver = takeOvers.get(drawn);
  if (takeOver) return takeOver(/** @type {HTMLElement} */ (kept));
  const chosen = drawn instanceof HTMLSelectElement ? drawn.value : "";
  patchChildren(kept, [...drawn.childNodes]);
  if (kept instanceof HTMLSelectElement) kept.value = chosen;
}

/**
 * @param {Element} parent
 * @param {Node[]} drawn
 */
function patchChildren(parent, drawn) {
  const spare = groupBy([...parent.childNodes], patchKey);
  const children = [];
  for (const node of drawn) {
    const kept = spare.get(patchKey(node))?.shift();
    if (kept) patch(kept, node);
    children.push(kept ?? node);
  }
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}
