# yaml-language-server: $schema=suite.schema.json
# Prefill and decode workers on several nodes, behind a router. The label, the partition and the paths are examples.
version: 1

runner: slurm-login # needs no GPU
slurm: { partition: gpu, gpus_per_node: 8, queue_minutes: 120 }
timeout_minutes: 120

image: "lmsysorg/sglang:latest"
container:
  options: [--gpus, all, --ipc, host, --ulimit, memlock=-1]
  devices: [/dev/infiniband]
  model_dirs: [/shared/models]

servers:
  prefill: { preset: sglang-prefill, gpus: 8 }
  decode: { preset: sglang-decode, gpus: 8 }
  router: sglang-pd-router
client: sglang-1

workloads:
  - { isl: 8192, osl: 1024, concurrency: [16, 64, 256] }

models:
  - id: r1
    name: DeepSeek-R1
    path: deepseek-ai/DeepSeek-R1-0528
    args: --trust-remote-code --disable-radix-cache
    variants:
      - {}
      - servers:
          prefill: { count: 2 }
          decode: { gpus: 16, args: "--tp-size {tp} --attn-dp-size {tp}" }
