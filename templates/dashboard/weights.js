"use strict";
// Which configurations serve the same weights. A suite says so by `path`. For imported history, the name has to tell.

/** A word of a name that tells how a model is served, and not which it is. */
const SERVING_WORD = /^((tp|dp|pp|ep|cp|mtp|eagle|spec)\d*|dpa|tbo|aw|pd|disagg|\d+p\d+d?|(mi\d{3}x?|g?[abh][1-3]00)(_.*)?)$/i;

/**
 * The name up to its first serving word. Where it begins with a hub's kind of name, such as GLM-5.2-FP8, only that counts.
 * @param {string} name
 */
function guessWeights(name) {
  const [first] = name.split(" ");
  const model = /-.*\d|\d.*-/.test(first) ? first : name;
  const words = [...model.matchAll(/[^ -]+/g)];
  const cut = words.find((word, index) => index > 0 && SERVING_WORD.test(word[0]));
  return cut ? model.slice(0, cut.index - 1) : model;
}

/**
 * @param {Variant[]} variants
 * @returns {Promise<Map<Variant, Configuration>>}
 */
async function configurationsOf(variants) {
  const suites = [...new Set(variants.map(({ suite }) => suite))];
  const loaded = new Map(await Promise.all(suites.map(async (suite) => /** @type {const} */ ([suite, (await loadOf(suite, "configurations"))[0]]))));
  const stated = (/** @type {Variant} */ { suite, key }) => loaded.get(suite)[key];
  const paths = distinctSorted(variants.map((variant) => stated(variant).path ?? ""));
  const pathsByName = groupBy(paths, (path) => path.split("/").at(-1)?.toLowerCase());
  /** @type {Map<string, string>} */
  const labels = new Map();
  const configurations = new Map();
  for (const variant of variants) {
    const { path } = stated(variant);
    const guess = guessWeights(variant.name);
    const alike = pathsByName.get(guess.toLowerCase());
    const key = path ?? (alike?.length === 1 ? alike[0] : guess.toLowerCase());
    // The site has only a fingerprint of a private path.
    const label = key.startsWith("#") ? `${variant.model} (${key})` : paths.includes(key) ? key : guess;
    if (!labels.has(key)) labels.set(key, label);
    configurations.set(variant, { ...stated(variant), weights: labels.get(key) });
  }
  return configurations;
}

/** @param {Variant} variant */
function variantKey({ suite, key }) {
  return `${suite.folder}/${key}`;
}

/**
 * Chooses a model, and shows which configurations count as that model. The reader can add and drop some.
 * @param {Cell[]} cells
 * @param {Map<Variant, Configuration>} configurations
 */
function groupChoice(cells, configurations) {
  const EVERYTHING = "*";
  const variants = [...configurations.keys()].sort((a, b) => naturalOrder(fullName(a), fullName(b)));
  const weightsOf = (/** @type {Variant} */ variant) => configurations.get(variant)?.weights ?? "";
  const groups = groupBy(cells, (cell) => weightsOf(cell.variant));
  const [usual] = best([...groups], ([, own]) => own.filter(isCurrent).length + own.length / 1000) ?? [];
  /** @type {Offer[]} */
  const offers = distinctSorted([...groups.keys()]).map((name) => [name, name]);
  if (groups.size > 1) offers.push([EVERYTHING, "All that is selected"]);
  const named = variants.find(({ model }) => model === setting("of"));
  const asked = groups.has(setting("of")) || !named ? setting("of") : weightsOf(named);
  const model = choice("of", "Model", offers, { usual, asked, sets: () => ({ add: "", drop: "" }) });

  const isOfGroup = (/** @type {Variant} */ variant) => model.value === EVERYTHING || weightsOf(variant) === model.value;
  const listed = variants.filter((variant) => isOfGroup(variant) || settings("add").includes(variantKey(variant)));
  const members = listed.filter((variant) => !settings("drop").includes(variantKey(variant)));
  const others = variants.filter((variant) => !listed.includes(variant));
  const box = (/** @type {Variant} */ variant) => {
    const key = variantKey(variant);
    const input = html("input", { type: "checkbox", id: `member-${key}`, checked: members.includes(variant) && "" });
    input.onchange = () => go({ drop: members.includes(variant) ? [...settings("drop"), key] : settings("drop").filter((other) => other !== key) });
    return html("label", { "data-key": key }, input, fullName(variant));
  };
  const adder = html("select", { id: "choose-add", "aria-label": "Add a configuration" },
    html("option", { value: "" }, "Add a configuration…"), others.map((variant) => html("option", { value: variantKey(variant) }, fullName(variant))));
  adder.onchange = (event) => go({ add: [...settings("add"), /** @type {HTMLSelectElement} */ (event.currentTarget).value] });
  const isGuessed = model.value !== EVERYTHING && listed.some((variant) => !configurations.get(variant)?.path);
  const legend = html("legend", {}, `Ranked together${isGuessed ? ". Imported history has no path, so this is a guess from the names" : ""}`);
  const together = setting("model") && others.length > 0 && html("p", { class: "notice" },
    `${plural(others.length, "more selected configuration")} seem${others.length === 1 ? "s" : ""} to be of other weights. `,
    link(addressWith({ of: EVERYTHING }), "Rank all that is selected"));
  const editor = [html("fieldset", { class: "members" }, legend, listed.map(box), others.length > 0 && adder), together];
  return { name: model.value === EVERYTHING ? "all that is selected" : model.value, members, control: model.control, editor };
}
