# The seed from which suites are mutated.
version: 1
backend: vLLM
server: { preset: vllm, stall_seconds: 60, fatal_log: ['fault \d+'] }
client: vllm
image: { latest: "vllm/vllm-openai:latest", build: { repository: registry.example.com/team/vllm } }
container: { options: [--gpus, all], mounts: ["huggingface:/root/.cache/huggingface"], secrets: [HF_TOKEN] }
metrics: { acceptance: { log: 'rate: ([0-9.]+)', better: higher } }
workloads:
  - { isl: 1024, osl: 1024, concurrency: [4, 16, 64] }
  - { isl: 8192, osl: 1024, concurrency: { search: [1, 256] } }
latency_target: { p99_ttft_ms: 2000, tokens_per_user: 50 }
families:
  qwen: { args: --max-model-len 8192 }
models:
  - { id: qwen3-0.6b, path: Qwen/Qwen3-0.6B, family: qwen }
  - { id: qwen3-8b, path: Qwen/Qwen3-8B, family: qwen, variants: [{}, { suffix: -tp2, tp: 2 }] }
schedule:
  at: "02:17"
  timezone: UTC
  groups:
    small: { days: [mon, tue, wed, thu], models: qwen3-0.6b }
    everything: { days: fri, models: all }
