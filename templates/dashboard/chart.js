"use strict";
// The one chart: lines, bands, dots and rules on two axes, with a tip that follows the pointer or the arrow keys.

/**
 * @typedef {[number, number]} XY
 * @typedef {{kind: "time" | "linear" | "log", title?: string, fromZero?: boolean, covers?: number[]}} Axis
 * @typedef {{points: XY[], hue?: number, style?: string, dash?: string}} Line
 * @typedef {{points: [number, number, number][], hue: number}} Band x, low and high
 * @typedef {{x: number, y: number | null, shape: string, hue?: number, tone?: string, tip: () => Child[]}} Dot
 *   With no y, it sits on the axis.
 * @typedef {{label: string, height: number, x: Axis, y: Axis, lines: Line[], dots: Dot[], bands?: Band[]}} Chart
 * @typedef {{ticks: number[], place: (value: number) => number}} Scale
 */

/** @type {Record<string, string>} */
const SHAPES = {
  dot: "M-2.2 0a2.2 2.2 0 1 0 4.4 0a2.2 2.2 0 1 0-4.4 0",
  circle: "M-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0",
  square: "M-3.3-3.3h6.6v6.6h-6.6z",
  diamond: "M0-4.8 4.8 0 0 4.8-4.8 0z",
  down: "M-5-4h10L0 5z",
  up: "M-5 4h10L0-5z",
  plus: "M-1.4-4.5h2.8v3.1h3.1v2.8H1.4v3.1h-2.8V1.4h-3.1v-2.8h3.1z",
  cross: "M-4.5-3-3-4.5 0-1.5 3-4.5 4.5-3 1.5 0 4.5 3 3 4.5 0 1.5-3 4.5-4.5 3-1.5 0z",
  flag: "M-.7 6V-6H7L4.6-3 7 0H.7v6z",
  tick: "M-.8-4h1.6v8H-.8z",
};

/**
 * @param {{shape: string, hue?: number, tone?: string}} mark
 * @param {string} [transform]
 */
function markShape({ shape, hue, tone }, transform) {
  const colour = tone || hue === undefined ? { class: tone ?? "muted" } : seriesColour(hue);
  const path = svg("path", { d: SHAPES[shape.replace("hollow-", "")], class: shape.startsWith("hollow-") ? "dot hollow" : "dot" });
  return svg("g", { ...colour, transform }, path);
}

/** @param {({label: string, shape?: string, hue?: number, tone?: string, line?: string})[]} entries */
function legend(entries) {
  const items = entries.map(({ label, shape, hue, tone, line }) => {
    const sample = line === "band" ? svg("rect", { class: "band", x: -9, y: -5, width: 18, height: 10 }) : svg("path", { d: "M-7 0H7", class: `line ${line}` });
    const icon = svg("svg", { width: 18, height: 12, viewBox: "-9 -6 18 12", "aria-hidden": "true" }, shape ? markShape({ shape, hue, tone }) : sample);
    return html("span", {}, icon, label);
  });
  return html("p", { class: "legend" }, items);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
function multiplesBetween(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.max(0, Math.floor(high / step) - first + 1) }, (_, index) => (first + index) * step);
}

/**
 * @param {Axis} axis
 * @param {number[]} values
 * @param {XY} pixels
 * @param {number} mostTicks
 * @returns {Scale}
 */
function makeScale(axis, values, [from, to], mostTicks) {
  const warp = axis.kind === "log" ? Math.log2 : (/** @type {number} */ value) => value;
  const all = [...values, ...(axis.covers ?? []), ...(axis.fromZero ? [0] : [])].map(warp);
  let low = all.reduce((a, b) => Math.min(a, b), all[0] ?? 0);
  let high = all.reduce((a, b) => Math.max(a, b), all[0] ?? 1);
  const margin = (high - low) * (axis.kind === "linear" ? 0.07 : 0.025) || (axis.kind === "time" ? DAY_MS : Math.abs(high) * 0.05 || 1);
  [low, high] = [axis.fromZero ? low : low - margin, high + margin];
  const rough = (high - low) / mostTicks;
  const power = 10 ** Math.floor(Math.log10(rough));
  const steps = {
    time: [1, 2, 7, 14, 28, 56, 91, 182, 364, 3640].map((days) => days * DAY_MS),
    linear: [1, 2, 5, 10].map((factor) => factor * power),
    log: [1, 2, 4, 32],
  }[axis.kind];
  const step = steps.find((step) => step >= rough) ?? rough;
  const coarse = multiplesBetween(low, high, step);
  // Fewer than three values give no sense of scale.
  const ticks = axis.kind === "linear" && coarse.length < 3 ? multiplesBetween(low, high, step / 2) : coarse;
  return {
    ticks: axis.kind === "log" ? ticks.map((exponent) => 2 ** exponent) : ticks,
    place: (value) => Math.round((from + ((warp(value) - low) / (high - low)) * (to - from)) * 10) / 10,
  };
}

