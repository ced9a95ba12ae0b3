"use strict";
// The one chart: lines, bands, dots and rules on two axes.

/**
 * @typedef {[number, number]} XY
 * @typedef {{kind: "time" | "linear" | "log", title?: string, fromZero?: boolean, covers?: number[]}} Axis
 * @typedef {{points: XY[], hue?: number, style?: string, dash?: string}} Line
 * @typedef {{points: [number, number, number][], hue: number}} Band x, low and high
 * @typedef {{x: number, y: number | null, shape: string, hue?: number, tone?: string, spread?: number[],
 *   tip?: () => Child[], more?: () => Promise<Child[]>}} Dot With no y, it sits on the axis. `more` is for what must be loaded.
 * @typedef {{label: string, height: number, x: Axis, y: Axis, lines: Line[], dots: Dot[], bands?: Band[], rules?: number[],
 *   onZoom?: (from: number, to: number) => void}} Chart
 * @typedef {{ticks: number[], place: (value: number) => number, valueAt: (pixel: number) => number}} Scale
 */

/** Far enough apart to be told from each other, and from the red of a failure. */
const HUES = [255, 65, 160, 320, 205, 110, 290, 0];

/** @type {Record<string, string>} */
const SHAPES = {
  none: "",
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
    const stroke = line === "band" ? svg("rect", { class: "band", x: -9, y: -5, width: 18, height: 10 }) : svg("path", { d: "M-8 0H8", class: `line ${line}` });
    const sample = svg("g", hue === undefined ? {} : seriesColour(hue), stroke);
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
    valueAt: (pixel) => low + ((pixel - from) / (to - from)) * (high - low),
  };
}

/**
 * @param {Chart} spec
 * @param {number} width
 * @returns {{picture: SVGElement, places: XY[], x: Scale}} and where each dot lies
 */
function drawChart(spec, width) {
  const bands = spec.bands ?? [];
  const xs = [...spec.dots.map((dot) => dot.x), ...spec.lines.flatMap((line) => line.points.map(([x]) => x))];
  const ys = [
    ...spec.dots.flatMap((dot) => [dot.y ?? [], dot.spread ?? []].flat()),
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
  const places = spec.dots.map((dot) => /** @type {XY} */ ([x.place(dot.x), dot.shape === "flag" ? top + 4 : dot.y === null ? bottom - 4 : y.place(dot.y)]));
  const picture = svg(
    "svg",
    { height: spec.height, tabindex: 0, role: "img", "aria-label": `${spec.label}. Use the arrow keys to read its points.` },
    (ys.length ? y.ticks : []).flatMap((tick) => [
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
    (spec.rules ?? []).map((at) => svg("path", { class: "rule muted", d: `M${x.place(at)} ${top}V${bottom}` })),
    spec.dots.flatMap(({ x: at, spread, hue }) =>
      spread ? svg("g", seriesColour(hue ?? 0), svg("path", { class: "line spread", d: path(spread.map((value) => [at, value])) })) : [],
    ),
    spec.dots.flatMap((dot, index) => (dot.shape === "none" ? [] : markShape(dot, `translate(${places[index].join(" ")})`))),
  );
  return { picture, places, x };
}

/**
 * Dragging across a chart zooms in, by mouse or by finger. The drag may end outside it.
 * @param {{picture: SVGElement, x: Scale}} drawn
 * @param {(from: number, to: number) => void} onZoom
 */
function attachZoom({ picture, x }, onZoom) {
  const shade = svg("rect", { class: "shade", y: 0, height: "100%", width: 0 });
  const pixel = (/** @type {PointerEvent} */ event) => {
    const box = picture.getBoundingClientRect();
    return Math.min(box.width, Math.max(0, event.clientX - box.left));
  };
  /** @type {number | null} */
  let start = null;
  const ends = (/** @type {PointerEvent} */ event) => [start ?? pixel(event), pixel(event)].sort((a, b) => a - b);
  const stop = () => {
    start = null;
    fill(shade, { width: 0 }, []);
  };
  picture.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    start = pixel(event);
    picture.setPointerCapture(event.pointerId);
  });
  picture.addEventListener("pointermove", (event) => {
    const [left, right] = ends(event);
    fill(shade, { x: left, width: right - left }, []);
  });
  picture.addEventListener("pointercancel", stop);
  picture.addEventListener("pointerup", (event) => {
    const [left, right] = ends(event);
    stop();
    if (right - left > 12) onZoom(x.valueAt(left), x.valueAt(right));
  });
  picture.classList.add("zooms");
  picture.append(shade);
}

/**
 * What each chart on the page shows, and the width that it was last drawn for.
 * @type {WeakMap<Element, {spec: Chart, width: number}>}
 */
const shownCharts = new WeakMap();

/**
 * @param {HTMLElement} holder
 * @param {Chart} spec
 */
function showChart(holder, spec) {
  const width = holder.clientWidth;
  shownCharts.set(holder, { spec, width });
  if (width === 0) return;
  const hadFocus = holder.contains(document.activeElement);
  const drawn = drawChart(spec, width);
  attachTip(holder, spec, drawn);
  if (spec.onZoom) attachZoom(drawn, spec.onZoom);
  if (hadFocus) drawn.picture.focus({ preventScroll: true });
}

/**
 * A chart that is drawn for the width that it gets, and again when that changes.
 * @param {Chart} spec
 */
function chart(spec) {
  const holder = html("div", { class: "chart", style: `height:${spec.height}px` });
  shownCharts.set(holder, { spec, width: 0 });
  takeOvers.set(holder, (kept) => showChart(kept, spec));
  new ResizeObserver(() => {
    const shown = shownCharts.get(holder);
    if (shown && shown.width !== holder.clientWidth) showChart(holder, shown.spec);
  }).observe(holder);
  return holder;
}
