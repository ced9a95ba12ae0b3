// Builds the sites that the browser tests look at, through the real binary. All of their figures are simulated.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

export const binary = path.resolve(process.env.BENCHGRID ?? `${import.meta.dirname}/../../target/debug/benchgrid`);
const DAY_MS = 86400000;

export const MARKUP = `=<img src=x onerror="window.hacked=1"></script>&amp;`;

export function benchgrid(folder, ...args) {
  fs.mkdirSync(folder, { recursive: true });
  return execFileSync(binary, args, { cwd: folder, env: {}, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
}

const suiteFile = (backend, night) => ({
  version: 1,
  backend,
  tp: backend === "FIRST" ? 2 : 4,
  hardware: { small: { price: 2 }, large: { price: 9 } },
  image: { latest: `org/engine:${night}` },
  dashboard: { title: `Title ${MARKUP}`, logo: "logo.svg" },
  workloads: [{ isl: 128, osl: 16, concurrency: [4, 8] }],
  models: [
    { id: "odd", name: MARKUP, path: "org/odd" },
    { id: "plain", name: "Plain", path: "org/plain", args: night >= 6 ? "--fast" : "" },
    { id: "wide", name: "Wide", path: "org/wide", matrix: { hardware: ["small", "large"] } },
    { id: "slowed", name: "Slowed", path: "org/slowed" },
    { id: "skipped", name: "Skipped", path: "org/skipped" },
    { id: "scored", name: "Scored", path: "org/scored", workloads: [{ task: "gsm8k" }], gates: { accuracy: 0.9 } },
    { id: "speech", name: "Speech", path: "org/speech", workloads: [{ name: "tts", dataset: "org/set", concurrency: 1 }] },
  ],
});

/** The model with markup in its name slows down on night 8, Slowed does on night 5, and a cell of Plain dies on the last. */
function result(cell, night, speed) {
  if (cell.evaluation) return { results: { gsm8k: { "exact_match,none": 0.93, "exact_match_stderr,none": 0.01 } }, versions: {} };
  if (cell.model === "plain" && cell.concurrency === 8 && night === 10) return { completed: 0, duration: 1 };
  const isSlow = (cell.model === "odd" && night >= 8) || (cell.model === "slowed" && night >= 5);
  const throughput = speed * cell.concurrency ** 0.8 * (isSlow ? 0.8 : 1) * (cell.hardware === "large" ? 2 : 1) * (1 + (night % 3) / 500);
  return {
    completed: cell.prompts, duration: 900, gpu_name: `GPU ${speed}`, output_throughput: throughput, total_token_throughput: 2 * throughput,
    mean_ttft_ms: 25 * cell.concurrency, p99_ttft_ms: 300, mean_tpot_ms: (1000 * cell.concurrency) / throughput, mean_audio_rtf: cell.model === "speech" ? 0.3 : 0,
  };
}

/** Ten nights of two backends, and an imported series that is no LLM cell. */
export function smallSite(folder) {
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(`${folder}/logo.svg`, '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><circle r="9" cx="10" cy="10"/></svg>');
  importPoints(folder, [3, 2, 1].map((daysAgo) => ({ daysAgo, benches: [{ name: "parse", unit: "ns/iter", value: 50 + daysAgo }] })));
  for (const [suite, speed] of [["second", 120], ["first", 100]]) {
    for (let night = 1; night <= 10; night++) {
      fs.writeFileSync(`${folder}/${suite}.yaml`, JSON.stringify(suiteFile(suite.toUpperCase(), night)));
      const now = new Date(Date.now() - (10 - night) * DAY_MS - speed * 1000).toISOString();
      const models = suite === "first" && night > 7 ? "odd,plain,wide,slowed,scored,speech" : "all";
      benchgrid(folder, "matrix", `${suite}.yaml`, `--input=models=${models}`, "--plan=plan.json", `--now=${now}`, `--run-id=${night}`, `--commit=abc${night}`);
      fs.rmSync(`${folder}/results`, { recursive: true, force: true });
      fs.mkdirSync(`${folder}/results`);
      for (const cell of JSON.parse(fs.readFileSync(`${folder}/plan.json`, "utf8")).cells) {
        const repeats = (cell.model === "wide" ? [0.99, 1, 1.01] : [1]).map((factor) => result(cell, suite === "first" ? night : 1, speed * factor));
        fs.writeFileSync(`${folder}/results/${cell.id}.json`, repeats.map((one) => JSON.stringify({ ...one, gpu_name: `GPU ${speed}` })).join("\n"));
      }
      benchgrid(folder, "report", "results", "--plan=plan.json", "--site=site", "--out=report");
      benchgrid(folder, "publish", "report", "--site=site");
      if (suite === "first" && night === 7) benchgrid(folder, "accept", "slowed", "--suite=first", "--reason=Safer cache", "--site=site");
    }
  }
  benchgrid(folder, "exclude", "3", "--suite=second", "--reason=A noisy neighbour", "--site=site");
}

const CLIENT = `c=$2; echo '{"completed": '$3', "duration": 60, "output_throughput": '$((20000 * c / (c + 64)))', "mean_ttft_ms": '$((c * 4))', "p99_ttft_ms": '$((c * 10))', "mean_tpot_ms": 10}' > $1`;

const sweepSuite = {
  version: 1,
  price: 3.6,
  gpus: 2,
  image: { latest: "org/engine:1" },
  latency_target: { p99_ttft_ms: 500 },
  workloads: [{ isl: 128, osl: 16, concurrency: [4, 32, 64] }],
  models: [
    { id: "m", name: "M", path: "org/m", args: "--kv {kv}", matrix: { kv: ["bf16", "fp8"] } },
    { id: "wide", name: "Wide", path: "org/m", gpus: 8 },
    { id: "old", name: "Old", path: "org/m" },
    { id: "flaky", name: "Flaky", path: "org/flaky" },
    { id: "parked", name: "Parked", path: "org/parked", known_issue: { reason: "Bug 7", link: "https://example.com/7", until: "2999-01-01" } },
  ],
};

/**
 * Ten nights of four configurations of one model. `fp8` is the fastest and drifts down by 3%, and Old leaves while it is
 * regressed. Flaky ends with a partial and a missing cell, Parked with a known crash, and the last run has a given image.
 * A second suite searches for its load.
 */
export function sweepSite(folder) {
  const beginNight = (night, plan) => {
    benchgrid(folder, "matrix", ...plan, "--plan=plan.json", `--now=${new Date(Date.now() - (10.5 - night) * DAY_MS).toISOString()}`, `--run-id=${night}`, `--commit=abc${night}`);
    fs.rmSync(`${folder}/results`, { recursive: true, force: true });
    fs.mkdirSync(`${folder}/results`);
    return () => {
      benchgrid(folder, "report", "results", "--plan=plan.json", "--site=site", "--out=report", "--dashboard-url=https://example.com/site/");
      benchgrid(folder, "publish", "report", "--site=site");
    };
  };
  fs.mkdirSync(folder, { recursive: true });
  for (const night of [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10.1]) {
    fs.writeFileSync(`${folder}/sweep.yaml`, JSON.stringify({ ...sweepSuite, models: sweepSuite.models.filter(({ id }) => id !== "old" || night < 10) }));
    const finish = beginNight(night, ["sweep.yaml", "--input=models=all", ...(night > 10 ? ["--input=image=org/engine:given"] : [])]);
    for (const cell of JSON.parse(fs.readFileSync(`${folder}/plan.json`, "utf8")).cells) {
      const strength = { m: cell.variant === "-kvfp8" ? (night > 7 ? 1.164 : 1.2) : 1, wide: 2, old: night > 6 ? 1.3 : 2 }[cell.model] ?? 1;
      const throughput = 100 * cell.concurrency * strength * (1 + (Math.floor(night) % 2) / 1000);
      const found = { completed: cell.prompts, duration: 60, output_throughput: throughput, mean_ttft_ms: 5 * cell.concurrency, p99_ttft_ms: 10 * cell.concurrency, mean_tpot_ms: 10 };
      if (cell.model === "flaky" && night >= 9 && cell.concurrency === 4) continue;
      if (cell.model === "flaky" && night >= 9 && cell.concurrency === 32) Object.assign(found, { num_prompts: cell.prompts, completed: 300 });
      if (cell.model === "parked" && night >= 8) found.completed = 0;
      fs.writeFileSync(`${folder}/results/${cell.id}.json`, JSON.stringify(found));
    }
    finish();
  }
  const workloads = [{ isl: 128, osl: 16, concurrency: { search: [1, 256] } }];
  const client = { command: ["/bin/sh", "client.sh", "{result_file}", "{concurrency}", "{prompts}"] };
  fs.writeFileSync(`${folder}/client.sh`, CLIENT);
  fs.writeFileSync(`${folder}/searched.yaml`, JSON.stringify({ version: 1, gpus: 1, client, workloads, latency_target: { p99_ttft_ms: 205 }, models: [{ id: "s", name: "Searched", path: "org/s" }] }));
  const finish = beginNight(10, ["searched.yaml", "--input=models=all"]);
  benchgrid(folder, "run", "--plan=plan.json", "--out=results");
  finish();
}

function importPoints(folder, nights) {
  const entry = ({ daysAgo, benches }) => ({ date: Date.now() - daysAgo * DAY_MS, commit: { id: daysAgo < 4 ? "same" : `c${daysAgo}` }, benches });
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(`${folder}/data.js`, `window.BENCHMARK_DATA = ${JSON.stringify({ entries: { Benchmark: nights.map(entry) } })}`);
  benchgrid(folder, "history", "import", "data.js", "--site", "site");
}

/** 200 nights in ATOM's form, with models that come and go, and scores beside throughputs. */
export function mixedSite(folder) {
  const nights = [];
  for (let daysAgo = 200; daysAgo >= 0; daysAgo--) {
    const [benches, wobble] = [[], 1 + Math.sin(daysAgo * 7) / 500];
    const serve = (model, factor = 1, backend = "A") => {
      for (const load of [4, 8]) {
        const [name, extra] = [`${backend}::${model} 128/16 c=${load}`, `Docker: org/image-${load}:1`];
        benches.push({ name: `${name} throughput (tok/s)`, unit: "tok/s", value: 50 * load * factor * wobble, extra }, { name: `${name} TPOT (ms)`, unit: "ms", value: 10 + load, extra });
      }
    };
    const score = (model, value, threshold) => benches.push({ name: `A::${model} accuracy (GSM8K)`, unit: "score", value: value * wobble, extra: `Threshold: ${threshold}` });
    if (daysAgo > 100) serve("Gone", daysAgo < 105 ? 0.5 : 1);
    serve("Both", daysAgo < 150 ? 0.9 : 1);
    serve("MiniMax", daysAgo < 3 ? 0.93 : 1);
    serve("Meta");
    if (daysAgo < 40 && (daysAgo < 12 || daysAgo > 16)) serve("Meta", 1.1, "B");
    if (daysAgo > 100) serve("Gone", 1, "0ld");
    if (daysAgo > 100) score("Sunk", daysAgo < 103 ? 0.7 : 0.9, 0.8);
    score("Both", 0.9, 0.8);
    score("Low", 0.84, daysAgo > 5 ? 0.5 : 0.94);
    score("Collapsed", daysAgo < 20 ? 0.07 : 0.82, 0.8);
    benches.push({ name: "A::Both MTP acceptance (%)", unit: "%", value: daysAgo === 0 ? 0 : 45 * wobble });
    nights.push({ daysAgo, benches });
  }
  importPoints(folder, nights);
}

export function longSite(folder, nights, cells) {
  const rows = ["suite,run,date,commit,backend,model,gpus,isl,osl,concurrency,output_throughput,total_throughput,mean_ttft_ms,mean_tpot_ms"];
  for (let night = 0; night < nights; night++) {
    const date = new Date(Date.now() - (nights - night) * DAY_MS).toISOString().slice(0, 10);
    for (let cell = 0; cell < cells; cell++) {
      const [model, isl, concurrency] = [Math.floor(cell / 10), cell % 2 ? 1024 : 8192, 4 << cell % 5];
      const speed = concurrency * (60 + model) * (1 + Math.sin(night * 7 + cell) / 100) * (model % 5 === 0 && night > nights - 10 ? 0.9 : 1);
      const figures = [speed, 2 * speed, 1e5 / speed, (1000 * concurrency) / speed].map((value) => value.toFixed(2));
      rows.push(["nightly", night, date, `c${night}`, "B", `Model ${model}`, 8, isl, 1024, concurrency, ...figures].join());
    }
  }
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(`${folder}/history.csv`, rows.join("\n"));
  benchgrid(folder, "history", "import", "history.csv", "--site=site");
}
