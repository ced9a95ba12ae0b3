// Uses each view of the dashboard in headless Chromium.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import axe from "axe-core";
import { VIEWS, drawn } from "./browser.mjs";
import { PHONE, browser, choose, click, findings, folderOf, mixed, open, records, rows, scratch, shown, small, text, tipOf } from "./page.mjs";
import { MARKUP, benchgrid } from "./sites.mjs";

const report = JSON.parse(fs.readFileSync(`${folderOf("small")}/report/report.json`, "utf8"));

async function eachView(page, check) {
  for (const view of [...VIEWS, "finding"]) {
    if (view === "finding") await click(page, "#view-overview");
    await click(page, view === "finding" ? ".findings a" : `#view-${view}`);
    await page.locator("main table, main .chart > svg").first().waitFor();
    assert.doesNotMatch(await page.innerHTML("main"), /NaN|undefined|Infinity|\bnull\b|class="error"/, view);
    await check(view);
  }
}

for (const [name, options] of [["light", {}], ["dark, at a phone's width", PHONE]]) {
  test(`axe finds nothing serious, and nothing is cut off or out of the keyboard's reach: ${name}`, () =>
    browser.visit(options.viewport ? `file://${scratch}/small/site/index.html` : browser.served("small"), async (page) => {
      await page.evaluate(axe.source);
      await eachView(page, async (view) => {
        if (view === "fleet") await page.click("#filter-model");
        const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
        const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
        assert.deepEqual(serious.map(({ id, nodes }) => `${view}: ${id} ${nodes[0].html}`), []);
        await page.keyboard.press("Escape");
        const outside = await page.locator("main :is(td, li, .card):not(.wide *), #updated").evaluateAll((all) =>
          all.filter((element) => element.getBoundingClientRect().right > innerWidth).map((element) => element.textContent));
        assert.deepEqual(outside, [], view);
        assert.ok(await page.isVisible("#updated"));
        assert.equal(await page.locator('main :is(a:not([href]), [tabindex="-1"], .chart > svg:not([tabindex="0"]))').count(), 0);
      });
    }, options));
}

test("every view's figures and states are those of the export and the report", async () => {
  const [header, ...lines] = benchgrid(`${scratch}/small`, "history", "export", "--site=site", "--suite=first").trim().split("\n");
  const exported = lines.filter((line) => !line.includes("onerror")).map((line) => Object.fromEntries(line.split(",").map((value, index) => [header.split(",")[index], value])));
  const history = (id) => exported.filter((row) => row.cell_id === id);
  const cells = report.cells.filter((cell) => cell.status === "passed" && cell.metrics.output_throughput);
  const of = (id) => cells.find((cell) => cell.id === id);
  await small("view=runs&backend=FIRST&rows-latest-results=99", async (page) => {
    const latest = await records(page, "Latest results");
    for (const cell of report.cells) {
      const row = latest.find(({ Cell }) => Cell === cell.id);
      assert.ok(row.State.endsWith(cell.verdict ?? cell.status), `${cell.id}: ${row.State}`);
      if (cells.includes(cell)) assert.equal(row["Throughput (tok/s)"], shown(cell.metrics.output_throughput));
    }
    const [newest] = await records(page, "Runs");
    assert.match(newest.Cells, new RegExp(`${report.cells.length - 1} passed\\s*✕ 1 failed`));
    assert.equal(newest["GPU-hours"], shown(cells.reduce((sum, cell) => sum + cell.samples, 0) * 2 * 900 / 3600));

    await open(page, "backend=FIRST");
    for (const { summary } of report.findings) assert.ok((await findings(page)).some((line) => line.includes(summary)), summary);
    const slowed = (await records(page, "Serving")).find(({ Model }) => Model === "Slowed");
    assert.ok(slowed.Best.startsWith(shown(of("slowed-128-16-8-0.8").metrics.output_throughput)) && slowed.State.endsWith("ok"));
    await click(page, page.locator(".findings li", { hasText: "regressed" }).locator("a"));
    assert.equal((await rows(page, "Cells")).length, report.findings.find(({ verdict }) => verdict === "regressed").cells.length);

    await open(page, "view=trends&backend=FIRST&model=Slowed");
    for (const [back, row] of history("slowed-128-16-4-0.8").reverse().slice(0, 3).entries()) {
      const tip = await tipOf(page.locator('[data-cell="slowed-128-16-4-0.8"]'), back);
      assert.ok(tip.startsWith(`${shown(Number(row.output_throughput))} tok/s`) && tip.includes(`Run ${row.run} · commit ${row.commit}`), tip);
    }
    await open(page, "view=compare&a=first/1&b=first/10&model=Slowed&concurrency=4");
    const [first, last] = [0, 9].map((night) => Number(history("slowed-128-16-4-0.8")[night].output_throughput));
    assert.match((await rows(page, "Comparison"))[0], new RegExp(`${shown(first)}[^]*${shown(last)}[^]*−${(100 - (100 * last) / first).toFixed(1)}% worse`));

    const { metrics } = of("wide-large-128-16-8-0.8");
    await open(page, "view=tradeoff&backend=FIRST&of=Wide");
    const [best] = await records(page, "Ranking");
    assert.deepEqual([best["Throughput per GPU (tok/s)"], best["Tok/s per user"]], [metrics.output_throughput_per_gpu, 1000 / metrics.mean_tpot_ms].map(shown));
    await open(page, "view=fleet&backend=FIRST");
    assert.match((await records(page, "Fleet")).find(({ Model }) => Model === "org/wide").large, new RegExp(`${shown(metrics.output_throughput_per_gpu)}\\s*✓ ok\\s*Wide large, 128/16 c=8`));
    await open(page, "view=accuracy&backend=FIRST");
    assert.match((await rows(page, "Accuracy"))[0], /Scored[^]*ok\s*0\.93 ± 0\.010\s*0\.9/);
    assert.match(await text(page), /Audio real-time factor[^]*Speech/);
  });
});