/**
 * @param {Chart} spec
 * @param {number} width
 * @returns {{picture: SVGElement, places: XY[]}} and where each dot lies
 */
function drawChart(spec, width) {
  const bands = spec.bands ?? [];
  const xs = [...spec.dots.map((dot) => dot.x), ...spec.lines.flatMap((line) => line.points.map(([x]) => x))];
  const ys = [
    ...spec.dots.flatMap((dot) => dot.y ?? []),
    ...spec.lines.flatMap((line) => line.points.map(([, y]) => y)),
    ...bands.flatMap((band) => band.points.flatMap(([, low, high]) => [low, high])),
  ];
  const [top, bottom] = [spec.y.title ? 26 : 8, spec.height - (spec.x.title ? 42 : 24)];
  const y = makeScale(spec.y, ys, [bottom - (spec.x.kind === "time" ? 12 : 0), top], spec.height / 42);
  const left = 12 + 6.5 * Math.max(2, ...y.ticks.map((tick) => figure(tick).length));
  const x = makeScale(spec.x, xs, [left, width - 10], width / (spec.x.kind === "time" ? 75 : 48));
  const path = (/** @type {XY[]} */ points) => points.map(([a, b], index) => `${index ? "L" : "M"}${x.place(a)} ${y.place(b)}`).join("");
  const spansYears = x.ticks.length > 1 && x.ticks[x.ticks.length - 1] - x.ticks[0] > 330 * DAY_MS;
  const xLabel = (/** @type {number} */ tick) => (spec.x.kind === "time" ? dateLabel(tick, spansYears) : figure(tick));
  const places = spec.dots.map((dot) => /** @type {XY} */ ([x.place(dot.x), dot.y === null ? bottom - 4 : y.place(dot.y)]));
  const picture = svg(
    "svg",
    { height: spec.height, tabindex: 0, role: "img", "aria-label": `${spec.label}. Use the arrow keys to read its points.` },
    y.ticks.flatMap((tick) => [
      svg("path", { class: "grid", d: `M${left} ${y.place(tick)}H${width - 10}` }),
      svg("text", { x: left - 8, y: y.place(tick) + 4, "text-anchor": "end" }, figure(tick)),
    ]),
    x.ticks.map((tick) => svg("text", { x: x.place(tick), y: bottom + 16, "text-anchor": "middle" }, xLabel(tick))),
    spec.y.title && svg("text", { x: 0, y: 11 }, spec.y.title),
    spec.x.title && svg("text", { x: (left + width) / 2, y: spec.height - 4, "text-anchor": "middle" }, spec.x.title),
    bands.filter(({ points }) => points.length > 1).map(({ points, hue }) => {
      const edge = (/** @type {number} */ side) => points.map((point) => /** @type {XY} */ ([point[0], point[side]]));
      return svg("g", seriesColour(hue), svg("path", { class: "band", d: `${path([...edge(1), ...edge(2).reverse()])}z` }));
    }),
    spec.lines.map(({ points, hue, style, dash }) =>
      svg("g", seriesColour(hue ?? 0), svg("path", { class: `line ${style ?? ""}`, d: path(points), "stroke-dasharray": dash })),
    ),
    spec.dots.flatMap((dot, index) => (dot.shape === "flag" ? svg("path", { class: "rule muted", d: `M${places[index][0]} ${top}V${bottom}` }) : [])),
    spec.dots.map((dot, index) => markShape(dot, `translate(${places[index].join(" ")})`)),
  );
  return { picture, places };
}

