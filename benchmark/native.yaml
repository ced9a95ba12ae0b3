# yaml-language-server: $schema=suite.schema.json
# ATOM's own engine: every variant each night, and a single quick cell by hand.
version: 1
include: common/native.yaml
backend: ATOM
runner: atom-mi355-8gpu.predownload
client: atom
client_args: --trust-remote-code

workloads:
  - { isl: 1024, osl: 1024, concurrency: &sweep [4, 8, 16, 32, 64, 128, 256, 512, 1024] }
  - { isl: 8192, osl: 1024, concurrency: *sweep }
limits: { max_concurrency: 256 }
manual:
  param_lists: 1024,1024,128,0.8
  runners: [atom-mi355-8gpu.predownload, linux-atom-do-mi350x-8] # the form also has `args` and `profile`

# A run by hand can put rocm-trace-lite around the server. It then moves no baseline.
inputs:
  rtl: { description: Trace the kernels with rtl, default: "off", options: ["off", "on"] }
env: { RTL: "{rtl}" }
server:
  command: [sh, -c, 'if [ "$RTL" = on ]; then set -- rtl trace -o "$0/rtl.db" -- "$@"; fi; exec "$@"', "{output_dir}",
    python3, -m, atom.entrypoints.openai_server, --model, "{model}", --host, "{host}", --server-port, "{port}", "{args}"]

families:
  remote-code: { args: --trust-remote-code }

# A variant of {} is the plain model. One checkbox covers all of a model's variants.
models:
  - id: deepseek-r1-0528
    name: DeepSeek-R1-0528
    path: deepseek-ai/DeepSeek-R1-0528
    tp: 8
    variants:
      - {}
      - &mtp3-chat { suffix: -mtp3, args: &mtp3 --method mtp --num-speculative-tokens 3, client_args: --use-chat-template }
  - id: deepseek-v4-pro
    name: DeepSeek-V4-Pro
    path: deepseek-ai/DeepSeek-V4-Pro
    tp: 8
    env: { AITER_BF16_FP8_MOE_BOUND: 0, ATOM_MOE_GU_ITLV: 1 }
    variants:
      - {}
      - *mtp3-chat
      - suffix: -dpa
        label: DP
        formerly: [-dp, DeepSeek-V4-Pro DPA]
        args: --enable-dp-attention --gpu-memory-utilization 0.85
        limits: { min_concurrency: 64, max_concurrency: 1024 }
  - id: deepseek-r1-0528-mxfp4
    name: DeepSeek-R1-0528-MXFP4
    path: amd/DeepSeek-R1-0528-MXFP4-MTP-MoEFP4
    tp: 4
    variants: [{}, *mtp3-chat]
  - { id: glm-5-fp8, name: GLM-5-FP8, path: zai-org/GLM-5-FP8, tp: 8 }
  - { id: glm-5.1-fp4, name: GLM-5.1-MXFP4, path: amd/GLM-5.1-MXFP4, tp: 4 }
  - { id: gpt-oss-120b, path: openai/gpt-oss-120b, args: --gpu-memory-utilization 0.9 }
  - { id: kimi-k25-mxfp4, name: Kimi-K2.5-MXFP4, path: amd/Kimi-K2.5-MXFP4, family: remote-code, tp: 4 }
  - { id: MiniMax-M2.7, path: MiniMaxAI/MiniMax-M2.7, family: remote-code, tp: 2 }
  - { id: MiniMax-M2.7-MXFP4, path: amd/MiniMax-M2.7-MXFP4, family: remote-code, tp: 1 }
  - id: qwen35-397b-fp8
    name: Qwen3.5-397B-A17B-FP8
    path: Qwen/Qwen3.5-397B-A17B-FP8
    tp: 4
    variants: [{}, { suffix: -mtp3, args: *mtp3 }]
  - { id: qwen35-397b-mxfp4, name: Qwen3.5-397B-A17B-MXFP4, path: amd/Qwen3.5-397B-A17B-MXFP4, tp: 4 }
  - id: llama-3-3-70b-instruct-mxfp4
    name: Llama-3.3-70B-Instruct-MXFP4
    formerly: Llama-3.3-70B-Instruct-MXFP4-Preview
    path: amd/Llama-3.3-70B-Instruct-MXFP4-Preview
    tp: 1

max_parallel: 8 # the number of runners, since GitHub cancels a job that waits 24 hours
schedule: { at: "17:00", repository: ROCm/ATOM }

profile_budget: 3 # the worst new regressions get a trace the same night
