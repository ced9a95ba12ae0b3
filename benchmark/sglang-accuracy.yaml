# yaml-language-server: $schema=suite.schema.json
# GSM8K accuracy of ATOM as an SGLang plugin: every night, and the models tagged pr on each pull request.
version: 1
include: common/sglang.yaml
backend: ATOM-SGLang
runner: linux-atom-mi35x-4
client: lm-eval
client_args: --trust_remote_code # lm-eval passes it to the tokenizer as trust_remote_code=True

workloads:
  - { task: gsm8k, fewshot: 3, concurrency: 65, retries: 1, metric: exact_match, filter: flexible-extract }

families:
  r1-fp8: { path: deepseek-ai/DeepSeek-R1-0528 }
  r1-fp4: { path: amd/DeepSeek-R1-0528-MXFP4-MTP-MoEFP4 }
  qwen-397b: { path: Qwen/Qwen3.5-397B-A17B-FP8, gates: { accuracy: 0.83 } }
  tp8: { tp: 8, runner: linux-atom-mi35x-8 }

# A score equal to its gate passes.
models:
  - { id: deepseek-r1-fp8-tp4, name: DeepSeek-R1-FP8 TP4, family: [deepseek, r1-fp8], tp: 4, gates: { accuracy: 0.91 }, tags: pr }
  - { id: deepseek-r1-fp8-tp8, name: DeepSeek-R1-FP8 TP8, family: [deepseek, r1-fp8, tp8], gates: { accuracy: 0.93 } }
  - { id: deepseek-r1-fp4-tp4, name: DeepSeek-R1-FP4 TP4, family: [deepseek, r1-fp4], tp: 4, gates: { accuracy: 0.91 }, tags: pr }
  - { id: deepseek-r1-fp4-tp8, name: DeepSeek-R1-FP4 TP8, family: [deepseek, r1-fp4, tp8], gates: { accuracy: 0.93 } }
  - id: qwen3-5-35b-a3b-fp8-tp2
    name: Qwen3.5-35B-A3B-FP8 TP2
    path: Qwen/Qwen3.5-35B-A3B-FP8
    family: qwen
    tp: 2
    gates: { accuracy: 0.76 }
    tags: pr
  - id: qwen3-5-35b-a3b-tp2
    name: Qwen3.5-35B-A3B TP2
    path: Qwen/Qwen3.5-35B-A3B
    family: qwen
    tp: 2
    gates: { accuracy: 0.83 }
  - { id: qwen3-5-397b-a17b-fp8-tp4, name: Qwen3.5-397B-A17B-FP8 TP4, family: [qwen, qwen-397b], tp: 4 }
  - { id: qwen3-5-397b-a17b-fp8-tp8, name: Qwen3.5-397B-A17B-FP8 TP8, family: [qwen, qwen-397b, tp8] }

schedule: { at: "18:00", repository: ROCm/ATOM }
pull_request: { models: pr, repository: ROCm/ATOM }

dashboard:
  hue_offset: -30
