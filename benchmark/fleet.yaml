# yaml-language-server: $schema=suite.schema.json
# One suite for two kinds of GPU and two engines. The labels, the prices and the repository are examples.
version: 1

hardware:
  h200:
    runner: gpu-h200
    price: 3.5
    container: { options: [--gpus, all] }
  mi355x:
    runner: gpu-mi355x
    price: 3
    container: { devices: [/dev/kfd, /dev/dri], options: [--group-add, video] }

backends:
  vllm: { server: vllm, client: vllm, args: --no-enable-prefix-caching, image: "vllm/vllm-openai:latest" }
  sglang: { server: sglang, client: sglang-1, args: --disable-radix-cache, image: "lmsysorg/sglang:latest" }

overrides:
  - { where: { hardware: mi355x, backend: vllm }, image: "rocm/vllm:latest" }
  - { where: { hardware: mi355x, backend: sglang }, image: "rocm/sgl-dev:latest" }

# Other branches build each image that their cells need. Give these your own registry and Dockerfiles.
image:
  build:
    repository: registry.example.com/team/fleet
    dockerfile: docker/{backend}-{hardware}.Dockerfile

container:
  options: [--ipc, host]
  mounts: ["huggingface:/root/.cache/huggingface"]
  secrets: [HF_TOKEN]

matrix:
  hardware: [h200, mi355x]
  backend: [vllm, sglang]

timeout_minutes: 60
workloads:
  - { isl: 1024, osl: 1024, concurrency: [4, 64] }
  - { isl: 8192, osl: 1024, concurrency: 64 }

models:
  - id: r1
    name: DeepSeek-R1
    path: deepseek-ai/DeepSeek-R1-0528
    args: --trust-remote-code
    paths: [models/deepseek/**]
    matrix:
      tp: [4, 8]
      exclude: [{ hardware: h200, tp: 4 }]
  - id: qwen3-8b
    name: Qwen3-8B
    path: Qwen/Qwen3-8B
    paths: [models/qwen/**]
    tags: small

schedule: { at: "02:17", budget_gpu_hours: 24, repository: example/fleet }
push: { repository: example/fleet }
pull_request:
  labels: { benchmark: changed, benchmark-small: small+h200 }
  repository: example/fleet
manual: { max_gpu_hours: 100 }

workflow:
  install: { action: ./ }
  deadline_hours: 8
