// A server and a client for the Slurm tests. A server notes where it runs in `seen`; one that is given others asks them all.
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

const [kind, ...rest] = process.argv.slice(2);
const { CUDA_VISIBLE_DEVICES: gpus, ROCR_VISIBLE_DEVICES: rocr, SLURM_JOB_ID: job, BENCHGRID_RANK: rank, SPEED = "100" } = process.env;

if (kind === "client") {
  const [url, result] = rest;
  const speed = Number(await (await fetch(url)).text());
  fs.writeFileSync("measuring", os.hostname());
  while (fs.existsSync("hold")) await sleep(50);
  const figures = { output_throughput: speed, total_token_throughput: 3 * speed, mean_ttft_ms: 5, mean_tpot_ms: 5 };
  fs.writeFileSync(result, JSON.stringify({ num_prompts: 10, completed: 10, duration: 1, ...figures }));
} else {
  const [host, port, ...more] = rest;
  console.log(`${kind} is loading on ${os.hostname()}`);
  fs.appendFileSync("seen", `${JSON.stringify({ kind, node: os.hostname(), pid: process.pid, host, gpus, rocr, job, rank, more })}\n`);
  const others = more.filter((word) => word.startsWith("http://"));
  const speed = async () => {
    let sum = others.length ? 0 : Number(fs.existsSync("speed") ? fs.readFileSync("speed", "utf8") : SPEED);
    for (const url of others) sum += Number(await (await fetch(url)).text());
    return String(sum);
  };
  // It fails if a server that it names is not up yet.
  await speed();
  http.createServer(async (_, response) => response.end(await speed())).listen(Number(port), host);
}
