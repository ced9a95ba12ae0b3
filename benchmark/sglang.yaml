# yaml-language-server: $schema=suite.schema.json
# ATOM as an SGLang plugin: a weekday rotation, and any model by hand.
version: 1
include: common/sglang.yaml
backend: ATOM-SGLang
runner: atom-mi355-8gpu-aac-runner
client: atom
client_args: --trust-remote-code

workloads:
  - { isl: 1024, osl: 1024, concurrency: &sweep [4, 8, 16, 32, 64] }
  - { isl: 8192, osl: 1024, concurrency: *sweep }

families:
  r1-fp8: { path: deepseek-ai/DeepSeek-R1-0528 }
  r1-fp4: { path: amd/DeepSeek-R1-0528-MXFP4-MTP-MoEFP4 }
  qwen-397b: { path: Qwen/Qwen3.5-397B-A17B-FP8 }

# dashboard_name is what ATOM's own dashboard calls the model, so that its imported history continues here.
models:
  - id: deepseek-r1-fp8-tp8
    name: DeepSeek-R1-0528 FP8 TP8
    dashboard_name: DeepSeek-R1-0528
    family: [deepseek, r1-fp8]
    tp: 8
  - id: deepseek-r1-fp8-tp4
    name: DeepSeek-R1-0528 FP8 TP4
    dashboard_name: DeepSeek-R1-0528-tp4
    family: [deepseek, r1-fp8]
    tp: 4
  - id: deepseek-r1-fp4-tp8
    name: DeepSeek-R1-0528-MXFP4 FP4 TP8
    dashboard_name: DeepSeek-R1-0528-MXFP4-MTP-MoEFP4
    family: [deepseek, r1-fp4]
    tp: 8
  - id: deepseek-r1-fp4-tp4
    name: DeepSeek-R1-0528-MXFP4 FP4 TP4
    dashboard_name: DeepSeek-R1-0528-MXFP4-tp4
    family: [deepseek, r1-fp4]
    tp: 4
  - id: deepseek-r1-fp4-tp8-ep8
    name: DeepSeek-R1-0528-MXFP4 FP4 TP8 EP8
    dashboard_name: DeepSeek-R1-0528-MXFP4-tp8-ep8
    family: [deepseek, r1-fp4]
    tp: 8
    args: --expert-parallel-size 8
  - id: qwen3-5-397b-a17b-fp8-tp4
    name: Qwen3.5-397B-A17B-FP8 TP4
    family: [qwen, qwen-397b]
    dashboard_name: Qwen3.5-397B-A17B-FP8-tp4
    tp: 4
  - id: qwen3-5-397b-a17b-fp8-tp8
    name: Qwen3.5-397B-A17B-FP8 TP8
    dashboard_name: Qwen3.5-397B-A17B-FP8
    family: [qwen, qwen-397b]
    tp: 8

schedule:
  at: "23:00"
  timezone: Asia/Shanghai
  repository: ROCm/ATOM # anywhere else, the schedule queues nothing
  groups:
    A-DEEPSEEK: { days: [mon, wed], models: deepseek }
    B-QWEN35: { days: [tue, thu], models: qwen }
    C-ALL: { days: fri, models: all }

confirm: paired # a suspect is run again in turns with the last good image

dashboard:
  title: ATOM benchmarks
  hue_offset: -30

workflow:
  name: ATOM SGLang Benchmark # other workflows listen for this title
  jobs: { plan: { permissions: { actions: read } } }
  steps:
    before_plan:
      - name: Wait up to two hours for tonight's image
        if: github.event_name == 'schedule'
        env: { GH_TOKEN: "${{ github.token }}" }
        run: |
          for _ in $(seq 24); do
            status=$(gh run list --workflow release.yml --limit 1 --json status --jq '.[0].status' || true)
            if [ "${status:-completed}" = completed ]; then break; fi
            sleep 300
          done
