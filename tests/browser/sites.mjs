// Builds the sites that the browser tests look at, through the real binary. All of their figures are simulated.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

const binary = path.resolve(process.env.BENCHGRID ?? `${import.meta.dirname}/../../target/debug/benchgrid`);
const DAY_MS = 86400000;

export const MARKUP = `=<img src=x onerror="window.hacked=1"></script>&amp;`;

export function benchgrid(folder, ...args) {
  fs.mkdirSync(folder, { recursive: true });
  return execFileSync(binary, args, { cwd: folder, env: {}, encoding: "utf8", stdio: "pipe" });
}

const suiteFile = (backend, hue) => ({
  version: 1,
  backend,
  tp: 2,
  image: { latest: "org/engine:1" },
  dashboard: { title: `Title ${MARKUP}`, logo: "logo.svg", hue_offset: hue },
  workloads: [{ isl: 128, osl: 16, concurrency: [4, 8] }],
  models: [
    { id: "odd", name: MARKUP, path: "org/odd" },
    { id: "plain", name: "Plain", path: "org/plain" },
    { id: "scored", name: "Scored", path: "org/scored", workloads: [{ task: "gsm8k" }], gates: { accuracy: 0.9 } },
    { id: "speech", name: "Speech", path: "org/speech", workloads: [{ name: "tts", dataset: "org/set", concurrency: 1 }] },
  ],
});

/** The model with markup in its name slows down on night 8, and one cell of Plain is missing on the last. */
function result(cell, night, speed) {
  if (cell.evaluation) return { results: { gsm8k: { "exact_match,none": 0.93, "exact_match_stderr,none": 0.01 } }, versions: {} };
  if (cell.model === "plain" && cell.concurrency === 8 && night === 10) return null;
  const throughput = speed * cell.concurrency ** 0.8 * (cell.model === "odd" && night >= 8 ? 0.8 : 1) * (1 + (night % 3) / 500);
  return {
    completed: cell.prompts, duration: 10, gpu_name: `GPU ${speed}`, output_throughput: throughput, total_token_throughput: 2 * throughput,
    mean_ttft_ms: 100, mean_tpot_ms: (1000 * cell.concurrency) / throughput, mean_audio_rtf: cell.model === "speech" ? 0.3 : 0,
  };
}

/** Ten nights of two backends, and an imported series that is no LLM cell. Returns the last report of the first backend. */
export function smallSite(folder) {
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(`${folder}/logo.svg`, '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><circle r="9" cx="10" cy="10"/></svg>');
  const entry = (night) => ({ date: Date.now() - night * DAY_MS, commit: { id: `c${night}` }, benches: [{ name: "parse", unit: "ns/iter", value: 50 + night }] });
  fs.writeFileSync(`${folder}/data.js`, `window.BENCHMARK_DATA = ${JSON.stringify({ entries: { Benchmark: [3, 2, 1].map(entry) } })}`);
  benchgrid(folder, "history", "import", "data.js", "--site", "site");
  for (const [suite, speed] of [["second", 120], ["first", 100]]) {
    fs.writeFileSync(`${folder}/${suite}.yaml`, JSON.stringify(suiteFile(suite.toUpperCase(), speed)));
    for (let night = 1; night <= 10; night++) {
      const now = new Date(Date.now() - (10 - night) * DAY_MS - speed * 1000).toISOString();
      benchgrid(folder, "matrix", `${suite}.yaml`, "--input=models=all", "--plan=plan.json", `--now=${now}`, `--run-id=${night}`, `--commit=abc${night}`);
      fs.rmSync(`${folder}/results`, { recursive: true, force: true });
      fs.mkdirSync(`${folder}/results`);
      for (const cell of JSON.parse(fs.readFileSync(`${folder}/plan.json`, "utf8")).cells) {
        const measured = result(cell, suite === "first" ? night : 1, speed);
        if (measured) fs.writeFileSync(`${folder}/results/${cell.id}.json`, JSON.stringify(measured));
      }
      benchgrid(folder, "report", "results", "--plan=plan.json", "--site=site", "--out=report");
      benchgrid(folder, "publish", "report", "--site=site");
    }
  }
  return JSON.parse(fs.readFileSync(`${folder}/report/report.json`, "utf8"));
}

/** 1,000 nights of 300 cells. */
export function longSite(folder) {
  const rows = ["suite,run,date,commit,backend,model,gpus,isl,osl,concurrency,output_throughput,total_throughput,mean_ttft_ms,mean_tpot_ms"];
  for (let night = 0; night < 1000; night++) {
    const date = new Date(Date.now() - (1000 - night) * DAY_MS).toISOString();
    for (let cell = 0; cell < 300; cell++) {
      const [model, isl, concurrency] = [Math.floor(cell / 10), cell % 2 ? 1024 : 8192, 4 << cell % 5];
      const speed = concurrency * (60 + model) * (1 + Math.sin(night * 7 + cell) / 100) * (model % 5 === 0 && night > 990 ? 0.9 : 1);
      rows.push(["nightly", night, date, `c${night}`, "B", `Model ${model}`, 8, isl, 1024, concurrency, speed, 2 * speed, 100, 1000 / speed].join());
    }
  }
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(`${folder}/history.csv`, rows.join("\n"));
  benchgrid(folder, "history", "import", "history.csv", "--site=site");
}
