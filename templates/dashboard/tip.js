"use strict";
// A chart's tip. Hovering shows the nearest dot's. A click, a tap or an arrow key pins it, so that its text can be
// selected and its links followed.

/** @type {{holder: HTMLElement, close: () => void} | null} */
let openTip = null;

/**
 * Beside the dot, and within the window.
 * @param {HTMLElement} tip
 * @param {HTMLElement} holder
 * @param {XY} place
 */
function placeTip(tip, holder, [x, y]) {
  const box = holder.getBoundingClientRect();
  const top = box.top + y + 14 + tip.offsetHeight <= innerHeight ? y + 14 : y - 14 - tip.offsetHeight;
  tip.style.left = `${Math.max(0, Math.min(x - tip.offsetWidth / 2, box.width - tip.offsetWidth))}px`;
  tip.style.top = `${Math.max(top, 4 - box.top)}px`;
}

/**
 * @param {HTMLElement} holder
 * @param {Chart} spec
 * @param {{picture: SVGElement, places: XY[]}} drawn
 */
function attachTip(holder, spec, { picture, places }) {
  const tip = html("div", { class: "tip", role: "status", hidden: "" });
  const cursor = svg("circle", { class: "cursor", r: 0 });
  const stops = spec.dots.map((dot, index) => ({ dot, place: places[index] })).filter(({ dot }) => dot.tip).sort((a, b) => a.dot.x - b.dot.x);
  let current = -1;
  let isPinned = false;
  /** @type {(index: number, pin: boolean) => Promise<void>} */
  const show = async (index, pin) => {
    const isSame = index === current;
    current = index;
    isPinned = pin && index >= 0;
    tip.hidden = index < 0;
    tip.classList.toggle("pinned", isPinned);
    const { dot, place } = stops[index] ?? { place: [0, 0] };
    fill(cursor, { cx: place[0], cy: place[1], r: index < 0 ? 0 : 7 }, []);
    if (index < 0 || isSame) return;
    if (openTip?.holder !== holder) openTip?.close();
    openTip = { holder, close: () => void show(-1, false) };
    const write = (/** @type {Child[]} */ rows) => {
      tip.replaceChildren(...rows.flatMap((row) => (row ? html("div", {}, row) : [])));
      placeTip(tip, holder, place);
    };
    write(dot.tip?.() ?? []);
    // A pointer that only passes by loads nothing.
    if (!pin) await new Promise((resume) => setTimeout(resume, 60));
    const more = current === index && (await dot.more?.().catch((error) => [quiet(error.message)]));
    if (more && current === index) write([...(dot.tip?.() ?? []), ...more]);
  };
  const nearest = (/** @type {MouseEvent} */ event) => {
    const box = picture.getBoundingClientRect();
    const distances = stops.map(({ place: [x, y] }) => Math.hypot(x - event.clientX + box.left, (y - event.clientY + box.top) / 2));
    return distances.indexOf(distances.reduce((a, b) => Math.min(a, b), 40));
  };
  picture.addEventListener("mousemove", (event) => void (isPinned || show(nearest(event), false)));
  picture.addEventListener("mouseleave", () => void (isPinned || show(-1, false)));
  picture.addEventListener("click", (event) => void show(nearest(event), true));
  picture.addEventListener("keydown", (event) => {
    const last = stops.length - 1;
    const target = new Map([["ArrowLeft", current < 0 ? last : current - 1], ["ArrowRight", current + 1], ["Home", 0], ["End", last]]).get(event.key);
    if (target === undefined) return;
    event.preventDefault();
    void show(Math.min(last, Math.max(0, target)), true);
  });
  picture.append(cursor);
  holder.replaceChildren(picture, tip);
}

addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !openTip) return;
  // The focus may be on one of the tip's links, which is about to be hidden.
  if (openTip.holder.contains(document.activeElement)) openTip.holder.querySelector("svg")?.focus({ preventScroll: true });
  openTip.close();
});
for (const kind of ["pointerdown", "focusin"]) {
  addEventListener(kind, (event) => {
    // A press on the tip's text gives the focus to `main`.
    const isElsewhere = openTip && !event.composedPath().includes(openTip.holder) && !(kind === "focusin" && event.target === byId("main"));
    if (isElsewhere) openTip?.close();
  });
}
