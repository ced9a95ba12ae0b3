# Each ready-made client, against server.py. `run` beside this file runs it.
version: 1
local_only: true
manual: { nothing_ticked: all }
gpus: 0
timeout_minutes: 15
server: { command: "python3 server.py {model} {host} {port}", shared: true }
workloads: [{ isl: 64, osl: 32, concurrency: [1, 2], prompts: 8, warmups: 1 }]
families:
  small: { path: HuggingFaceTB/SmolLM2-135M-Instruct }
models:
  - { id: vllm, family: small, client: vllm }
  - { id: sglang, family: small, client: sglang-1 }
  - { id: aiperf, family: small, client: aiperf }
  - { id: guidellm, family: small, client: guidellm }
  - id: lm-eval
    family: small
    client: lm-eval
    client_args: --include_path sums --trust_remote_code
    workloads: [{ task: sums }]
    gates: { accuracy: 0.5 }
  - id: lm-eval-chat
    family: small
    client: lm-eval-chat
    client_args: --include_path sums --trust_remote_code --model_args timeout=600
    workloads: [{ task: sums }]
    gates: { accuracy: 0.5 }
