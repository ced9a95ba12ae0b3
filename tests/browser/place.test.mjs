// The page keeps the reader's place, and what has loaded, whatever is drawn anew.
import assert from "node:assert/strict";
import { test } from "node:test";
import { drawn } from "./browser.mjs";
import { PHONE, choose, click, focused, isOnScreen, records, small, text } from "./page.mjs";

const SHORT = { viewport: { width: 1200, height: 480 } };
const scrolled = (page) => page.evaluate(() => scrollY);

for (const [how, choose, options] of [["mouse", (link) => link.click(), SHORT], ["keyboard", (link) => link.press("Enter"), SHORT], ["touch", (link) => link.tap(), PHONE]]) {
  test(`choosing a finding's cell brings its chart into view, by ${how}`, () =>
    small("show=regressed", async (page) => {
      await click(page, ".findings a");
      const link = page.locator('table[aria-label="Cells"] tbody a').last();
      await link.evaluate((element) => element.scrollIntoView());
      await choose(link);
      await drawn(page);
      assert.ok((await page.innerText(".trend h3")).endsWith(await link.innerText()));
      assert.ok(await isOnScreen(page.locator(".trend")));
    }, options));
}

test("Show more moves the focus to the first new row, which is in sight", () =>
  small("view=runs", async (page) => {
    await page.focus("#more-rows-latest-results");
    await page.keyboard.press("Enter");
    await drawn(page);
    assert.equal(await page.evaluate(() => document.activeElement.closest("tr").sectionRowIndex), 20);
    assert.ok(await isOnScreen(page.locator(":focus")));
  }));

test("Back returns to the link that was followed", () =>
  small("", async (page) => {
    const link = page.locator('table[aria-label="Serving"] td.name a').last();
    await link.focus();
    const before = [await scrolled(page), await focused(page)];
    await page.keyboard.press("Enter");
    await drawn(page);
    assert.deepEqual([await scrolled(page), await page.evaluate(() => document.activeElement.id)], [0, "main"]);
    await page.goBack();
    await drawn(page);
    assert.ok(before[0] > 0);
    assert.deepEqual([await scrolled(page), await focused(page)], before);
  }, SHORT));

test("sorting a wide table keeps its scroll and the focus", () =>
  small("view=runs", async (page) => {
    const header = page.locator(".wide th button", { hasText: "Hardware" });
    await header.scrollIntoViewIfNeeded();
    const place = async () => [await scrolled(page), await page.locator(".wide").evaluate((frame) => frame.scrollLeft > 0)];
    const before = await place();
    await click(page, header);
    assert.deepEqual([await place(), before[1]], [before, true]);
    assert.equal(await focused(page), await header.getAttribute("id"));
  }));

test("a slow click after typing a target is not lost, and nor is the target", () =>
  small("view=tradeoff&of=Wide", async (page) => {
    await page.locator("#choose-speed").pressSequentially("9999");
    const [link] = await page.locator(".answer a").all();
    await link.click({ delay: 250 });
    await page.waitForURL(/view=trends/);
    await page.goBack();
    await drawn(page);
    assert.match(await text(page), /with at least 9,999 tok\/s for each user[^]*No configuration meets/);
    await page.locator("#choose-ttft").pressSequentially("70");
    await page.locator(".members input").first().click({ delay: 250 });
    await drawn(page);
    assert.match(page.url(), /ttft=70&drop=/);
  }));

test("a phone can sort", () =>
  small("backend=FIRST", async (page) => {
    await choose(page, "sort-serving", "-Model");
    assert.equal((await records(page, "Serving"))[0].Model, "Wide small");
  }, PHONE));

test("a file that fails or hangs takes only its own part of a view", () =>
  small("show=regressed", async (page) => {
    let release;
    const held = new Promise((resume) => (release = resume));
    await page.route("**/places.js*", (route) => held.then(() => route.abort()));
    await page.locator(".findings a").first().click();
    await page.getByText("Still loading").waitFor();
    assert.match(await text(page), /abc7…abc8[^]*benchgrid bisect/);
    release();
    await drawn(page);
    assert.match(await text(page), /first\/places\.js could not be loaded[^]*abc7…abc8[^]*benchgrid bisect/);
    await click(page, "#view-trends");
    assert.ok(await page.isVisible("#choose-variant"));

    await page.unrouteAll();
    await page.clock.install();
    await page.route("**/runners.js*", () => {});
    await page.click("#view-runs");
    await page.locator('table[aria-label="Latest results"]').waitFor();
    await page.clock.fastForward(21000);
    await page.getByText(/runners\.js has not come in 20 seconds/).waitFor();
    assert.ok((await records(page, "Runs")).length > 0);
  }, { expectsErrors: true }));
