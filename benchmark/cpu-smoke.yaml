# yaml-language-server: $schema=suite.schema.json
# A real sweep that needs no GPU. docs/reference/run.md says what to install.
version: 1
backend: transformers
local_only: true
manual: { nothing_ticked: all }
gpus: 0
timeout_minutes: 15

server:
  command: transformers serve {model} --host {host} --port {port} --device cpu --dtype float32
  ready_minutes: 5
client: aiperf
client_args: --use-legacy-max-tokens --no-gpu-telemetry --no-server-metrics
gates: { token_lengths: off } # this server refuses ignore_eos, which aiperf is then not given

workloads:
  - { isl: 32, osl: 8, ratio: 1, concurrency: [1, 2], prompts: 6, warmups: 1 }

models:
  - { id: smollm2-135m, name: SmolLM2-135M-Instruct, path: HuggingFaceTB/SmolLM2-135M-Instruct }