test("a score under its threshold is never ok, and each night tells its own threshold", () =>
  mixed("view=accuracy&model=Low", async (page) => {
    assert.match((await rows(page, "Accuracy"))[0], /under threshold[^]*0\.84[^]*0\.94/);
    assert.match(await tipOf(page), /under threshold[^]*Threshold that night: 0\.94/);
    assert.match(await tipOf(page, 6), /✓ ok[^]*Threshold that night: 0\.5/);
    assert.equal(await page.locator(".chart g.bad").count(), 6);
  }));

test("a fall to zero is flagged, and a model with two kinds of result has a state for each", () =>
  mixed("", async (page) => {
    assert.match((await rows(page, "Other series"))[0], /acceptance[^]*suspect/);
    assert.match((await rows(page, "Serving")).find((row) => row.startsWith("Both")), /regressed/);
    assert.match((await rows(page, "Accuracy")).find((row) => row.startsWith("Both")), /✓ ok/);
  }));

test("a tip gives its own cell's image, and stays inside the window", () =>
  mixed("view=trends&model=Meta", async (page) => {
    const card = page.locator("[data-cell]").nth(1);
    assert.match(await tipOf(card), /org\/image-8:1/);
    const box = await card.locator(".tip").boundingBox();
    assert.ok(box.y >= 0 && box.y + box.height <= 520);
  }, { viewport: { width: 1200, height: 520 } }));

test("the worst comes first, and retired models step aside", () =>
  mixed("", async (page) => {
    assert.deepEqual((await findings(page)).map((line) => line.split("\n")[1].split(" ")[0]), ["Collapsed", "Low", "Both", "MiniMax", "A::Both"]);
    assert.ok(!(await rows(page, "Serving")).some((row) => row.includes("Gone")));
    await click(page, "#retired");
    assert.match(await text(page), /Open when they last ran[^]*Gone[^]*-50/);
  }));

test("failures and models that did not run are findings, every count is a link, and markup stays text", () =>
  small("", async (page) => {
    const [failure, regression, overdue, ...rest] = await findings(page);
    assert.match(failure, /failed[^]*Plain[^]*128\/16 c=8[^]*0 of 80 requests[^]*since \d+ \w+/);
    assert.ok(regression.includes(MARKUP));
    assert.match(overdue, /did not run[^]*Skipped[^]*due about every day/);
    assert.deepEqual(rest, []);
    await click(page, "#tile-overdue");
    assert.deepEqual(await findings(page), [overdue]);
    assert.equal(await page.title(), `Overview · Title ${MARKUP}`);
    await page.waitForFunction(() => document.querySelector("#logo img").naturalWidth === 20);
    assert.equal(await page.locator("img").count(), 1);
  }));

test("a filter narrows the figures, the states and the counts of every view", () =>
  small("concurrency=4&backend=FIRST", async (page) => {
    assert.match(await page.innerText("#tile-failing"), /^0/);
    assert.match((await rows(page, "Serving")).find((row) => row.startsWith("Plain")), /✓ ok[^]*c=4/);
    assert.match((await findings(page))[0], /2 of 2 cells, throughput -[^]*The filters match 1 of its 2 cells/);
    await click(page, "#view-runs");
    assert.equal((await records(page, "Runs"))[0].Cells, "✓ 5 passed");
  }));

