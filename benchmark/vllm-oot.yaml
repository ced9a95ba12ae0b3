# yaml-language-server: $schema=suite.schema.json
# ATOM as an out-of-tree vLLM plugin. It runs three nights a week, and by hand.
version: 1
include: common/vllm.yaml
backend: ATOM-vLLM
runner: atom-mi355-8gpu.predownload
client: atom
client_args: --trust-remote-code
args: --max-num-batched-tokens 16384 --max-model-len 16384

workloads:
  - { isl: 1024, osl: 1024, concurrency: &sweep [4, 8, 16, 32, 64] }
  - { isl: 8192, osl: 1024, concurrency: *sweep }
  - { isl: 1024, osl: 8192, concurrency: *sweep }
manual:
  allowed_concurrency: *sweep
  fail_on_branches: acceptance # a branch tries an upgrade, and passes only if it is as fast as main
inputs:
  vllm_commit: { description: The vLLM commit or tag that a branch builds, default: v0.19.0 }

families:
  kimi: { path: amd/Kimi-K2-Thinking-MXFP4 }
  qwen: { env: { ATOM_DISABLE_VLLM_PLUGIN_ATTENTION: 1 } }

# dashboard_name is what ATOM's own dashboard calls the model, so that its imported history continues here.
models:
  - { id: deepseek-r1-fp8, name: DeepSeek-R1 FP8 TP8, dashboard_name: DeepSeek-R1-0528, path: deepseek-ai/DeepSeek-R1-0528 }
  - id: deepseek-r1-mxfp4
    name: DeepSeek-R1 MXFP4 TP8
    dashboard_name: DeepSeek-R1-0528-MXFP4
    path: amd/DeepSeek-R1-0528-MXFP4
  - id: gpt-oss-120b
    name: gpt-oss-120b TP1
    dashboard_name: gpt-oss-120b
    path: openai/gpt-oss-120b
    tp: 1
    env: { AITER_QUICK_REDUCE_QUANTIZATION: null, ATOM_ENABLE_QK_NORM_ROPE_CACHE_QUANT_FUSION: 1 }
  - { id: kimi-k2-thinking-mxfp4-tp4, name: Kimi-K2-Thinking-MXFP4 TP4, dashboard_name: Kimi-K2-Thinking-MXFP4-tp4, family: kimi, tp: 4 }
  - { id: kimi-k2-thinking-mxfp4-tp8, name: Kimi-K2-Thinking-MXFP4 TP8, dashboard_name: Kimi-K2-Thinking-MXFP4-tp8, family: kimi }
  - id: qwen3-5-397b-a17b-fp8
    name: Qwen3.5-397B-A17B-FP8 TP8
    dashboard_name: Qwen3.5-397B-A17B-FP8
    path: Qwen/Qwen3.5-397B-A17B-FP8
    family: qwen
    limits: { skip: 1024x8192 }
  - id: qwen3-next-80b-a3b-instruct-fp8
    name: Qwen3-Next-80B-A3B-Instruct-FP8 TP8
    dashboard_name: Qwen3-Next-80B-A3B-Instruct-FP8
    path: Qwen/Qwen3-Next-80B-A3B-Instruct-FP8
    family: qwen

schedule:
  at: "15:30"
  days: [mon, wed, fri]
  except: kimi-k2-thinking-mxfp4-tp8 # by hand only
  repository: ROCm/ATOM

dashboard:
  hue_offset: 30
