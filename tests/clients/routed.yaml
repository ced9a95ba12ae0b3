# SGLang's router over two of server.py, each on a node of its own. docs/reference/slurm.md says how to run it.
version: 1
local_only: true
manual: { nothing_ticked: all }
timeout_minutes: 15
slurm: { gpus_per_node: 4 }
servers:
  worker: { count: 2, gpus: 4, command: "python3 server.py {model} {host} {port}" }
  router: { preset: sglang-router, args: --policy round_robin, ready_minutes: 3 }
client: vllm
workloads: [{ isl: 64, osl: 32, concurrency: [2, 4], prompts: 8, warmups: 1 }]
models: [{ id: small, path: HuggingFaceTB/SmolLM2-135M-Instruct }]