test("the feed is XML, and its entries open their findings", () =>
  small("", async (page) => {
    const entries = await page.evaluate(async () => {
      const { href } = document.querySelector('link[rel="alternate"][title="first"]');
      const feed = new DOMParser().parseFromString(await (await fetch(href)).text(), "application/xml");
      return [...feed.querySelectorAll("entry")].map((entry) => [entry.querySelector("title").textContent, new URL(entry.querySelector("link").getAttribute("href"), href).hash]);
    });
    assert.equal(entries[1][0], `FIRST ${MARKUP}: regressed`);
    await open(page, entries[1][1]);
    assert.match(await page.innerText("h2.title"), /regressed/);
  }));

test("a report's link opens the drop, however old, and links keep the filters", async () => {
  const summary = fs.readFileSync(`${scratch}/small/report/summary.md`, "utf8");
  const [, fragment] = summary.match(/\*\*regressed\*\*[^]*?(view=trends[^>]*)/);
  await small(fragment, async (page) => assert.match(await tipOf(page.locator("[data-cell]").first(), 2), /suspect[^]*Run 8/));
  await mixed("model=Both&backend=A&show=regressed", async (page) => {
    await click(page, ".findings a");
    await click(page, ".trend h3 a");
    assert.match(page.url(), /model=Both&backend=A/);
    assert.equal(await page.locator("[data-cell]").first().locator("g.warn .hollow").count(), 1, "the first bad night, 149 days ago, is drawn");
  });
});

test("trends open on a metric that the cells have, and one that is not judged has no verdict", async () => {
  await mixed("view=trends&model=Both", async (page) => {
    assert.equal(await page.inputValue("#choose-metric"), "output_throughput");
    assert.equal(await page.locator("[data-cell]").count(), await page.locator(".chart").count());
  });
  await small(`view=trends&backend=FIRST&model=${encodeURIComponent(MARKUP)}&metric=p99_ttft_ms`, async (page) => {
    assert.doesNotMatch(await text(page), /regressed/);
    assert.match(await tipOf(page), /not judged/);
  });
});

test("trends show the margin, repeats, withdrawn and failed nights, a new setup and an acceptance", () =>
  small("view=trends&backend=FIRST&model=Plain", async (page) => {
    assert.match(await page.innerText(".legend"), /level[^]*margin[^]*failed[^]*new image[^]*setup changed/);
    assert.match(await tipOf(page, 4), /--fast was added/);
    await open(page, "view=trends&backend=SECOND&model=Wide+small");
    assert.match(await tipOf(page, 7), /withdrawn[^]*repeats ran from[^]*A noisy neighbour/);
    await open(page, "view=trends&backend=FIRST&model=Slowed");
    await page.locator('.chart path[d^="M-.7 6"]').first().hover({ force: true });
    assert.match(await page.locator(".tip").first().innerText(), /Accepted: Safer cache/);
  }));

test("a chart zooms, and other backends and hardware get colours of their own", () =>
  small("view=trends&model=Wide+small&model=Wide+large&overlay=both", async (page) => {
    const chart = page.locator(".chart > svg").first();
    const hues = await chart.locator("g.series:has(> .line:not(.guide, .limit, .spread))").evaluateAll((all) => all.map((line) => Number(line.style.getPropertyValue("--hue"))));
    assert.equal(hues.length, 4);
    assert.ok(hues.every((hue, index) => hues.slice(0, index).every((other) => Math.abs(hue - other) >= 60)), String(hues));
    const [dots, box] = [await chart.locator(".dot").count(), await chart.boundingBox()];
    await chart.dragTo(chart, { sourcePosition: { x: box.width / 2, y: 40 }, targetPosition: { x: box.width - 30, y: 40 } });
    await page.waitForURL(/from=.*to=/);
    await drawn(page);
    await chart.waitFor();
    assert.ok((await chart.locator(".dot").count()) < dots);
  }));

test("more GPUs are not called better, and a comparison shows no verdict", () =>
  small("view=compare&mode=backends&model=Wide+small", async (page) => {
    assert.match((await rows(page, "Comparison"))[0], /2 GPUs · small · \d+ \w+ \d{4}[^]*4 GPUs[^]*−40\.\d% worse/);
    await choose(page, "metric", "output_throughput");
    assert.match((await rows(page, "Comparison"))[0], /\+\d+\.\d%\s*on another number of GPUs/);
    await open(page, "view=compare&a=first/1&b=first/10&metric=p99_ttft_ms");
    assert.ok((await rows(page, "Comparison")).length > 5);
    assert.doesNotMatch(await text(page), /regressed/);
  }));

