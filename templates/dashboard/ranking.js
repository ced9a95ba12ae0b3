"use strict";
// Ranks configurations by their best load within a latency target, as the report does for one run.

/**
 * @typedef {Record<string, number>} Target the highest value of each latency, and the lowest `tokens_per_user`
 * @typedef {{variant: Variant, configuration: Configuration, best?: Setting, reason?: string, isRetired: boolean}} Entry
 */

/** A difference within so many standard deviations is noise. */
const DEVIATIONS = 2;
/** A search tries loads that are 5% apart, however quiet the server is. */
const NOISE_OF_A_SEARCH = 0.015;

/** @param {string} name such as `p99_ttft_ms` */
function latencyLabel(name) {
  const [statistic, quantity] = name.split("_");
  return `${statistic} ${quantity.toUpperCase()}`;
}

/** @param {Target} target */
function describeTarget(target) {
  const bound = (/** @type {[string, number]} */ [name, value]) =>
    (name === "tokens_per_user" ? `at least ${figure(value)} tok/s for each user` : `${latencyLabel(name)} at most ${figure(value)} ms`);
  return Object.entries(target).map(bound).join(", ");
}

/**
 * What a setting has that misses the target, if it does. What was not measured meets nothing.
 * @param {Setting} setting
 * @param {Target} target
 */
function missOf({ cell, speed }, target) {
  for (const [name, bound] of Object.entries(target)) {
    if (name === "tokens_per_user") {
      if (speed < bound) return `${figure(speed)} tok/s for each user`;
      continue;
    }
    const value = cell.values.get(name);
    if (value === undefined) return `no ${latencyLabel(name)}`;
    if (value > bound) return `${latencyLabel(name)} ${figure(value)} ms`;
  }
  return undefined;
}

/**
 * The concurrency that a cell's figures are of.
 * @param {Measured} cell
 */
function loadOfCell(cell) {
  return cell.isSearched ? cell.values.get("max_concurrency") : cell.concurrency;
}

/** @param {Measured} cell */
function loadLabel(cell) {
  return cell.isSearched ? `${cell.workload} c=${loadOfCell(cell) ?? "auto"} (searched)` : cell.shape;
}

/**
 * @param {Map<Variant, Configuration>} configurations
 * @param {Measured[]} cells of one workload, which stand for their configurations
 * @param {Setting[]} settings those of them that have figures
 * @param {(variant: Variant) => Target} targetOf
 * @returns {Entry[]} best first
 */
function rank(configurations, cells, settings, targetOf) {
  const entries = [];
  for (const [variant, configuration] of configurations) {
    const own = cells.filter((cell) => cell.variant === variant);
    const measured = settings.filter(({ cell }) => cell.variant === variant);
    const top = best(measured.filter((setting) => !missOf(setting, targetOf(variant))), ({ y }) => y);
    const lightest = best(measured, ({ cell }) => -(loadOfCell(cell) ?? Infinity));
    let reason = "it does not run this workload";
    if (lightest) reason = `${loadLabel(lightest.cell)} has ${missOf(lightest, targetOf(variant))}`;
    else if (own.length > 0) reason = own.every((cell) => isFailing(cell.state)) ? "it failed in its last run" : "it lacks this figure";
    const isRetired = !(own.length ? own : cellsOf(variant)).some(isCurrent);
    entries.push({ variant, configuration, best: top, reason: top ? undefined : reason, isRetired });
  }
  return entries.sort((a, b) => (b.best?.y ?? -1) - (a.best?.y ?? -1));
}

/** @param {Variant} variant */
function cellsOf(variant) {
  return variant.suite.cells.filter((cell) => cell.variant === variant);
}

/**
 * The worst state of its serving cells on any workload, and that of its scores if they are in trouble.
 * @param {Entry} entry
 */
function entryTag({ variant, isRetired }) {
  if (isRetired) return stateTag("retired");
  const current = cellsOf(variant).filter(isCurrent);
  const score = current.find((cell) => cell.kind === "evaluation" && STATES[cell.state].tone === "bad");
  return html("span", {}, worstTag(current.filter((cell) => cell.kind === "serving")), score && stateTag(score.state, `${score.workload} ${stateWord(score.state)}`));
}

/**
 * @param {Setting} setting
 * @param {Metric} metric
 */
function costOf({ cell, y }, metric) {
  const perGpu = metric.name.endsWith("_per_gpu") ? y : cell.gpus && y / cell.gpus;
  return cell.variant.price && perGpu ? (cell.variant.price * 1e6) / (perGpu * 3600) : null;
}

/**
 * @param {Setting} first
 * @param {Setting} second
 */
function describeLead(first, second) {
  const [one, other] = [first, second].map(({ cell }) => (cell.noise === null ? NaN : Math.hypot(cell.noise, cell.isSearched ? NOISE_OF_A_SEARCH : 0)));
  const gap = `Next is ${fullName(second.cell.variant)}, ${((1 - second.y / first.y) * 100).toFixed(1)}% behind`;
  if (Number.isNaN(one + other)) return `${gap}. The noise is not known yet.`;
  return `${gap}, which is ${Math.log(first.y / second.y) <= DEVIATIONS * Math.hypot(one, other) ? "within" : "more than"} the noise.`;
}

/**
 * @param {Entry[]} entries
 * @param {Metric} metric
 * @param {string} ttftName
 */
