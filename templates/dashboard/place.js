"use strict";
// The reader's place: where the page is scrolled to, and what has the focus. Each step of the history has its own.

/** A pointer that is held for longer, as on a menu that has opened, no longer holds the page still. */
const LONGEST_PRESS_MS = 1500;

/** Settles once the pointer is up, and its click has been delivered. Until then nothing may move from under it. */
let pointerIsUp = Promise.resolve();

/** @param {Element | null} element */
function selectorOf(element) {
  if (element?.id) return `#${CSS.escape(element.id)}`;
  const address = element?.getAttribute("href");
  return address ? `main a[href="${CSS.escape(address)}"]` : null;
}

/** @param {string | null | undefined} selector */
function focusOn(selector) {
  const element = selector && document.querySelector(selector);
  if (element instanceof HTMLElement) element.focus({ preventScroll: true });
}

function savePlace() {
  const focus = selectorOf(document.activeElement);
  const isSaved = history.state?.scroll === scrollY && history.state?.focus === focus;
  if (byId("main").dataset.drawn === location.hash && !isSaved) history.replaceState({ ...history.state, scroll: scrollY, focus }, "");
}

/**
 * Changes the view's content, and then puts the reader where they expect to be.
 * @param {string} subject what the view is about. A new one starts at the top.
 * @param {() => void} change
 */
function keepingPlace(subject, change) {
  const main = byId("main");
  const focused = document.activeElement;
  const wasInView = main.contains(focused);
  const saved = main.dataset.drawn === location.hash ? undefined : history.state;
  const isNewSubject = main.dataset.subject !== subject;
  const revealed = main.querySelector("[data-reveal]")?.getAttribute("data-reveal");
  const oldLinks = new Set(main.querySelectorAll("a"));
  change();
  fill(main, { "data-subject": subject, "data-drawn": location.hash }, []);

  const toReveal = main.querySelector("[data-reveal]");
  const firstNewLink = [...main.querySelectorAll("a")].find((link) => !oldLinks.has(link));
  if (saved?.scroll !== undefined) {
    focusOn(saved.focus);
    scrollTo(0, saved.scroll);
  } else if (isNewSubject) {
    if (focused instanceof HTMLAnchorElement && wasInView) focusOn("#main");
    scrollTo(0, 0);
  } else if (focused?.id.startsWith("more-") && firstNewLink) {
    firstNewLink.focus({ preventScroll: true });
    firstNewLink.scrollIntoView({ block: "nearest", inline: "nearest" });
  } else if (toReveal && toReveal.getAttribute("data-reveal") !== revealed) {
    toReveal.scrollIntoView({ block: "nearest" });
  }
  // An element that has moved, or has gone, has lost the focus.
  for (const selector of [selectorOf(focused), "#main"]) {
    if (wasInView && document.activeElement === document.body) focusOn(selector);
  }
  savePlace();
}

function setUpPlace() {
  // The browser would restore the position before the view is there to scroll.
  history.scrollRestoration = "manual";
  for (const kind of ["scrollend", "click", "change"]) addEventListener(kind, savePlace, { capture: true });
  let release = () => {};
  addEventListener("pointerdown", () => {
    pointerIsUp = new Promise((resume) => {
      release = resume;
      setTimeout(resume, LONGEST_PRESS_MS);
    });
  }, { capture: true });
  for (const kind of ["pointerup", "pointercancel"]) addEventListener(kind, () => setTimeout(release), { capture: true });
  // A menu keeps the pointer's release to itself.
  addEventListener("change", (event) => void (event.target instanceof HTMLSelectElement && release()));
}