test("compare opens on two runs with cells in common, and run A follows run B", () =>
  small("view=compare&model=Skipped&backend=FIRST", async (page) => {
    assert.deepEqual([await page.inputValue("#choose-a"), await page.inputValue("#choose-b")], ["first/6", "first/7"]);
    await open(page, "view=compare&a=first/1&b=first/10");
    await choose(page, "b", "second/5");
    assert.equal(await page.inputValue("#choose-a"), "second/4");
    assert.match(await page.locator("#choose-b option").first().innerText(), /first · 7 models · abc10/);
  }));

test("a filter can be searched by keyboard, takes several values, and lasts through views and reloads", () =>
  mixed("", async (page) => {
    await page.press("#filter-model", "Enter");
    await page.waitForFunction(() => document.activeElement.type === "search");
    await page.keyboard.type("MiniMax");
    await page.keyboard.press("Enter");
    await page.fill(".filter[open] input[type=search]", "met");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Space");
    await page.keyboard.press("Escape");
    await click(page, "#view-fleet");
    await page.reload();
    await drawn(page);
    assert.deepEqual((await records(page, "Fleet")).map(({ Model }) => Model), ["Meta", "MiniMax"]);
  }));

test("Back restores the length, the order and the position; tabs keep the range; the download is as sorted", () =>
  small("view=runs&days=14", async (page) => {
    await click(page, "#more-rows-latest-results");
    await click(page, page.getByRole("button", { name: "Throughput (tok/s)", exact: true }));
    const [order, position] = [await rows(page, "Latest results"), await page.evaluate(() => scrollY)];
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download CSV").click()]);
    const lines = fs.readFileSync(await download.path(), "utf8").trimEnd().split("\r\n");
    assert.ok(lines.length === order.length + 1 && lines[1].startsWith("Speech,FIRST"), lines[1]);
    assert.ok(lines.some((line) => line.startsWith(`"'${MARKUP.replaceAll('"', '""')}",FIRST`)));
    const left = await page.evaluate(() => (document.querySelector("#view-trends").click(), scrollY));
    await drawn(page);
    assert.equal(await page.inputValue("#choose-days"), "14");
    await page.goBack();
    await drawn(page);
    assert.deepEqual(await rows(page, "Latest results"), order);
    assert.ok(position > 0 && (await page.evaluate(() => scrollY)) === left);
  }));

test("what a link asks for and is not there is said", () =>
  small("view=trends&variant=0123456789&metric=nonsense", async (page) => {
    assert.match((await page.locator(".notice").allInnerTexts()).join(), /Model: this link asks for “0123456789”[^]*Metric: this link asks for “nonsense”/);
  }));

test("loading is shown in place of the old chart, and headers stay in view", () =>
  small("view=trends", async (page) => {
    await page.route("**/pages/**", async (route) => setTimeout(() => void route.continue(), 1000));
    await page.selectOption("#choose-metric", "mean_ttft_ms");
    await page.locator(".chart").first().waitFor({ state: "hidden" });
    assert.equal(await page.innerText("#loading"), "Loading…");
    await page.unrouteAll({ behavior: "wait" });
    await drawn(page);
    await click(page, "#view-overview");
    await page.locator('table[aria-label="Serving"] tbody tr').nth(5).evaluate((row) => row.scrollIntoView());
    assert.equal(Math.round((await page.locator('table[aria-label="Serving"] th').first().boundingBox()).y), 0);
  }, { viewport: { width: 1200, height: 500 } }));

test("runs give each failed cell's reason", () =>
  small("view=runs", async (page) => {
    await click(page, page.locator('table[aria-label="Runs"] a', { hasText: "1 failed" }));
    assert.deepEqual((await records(page, "Cells of the run")).map((row) => row["Reason or notes"]), ["0 of 80 requests completed"]);
  }));

test("a data file that fails to load gives a message, and no count or all-clear", () => {
  fs.cpSync(`${scratch}/small/site`, `${scratch}/broken/site`, { recursive: true });
  fs.rmSync(`${scratch}/broken/site/view/data/first/summary.js`);
  fs.writeFileSync(`${scratch}/broken/site/view/data/second/places.js`, "");
  return browser.visit(browser.served("broken"), async (page) => {
    assert.match(await text(page), /first\/summary\.js could not be loaded[^]*only in the suites that loaded[^]*SECOND/);
    assert.doesNotMatch(await text(page), /Regressed|Nothing needs/);
    await click(page, "#view-trends");
    assert.match(await text(page), /second\/places\.js could not be loaded/);
  }, { expectsErrors: true });
});

