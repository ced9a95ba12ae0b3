# yaml-language-server: $schema=suite.schema.json
# GSM8K accuracy of ATOM as a vLLM plugin, in tiers. A day runs all of its groups.
version: 1
include: common/vllm.yaml
backend: ATOM-vLLM
runner: atom-plugin-acc-validation-runner-vllm
client: lm-eval
client_args: --trust_remote_code
args: --max-num-batched-tokens 16384 --max-model-len 16384
inputs:
  vllm_commit: { description: The vLLM commit or tag that a branch builds, default: v0.19.0 }

workloads:
  - { task: gsm8k, fewshot: 3, concurrency: 65, retries: 1, metric: exact_match, filter: flexible-extract }

models:
  - { id: kimi-k2-5-mxfp4-tp4, name: Kimi-K2.5-MXFP4 TP4, path: amd/Kimi-K2.5-MXFP4-AttnFP8, tp: 4, tags: P0, gates: { accuracy: 0.92 } }
  - id: deepseek-v3-2-fp8-mtp-tp4
    name: DeepSeek-V3.2-FP8 MTP TP4
    path: deepseek-ai/DeepSeek-V3.2
    tp: 4
    args: [--speculative-config, '{"num_speculative_tokens": 3, "method": "mtp"}']
    workloads: [{ task: gsm8k, fewshot: 20, concurrency: 65, retries: 1, metric: exact_match, filter: flexible-extract }]
    gates: { accuracy: 0.93, min: { server_draft_acceptance_rate: 0.5 } } # the second bound is an example, not ATOM's
    tags: P0
  - { id: deepseek-r1-fp8-tp8, name: DeepSeek-R1-FP8 TP8, path: deepseek-ai/DeepSeek-R1-0528, tags: P1, gates: { accuracy: 0.93 } }
  - { id: llama-3-1-8b-instruct-tp1, name: Llama-3.1-8B-Instruct TP1, path: meta-llama/Llama-3.1-8B-Instruct, tp: 1, tags: P2, gates: { accuracy: 0.73 } }

schedule:
  at: "16:00"
  repository: ROCm/ATOM
  groups:
    first: { days: [mon, tue, wed, thu, fri, sat, sun], models: P0 }
    second: { days: [tue, thu, sat], models: P1 }
    third: { days: sat, models: P2 }

dashboard:
  hue_offset: 30
