# yaml-language-server: $schema=suite.schema.json
# A benchgrid suite. `benchgrid check` shows what it would run, and `benchgrid generate` writes its workflow.
version: 1
backend: vLLM
runner: self-hosted # the label of your GPU runners
server: vllm # or sglang, atom, or your own command
client: vllm

# The main branch pulls this image and publishes. Other branches build ./Dockerfile and never publish.
image:
  latest: vllm/vllm-openai:latest
  build: { repository: registry.example.com/your-team/vllm } # where a branch's image is pushed
container:
  options: [--gpus, all, --ipc, host]
  mounts: ["huggingface:/root/.cache/huggingface"] # a volume, so that a model is downloaded once
  secrets: [HF_TOKEN]

# Each concurrency is a cell: 10 x that many prompts, after 2 x that many warm-ups, on a fresh server.
workloads:
  - { isl: 1024, osl: 1024, concurrency: [4, 16, 64] }

# What models share. A family's name also selects its models.
families:
  qwen: { args: --max-model-len 8192 }

# Each model gets a checkbox.
models:
  - { id: qwen3-0.6b, path: Qwen/Qwen3-0.6B, family: qwen }
  - id: qwen3-8b
    path: Qwen/Qwen3-8B
    family: qwen
    variants:
      - {}
      - { suffix: -tp2, tp: 2 }

schedule:
  at: "02:17"
  timezone: UTC
  groups:
    small: { days: [mon, tue, wed, thu], models: qwen3-0.6b }
    everything: { days: fri, models: all }

# Where the workflow gets benchgrid: the action of the repository that you installed it from, or a binary.
# workflow:
#   install: { action: OWNER/benchgrid@COMMIT }
