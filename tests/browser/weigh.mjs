// Prints what each view of the dashboard loads, uncompressed and with no cache, and fails if a target is missed.
// `node tests/browser/weigh.mjs` simulates 1,000 nights of 1,000 cells. With a data.js as its argument, it imports that.
import fs from "node:fs";
import os from "node:os";
import { VIEWS, drawn, openBrowser } from "./browser.mjs";
import { benchgrid, longSite } from "./sites.mjs";

const [FIRST_VIEW_BYTES, ANY_VIEW_BYTES] = [200_000, 1_000_000];
const [scratch, history] = [fs.mkdtempSync(`${os.tmpdir()}/benchgrid-weigh-`), process.argv[2]];
if (history) benchgrid(`${scratch}/it`, "history", "import", fs.realpathSync(history), "--default-backend=ATOM", "--site=site");
else longSite(`${scratch}/it`, 1000, 1000);

const browser = await openBrowser(scratch);
const then = new Date(Date.now() - 400 * 86400000).toISOString().slice(0, 10);
const more = ["trends&days=all", "trends&days=all&metric=mean_ttft_ms", `tradeoff&then=${then}`, "compare&days=all", "runs&days=all", "accuracy&days=all"];
let finding;
for (const view of [...VIEWS, ...more, "finding"]) {
  let first = "";
  const bytes = await browser.visit(`${browser.served("it")}${view === "finding" ? finding : `#view=${view}`}`, async (page) => {
    await drawn(page);
    finding ??= await page.locator(".findings a").first().getAttribute("href");
    first = (await page.locator(view === "overview" ? ".findings li" : ".notice:has(a)").allInnerTexts())[0]?.replaceAll("\n", " ") ?? "";
  });
  const isMet = bytes <= (view === "overview" ? FIRST_VIEW_BYTES : ANY_VIEW_BYTES);
  console.log(`${view.padEnd(40)} ${String(Math.round(bytes / 1000)).padStart(5)} KB ${isMet ? "" : "MISSED "}${first}`);
  if (!isMet) process.exitCode = 1;
}
await browser.close();
fs.rmSync(scratch, { recursive: true });
