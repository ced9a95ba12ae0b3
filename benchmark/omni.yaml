# yaml-language-server: $schema=suite.schema.json
# OmniInteract on MiniCPM-o: three workloads against one server. It runs on your machine only:
#   benchgrid run benchmark/omni.yaml --input models=all
version: 1
backend: vllm-omni
local_only: true
timeout_minutes: 300 # the first run downloads 7.81 GiB
server: { preset: vllm-omni, shared: true }
prompts: 4
warmups: 0

# The client needs a reference voice: put a WAV file at the path below, or change it.
client:
  command: >-
    vllm bench serve --omni --model {model} --host {host} --port {port}
    --backend openai-realtime-duplex --endpoint /v1/realtime
    --dataset-name omniinteract --dataset-path {dataset} --omniinteract-subsets {workload} --disable-shuffle
    --omniinteract-ref-audio reference.wav --omniinteract-max-video-duration-s 600 --omniinteract-output-dir {output_dir}
    --max-concurrency {concurrency} --num-prompts {prompts} --num-warmups {warmups}
    --percentile-metrics ttft,tpot,itl,e2el,audio_ttfp,audio_rtf,audio_duration
    --save-result --result-filename {result_file}

# A folder named by OMNIINTERACT_ROOT is used in place of the download.
workloads:
  - name: 1q1a
    dataset: &dataset lucky-lance/OmniInteract@e195f75fe2666fcc5fe74f537ae49ca143a79969
    dataset_env: &local OMNIINTERACT_ROOT
    concurrency: 2
  - { name: 1q1a_math, dataset: *dataset, dataset_env: *local, concurrency: 2 }
  - { name: 1qna, dataset: *dataset, dataset_env: *local, concurrency: 2 }

gates:
  fields: { omniinteract.artifacts_complete: true }
  files:
    - { path: output.wav, per_prompt: true, wav: { sample_rate: 24000, bits: 16 } } # silence is legal
    - { path: wav_transcript.json, per_prompt: true }
    - { path: events.json, per_prompt: true }
    - { path: result.json, per_prompt: true }
    - { path: official_eval_manifest.jsonl }
  show: { eligible: "omniinteract.eligible_for_official_eval of {prompts}" } # it never fails a cell

models:
  - { id: minicpm-o-4_5, name: MiniCPM-o-4_5, path: openbmb/MiniCPM-o-4_5, args: --trust-remote-code, client_args: --trust-remote-code }