/**
 * Hovering shows the nearest dot's tip. A click or an arrow key pins it, so that its links can be followed.
 * @param {HTMLElement} holder
 * @param {Chart} spec
 * @param {{picture: SVGElement, places: XY[]}} drawn
 */
function attachTip(holder, spec, { picture, places }) {
  const tip = html("div", { class: "tip", role: "status", hidden: "" });
  const cursor = svg("circle", { class: "cursor", r: 0 });
  let [current, isPinned] = [-1, false];
  /** @type {(index: number, pin: boolean) => void} */
  const show = (index, pin) => {
    [current, isPinned] = [index, pin && index >= 0];
    tip.hidden = index < 0;
    tip.classList.toggle("pinned", isPinned);
    const [x, y] = places[index] ?? [0, 0];
    fill(cursor, { cx: x, cy: y, r: index < 0 ? 0 : 7 }, []);
    if (index < 0) return;
    tip.replaceChildren(...spec.dots[index].tip().flatMap((row) => (row ? html("div", {}, row) : [])));
    tip.style.left = `${Math.max(0, Math.min(x - tip.offsetWidth / 2, holder.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${y + 14}px`;
  };
  const nearest = (/** @type {MouseEvent} */ event) => {
    const box = picture.getBoundingClientRect();
    const distances = places.map(([x, y]) => Math.hypot(x - event.clientX + box.left, (y - event.clientY + box.top) / 2));
    return distances.indexOf(distances.reduce((a, b) => Math.min(a, b), 40));
  };
  picture.addEventListener("mousemove", (event) => void (isPinned || show(nearest(event), false)));
  picture.addEventListener("mouseleave", () => void (isPinned || show(-1, false)));
  picture.addEventListener("click", (event) => show(nearest(event), true));
  picture.addEventListener("keydown", (event) => {
    const last = places.length - 1;
    const target = new Map([["ArrowLeft", current < 0 ? last : current - 1], ["ArrowRight", current + 1], ["Home", 0], ["End", last]]).get(event.key);
    if (target !== undefined) event.preventDefault();
    if (target !== undefined || event.key === "Escape") show(target === undefined ? -1 : Math.max(0, Math.min(last, target)), true);
  });
  holder.onpointerdown = (event) => void (tip.contains(/** @type {Node} */ (event.target)) && event.preventDefault());
  picture.addEventListener("blur", (event) => void (tip.contains(/** @type {Node | null} */ (event.relatedTarget)) || show(-1, false)));
  picture.append(cursor);
  holder.replaceChildren(picture, tip);
}

/**
 * A chart that is drawn for the width that it gets, and again when that changes.
 * @param {Chart} spec
 */
function chart(spec) {
  const holder = html("div", { class: "chart", style: `height:${spec.height}px` });
  let drawnWidth = 0;
  new ResizeObserver(() => {
    if (holder.clientWidth === 0 || holder.clientWidth === drawnWidth) return;
    drawnWidth = holder.clientWidth;
    attachTip(holder, spec, drawChart(spec, drawnWidth));
  }).observe(holder);
  return holder;
}

/**
 * @param {number[]} values
 * @param {number} hue
 */
function sparkline(values, hue) {
  // A range of at least 12% keeps ordinary noise looking flat.
  const middle = (Math.min(...values) + Math.max(...values)) / 2;
  const covers = [middle * 0.94, middle * 1.06];
  const y = makeScale({ kind: "linear", covers }, values, [24, 2], 2);
  const points = values.map((value, index) => `${104 - (values.length - 1 - index) * (100 / Math.max(values.length - 1, 8))} ${y.place(value)}`);
  const label = `${plural(values.length, "result")}, from ${figure(values[0])} to ${figure(values[values.length - 1])}`;
  const marks = [svg("path", { class: "line", d: `M${points.join("L")}` }), markShape({ shape: "dot", hue }, `translate(${points[points.length - 1]})`)];
  return svg("svg", { class: "sparkline", width: 108, height: 26, role: "img", "aria-label": label }, svg("g", seriesColour(hue), marks));
}