test("a filter's exact match comes first, and what the other filters rule out last", () =>
  small("hardware=large", async (page) => {
    await page.click("#filter-model");
    await page.locator(".filter[open] label").first().waitFor();
    assert.equal(await page.locator(".filter[open] label").first().innerText(), "Wide large");
    await page.keyboard.press("Escape");
    await open(page, "");
    await page.click("#filter-concurrency");
    await page.fill(".filter[open] input[type=search]", "8");
    await page.keyboard.press("Enter");
    assert.match(page.url(), /concurrency=8$/);
  }).then(() => mixed("", async (page) => {
    await page.click("#filter-model");
    await page.fill(".filter[open] input[type=search]", "both");
    await page.keyboard.press("Enter");
    assert.match(page.url(), /model=Both$/);
  })));

test("a run is compared with the one before it, even outside the range, and by the size of each change", async () => {
  await mixed("view=runs&days=14", async (page) => {
    await click(page, page.locator('table[aria-label="Runs"] tbody tr').last().getByText("Compare"));
    const [a, b] = await Promise.all(["a", "b"].map((name) => page.locator(`#choose-${name} :checked`).innerText()));
    assert.equal(Math.round((Date.parse(b.slice(0, 10)) - Date.parse(a.slice(0, 10))) / 86400000), 1);
  });
  await small("view=compare&b=first/1", async (page) => {
    assert.match(await text(page), /No earlier run has figures/);
    await open(page, "view=compare&a=first/10&b=first/1");
    assert.match(await text(page), /Run A is the later one[^]*Only B has 2 cells, of Skipped/);
    const changes = (await records(page, "Comparison")).map((row) => Math.abs(parseFloat(row["B against A"].replace("−", "-"))));
    assert.ok(Number.isNaN(changes[0]) && changes[1] > 20 && changes.at(-1) < 1, String(changes));
  });
});

test("two backends open on a pair that has current results in common", () =>
  mixed("view=compare&mode=backends", async (page) => {
    assert.deepEqual([await page.inputValue("#choose-a"), await page.inputValue("#choose-b")], ["A", "B"]);
    assert.deepEqual((await records(page, "Comparison")).map(({ Model }) => Model), ["Meta", "Meta"]);
    assert.match(await page.innerText("#unpaired"), /^Only A has \d+ cells/);
  }));

test("runs count the scores under their threshold, with the reason and a unit", () =>
  mixed("view=runs", async (page) => {
    await click(page, page.locator('table[aria-label="Runs"] a', { hasText: "2 under threshold" }));
    const [worst] = await records(page, "Cells of the run");
    assert.match(`${worst.Result} | ${worst["Reason or notes"]}`, /accuracy \| accuracy 0\.\d+ is under its threshold of 0\.\d+/);
    await click(page, page.locator('table[aria-label="Runs"] a', { hasText: "passed" }));
    assert.ok((await records(page, "Cells of the run")).some((row) => row.Result.endsWith("tok/s")));
  }));

test("the GPU-hours say what they leave out, and retired rows can be hidden", async () => {
  await small("view=runs", async (page) => assert.match(await text(page), /GPU-hours, without \d+ cells of \d+ runs whose time or GPUs are not known/));
  await mixed("view=runs&rows-latest-results=99", async (page) => {
    const hasGone = async () => (await rows(page, "Latest results")).some((row) => row.includes("Gone"));
    assert.ok(!(await hasGone()));
    await click(page, "#retired");
    assert.ok(await hasGone());
  });
});

test("accuracy says when a score was last under, and which retired models ended so", () =>
  mixed("view=accuracy", async (page) => {
    const byModel = Object.fromEntries((await records(page, "Accuracy")).map((row) => [row.Model, row]));
    assert.equal(byModel.Both["Last under"], "never");
    assert.match(byModel.Sunk.State, /retired[^]*ended under/);
    assert.match(byModel.Sunk["Last under"], /^\d+ \w+ \d{4}$/);
  }));

test("the tab's title follows the view, and a dark page is dark before its body exists", () =>
  small("view=trends&model=Plain", async (page) => {
    assert.match(await page.title(), /^Plain · Trends · Title/);
    await page.addInitScript(() => new MutationObserver(() => {
      if (document.body) window.firstTheme ??= document.documentElement.dataset.theme ?? "none";
    }).observe(document, { childList: true, subtree: true }));
    await page.reload();
    assert.equal(await page.evaluate(() => window.firstTheme), "dark");
  }, { colorScheme: "dark" }));
