// What to deploy: Trade-off and Fleet.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { drawn } from "./browser.mjs";
import { PHONE, browser, choose, click, focused, open, records, scratch, small, sweep, text, tipOf } from "./page.mjs";
import { benchgrid } from "./sites.mjs";

/** Each row less its backend. */
const ranked = async (page) => (await records(page, "Ranking")).map((row) => `${row.Configuration.replace(/ \S+$/, "")}: ${row["Best load"]}`);
const winner = (page) => page.locator(".answer").first().innerText();

async function type(page, name, value) {
  await page.fill(`#choose-${name}`, value);
  await page.press(`#choose-${name}`, "Enter");
  await drawn(page);
}

test("the configurations of one path are ranked at the suite's target, and each says how it stands", () =>
  sweep("view=tradeoff&of=org/m", async (page) => {
    assert.deepEqual(await ranked(page), ["Old", "M kvfp8", "M kvbf16", "Wide"].map((name) => `${name}: 128/16 c=32`));
    assert.match(await text(page), /at the suite's target: p99 TTFT at most 500 ms/);
    const [retired, running] = await page.locator(".answer").allInnerTexts();
    assert.match(retired, /Old, 128\/16 c=32[^]*retired[^]*which is more than the noise/);
    assert.match(running, /still run[^]*1,862 tok\/s[^]*regressed[^]*0\.537 for a million output tokens/);
    assert.match(await page.innerText("#axes"), /kv fp8 against bf16\s*\+16\.4%/);
    await click(page, "#other-target");
    assert.equal((await ranked(page))[0], "Old: 128/16 c=64");
  }));

test("a typed target names its statistic, and a configuration that cannot meet it says why", () =>
  sweep("view=tradeoff&of=org/m", async (page) => {
    await type(page, "ttft", "200");
    assert.match(`${await text(page)} ${await ranked(page)}`, /with p99 TTFT at most 200 ms[^]*Old: 128\/16 c=4/);
    await choose(page, "statistic", "mean_ttft_ms");
    assert.match(`${await text(page)} ${await ranked(page)}`, /with mean TTFT at most 200 ms[^]*Old: 128\/16 c=32/);
    await type(page, "speed", "101");
    assert.equal((await ranked(page))[0], "M kvbf16: None: 128/16 c=4 has 100 tok/s for each user");
    await open(page, "view=tradeoff&of=org/m&add=" + (await page.locator("#choose-add option", { hasText: "Parked" }).getAttribute("value")));
    assert.equal((await ranked(page)).at(-1), "Parked: None: it failed in its last run");
  }));

test("a search is ranked at its answer, and its capacity has a chart", () =>
  sweep("view=tradeoff&of=org/s", async (page) => {
    assert.deepEqual(await ranked(page), ["Searched: 128/16 c=20 (searched)"]);
    await open(page, "view=trends&concurrency=auto");
    assert.match(await text(page), /Capacity of Searched[^]*128\/16 c=auto\s*20 requests/);
  }));

test("imported names are grouped by a guess, which mouse, keyboard and touch can change", async () => {
  const speeds = { "Big-7B-FP8": 100, "Big-7B-FP8 MTP3": 300, "Big-7B-FP8-MTP-tp4": 400, "big-7b-fp8-tp8": 200, "Big-7B-FP4": 900, "Model 2": 50 };
  const lines = Object.entries(speeds).map(([name, speed], index) => `s,1,2026-03-01,B,${name},4,H${index % 6},128,16,8,${speed},${2 * speed},50,10`);
  fs.mkdirSync(`${scratch}/named`);
  fs.writeFileSync(`${scratch}/named/history.csv`, ["suite,run,date,backend,model,gpus,hardware,isl,osl,concurrency,output_throughput,total_throughput,mean_ttft_ms,mean_tpot_ms", ...lines].join("\n"));
  benchgrid(`${scratch}/named`, "history", "import", "history.csv", "--site=site");
  await browser.visit(`${browser.served("named")}#view=tradeoff`, async (page) => {
    assert.deepEqual(await page.locator("#choose-of option").allInnerTexts(), ["Big-7B-FP4", "Big-7B-FP8", "Model 2", "All that is selected"]);
    assert.match(await text(page), /a guess from the names[^]*100 tok\/s\s*Big-7B-FP8-MTP-tp4/);
    const box = page.getByLabel("Big-7B-FP8-MTP-tp4 · B", { exact: true });
    await box.tap();
    await drawn(page);
    assert.match(await winner(page), /Big-7B-FP8 MTP3/);
    await box.press("Space");
    await drawn(page);
    assert.match(`${await focused(page)} ${await winner(page)}`, /^member-[^]*MTP-tp4/);
    await choose(page, "add", { label: "Big-7B-FP4 · B" });
    assert.match(await winner(page), /225 tok\/s/);
    await open(page, "view=tradeoff&model=Big-7B-FP8&model=Big-7B-FP8+MTP3&model=Big-7B-FP4");
    await click(page, page.getByText("Rank all that is selected"));
    assert.equal((await ranked(page)).length, 3);
  }, PHONE);
  await browser.visit(`${browser.served("named")}#view=fleet`, async (page) => {
    assert.match((await records(page, "Fleet")).find(({ Model }) => Model === "Big-7B-FP8").H2, /100[^]*Big-7B-FP8-MTP-tp4, 128\/16 c=8/);
    const name = page.locator('table[aria-label="Fleet"] td').first();
    const before = (await name.boundingBox()).x;
    assert.ok(await page.locator(".wide").evaluate((frame) => (frame.scrollBy(400, 0), frame.scrollLeft > 0)));
    assert.equal((await name.boundingBox()).x, before);
  }, { viewport: { width: 1280, height: 800 } });
});

test("the fleet's columns with figures come first", () =>
  small("view=fleet&on=gsm8k", async (page) => assert.equal(await page.locator("th").nth(1).innerText(), "Hardware not recorded")));

test("what failed is left out and named, and an earlier date has frontiers of its own", () =>
  small("view=tradeoff&of=Plain&backend=FIRST", async (page) => {
    assert.match(await winner(page), /Plain, 128\/16 c=4[^]*1 of 2 failed/);
    assert.match(await text(page), /Left out: Plain 128\/16 c=8 \(failed in its last run\)/);
    assert.match(await tipOf(page), /Run 10 · commit abc10[^]*org\/engine:10/);
    await open(page, `view=tradeoff&of=Wide&then=${new Date(Date.now() - 5 * 86400000).toISOString().slice(0, 10)}`);
    await page.locator(".frontier").first().waitFor({ state: "attached" });
    assert.equal(await page.locator(".frontier").count(), 8);
    assert.match((await page.locator(".answer").allInnerTexts()).join("|"), /Wide large, 128\/16 c=8[^]*FIRST[^]*\|Cheapest[^]*2\.1 for a million[^]*Wide small/);
  }));
