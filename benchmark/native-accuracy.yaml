# yaml-language-server: $schema=suite.schema.json
# GSM8K accuracy of ATOM's own engine. Pull requests run the models tagged pr, pushes add main, and nights run all.
version: 1
include: common/native.yaml
backend: ATOM
runner: linux-atom-do-mi350x-8
client: lm-eval
client_args: --trust_remote_code
paths: ["**"] # any push changes every model

workloads:
  - { task: gsm8k, fewshot: 3, concurrency: 65, metric: exact_match, filter: flexible-extract }

families:
  r1: { path: deepseek-ai/DeepSeek-R1-0528, tp: 8, gates: { accuracy: 0.94 } }
  r1-fp4: { path: amd/DeepSeek-R1-0528-MXFP4-MTP-MoEFP4, tp: 4, gates: { accuracy: 0.93 } }
  # A broken draft head leaves the score as it is, so the share of accepted drafts has a gate of its own.
  mtp:
    args: --method mtp --num-speculative-tokens 3
    metrics: { mtp_acceptance: { log: '\[MTP Stats *\].*Acceptance rate: ([0-9.]+)%', unit: "%" } }

models:
  - { id: deepseek-r1-0528, name: DeepSeek-R1-0528, family: r1 }
  - { id: deepseek-r1-0528-mtp, name: DeepSeek-R1-0528 MTP, family: [r1, mtp], tags: main, gates: { min: { mtp_acceptance: 62 } } }
  - { id: deepseek-r1-0528-fp4, name: DeepSeek-R1-0528-FP4, family: r1-fp4, tags: main }
  - { id: deepseek-r1-0528-fp4-mtp, name: DeepSeek-R1-0528-FP4 MTP, family: [r1-fp4, mtp], tags: pr, gates: { min: { mtp_acceptance: 59.3 } } }
  - id: gpt-oss-120b
    path: openai/gpt-oss-120b
    args: --gpu-memory-utilization 0.5
    client: lm-eval-chat
    client_args: --model_args max_gen_toks=2048
    gates: { accuracy: 0.87 }
    tags: pr

schedule: { at: "16:00", repository: ROCm/ATOM }
pull_request: { models: pr, repository: ROCm/ATOM }
push: { models: [pr, main], repository: ROCm/ATOM }