function winnerCards(entries, metric, ttftName) {
  const ranked = entries.flatMap((entry) => (entry.best ? { ...entry, best: entry.best } : []));
  if (ranked.length === 0) return html("p", { class: "card muted" }, "No configuration meets this target.");
  const costText = (/** @type {Setting} */ setting) => {
    const cost = costOf(setting, metric);
    return cost && `${Number(cost.toPrecision(3))} for a million ${metric.name.startsWith("output") ? "output " : ""}tokens`;
  };
  /** @type {(title: string, entry: (typeof ranked)[number], value: string, more?: Child) => Node} */
  const card = (title, entry, value, more) => {
    const { cell, speed } = entry.best;
    const ttft = cell.values.get(ttftName);
    const facts = [platformOf(cell), cell.gpus && plural(cell.gpus, "GPU"), `${figure(speed)} tok/s for each user`,
      ttft && `${latencyLabel(ttftName)} ${figure(ttft)} ms`, value !== costText(entry.best) && costText(entry.best), `measured ${ageLabel(cell.measured)}`];
    return html("section", { class: "card answer" },
      html("h3", { class: "muted" }, title), html("strong", {}, value),
      html("div", {}, link(trendsAddress(cell.variant, { cell: cell.key }), `${cell.variant.name}, ${loadLabel(cell)}`), " ", entryTag(entry)),
      quiet(facts.filter(Boolean).join(" · ")), more && html("div", {}, more));
  };
  const [winner, next] = ranked;
  const running = ranked.find((entry) => !entry.isRetired);
  const priced = ranked.filter((entry) => costOf(entry.best, metric));
  const cheapest = best(priced, (entry) => -(costOf(entry.best, metric) ?? 0));
  return html("div", { class: "pair" },
    card(`Best ${metric.label}`, winner, amount(winner.best.y, metric.unit), next && describeLead(winner.best, next.best)),
    running && running !== winner && card("Best of those that still run", running, amount(running.best.y, metric.unit)),
    cheapest && cheapest !== winner && card(priced.length < ranked.length ? "Cheapest of those with a price" : "Cheapest", cheapest, costText(cheapest.best) || ""));
}

/**
 * @param {Entry[]} entries
 * @param {Metric} metric
 * @param {string} ttftName
 */
function rankingTable(entries, metric, ttftName) {
  const top = entries[0]?.best?.y ?? NaN;
  const name = (/** @type {Entry} */ { variant, best }) => [link(trendsAddress(variant, { cell: best?.cell.key ?? "" }), variant.name), " ", quiet(variant.backend)];
  /** @type {Column<Entry>[]} */
  const cost = [{ title: "Cost of 1M tokens", style: "number", value: ({ best }) => best && costOf(best, metric) }];
  return table("Ranking", [
    { title: "Configuration", style: "name", value: (entry) => fullName(entry.variant), show: name },
    { title: metricTitle(metric), style: "number", value: ({ best }) => best?.y },
    { title: "Against the best", style: "number", value: ({ best }) => best && best.y / top - 1, show: ({ best }) => best && (best.y === top ? "best" : signedPercent(best.y / top - 1)) },
    { title: "State", value: (entry) => entryTag(entry).textContent, show: entryTag },
    { title: "Best load", value: ({ best, reason }) => (best ? loadLabel(best.cell) : `None: ${reason}`) },
    { title: "GPUs", style: "number", value: ({ best }) => best?.cell.gpus },
    { title: "Tok/s per user", style: "number", value: ({ best }) => best?.speed },
    { title: `${capitalized(latencyLabel(ttftName))} (ms)`, style: "number", value: ({ best }) => best?.cell.values.get(ttftName) },
    ...(entries.some(({ best }) => best && costOf(best, metric)) ? cost : []),
    { title: "Measured", value: ({ best }) => best?.time, show: ({ best }) => best && ageLabel(best.time) },
  ], entries, { atFirst: 20 });
}

/** @param {number[]} values not empty */
function medianOf(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
}

/**
 * What each value of an axis does against the first, between configurations that differ in nothing else.
 * @param {Entry[]} entries in the suite's order
 */
function axisEffects(entries) {
  /** @type {Map<string, number[]>} */
  const changes = new Map();
  for (const sweep of groupBy(entries, ({ variant, configuration }) => `${variant.suite.folder} ${configuration.sweep}`).values()) {
    const byAxes = new Map(sweep.map((entry) => [JSON.stringify(entry.configuration.axes), entry]));
    for (const { configuration: { axes }, best: own } of sweep) {
      for (const [axis, to] of Object.entries(axes ?? {})) {
        const from = sweep[0].configuration.axes?.[axis];
        const twin = from !== to && byAxes.get(JSON.stringify({ ...axes, [axis]: from }));
        const title = `${axis} ${to} against ${from}`;
        if (twin) changes.set(title, [...(changes.get(title) ?? []), ...(own && twin.best ? [own.y / twin.best.y - 1] : [])]);
      }
    }
  }
  const size = (/** @type {number[]} */ own) =>
    (own.length ? `${signedPercent(medianOf(own))}${own.length > 1 ? `, the median of ${own.length} pairs` : ""}` : "They do not both meet the target");
  const rows = distinctSorted([...changes.keys()]).flatMap((title) => [html("dt", {}, title), html("dd", {}, size(changes.get(title) ?? []))]);
  return rows.length > 0 && [heading("What each axis did", "with all else equal"), html("dl", { id: "axes", class: "card" }, rows)];
}
