# yaml-language-server: $schema=suite.schema.json
# A real sweep that needs no GPU. The README says what to install.
version: 1
backend: llama.cpp
local_only: true
manual: { nothing_ticked: all }
gpus: 0
timeout_minutes: 15
container: { engine: none, model_dirs: [smoke/models] }

server: { preset: llama.cpp, ready_minutes: 5, shared: true }
args: --ctx-size 1024 --parallel 2 --threads 1
client: aiperf
client_args: --use-legacy-max-tokens --connection-reuse-strategy never # this server closes idle connections

workloads:
  - { isl: 32, osl: 16, ratio: 1, concurrency: [1, 2], prompts: 6, warmups: 1 }

models:
  - id: smollm2-135m
    name: SmolLM2-135M-Instruct
    path: smollm2-135m.gguf
    tokenizer: HuggingFaceTB/SmolLM2-135M-Instruct
