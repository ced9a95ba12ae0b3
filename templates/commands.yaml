# The ready-made commands that a suite names with `server:`, `servers:` and `client:`.
# A nested list is left out when one of its placeholders has no value.
# A client's `defaults` fix what its tool leaves open. Each is left out if `client_args` holds a text of its `unless`.
servers:
  vllm:
    command: vllm serve {model} --host {host} --port {port} {args}
    profile_args: &torch [--profiler-config, '{"profiler": "torch", "torch_profiler_dir": "{trace_dir}"}']
    spanning_args: --nnodes {nodes} --node-rank {rank} --master-addr {head_host} --master-port {head_port}
    follower_args: --headless
    versions: &python
      [python3, -c, "import importlib.metadata as m; [print(d.name, d.version, sep='==') for d in m.distributions()]"]
    fatal_log: &fatal
      - EngineDeadError
      - &gpu 'Memory access fault by GPU|(CUDA|HIP) error: an illegal|Watchdog caught collective operation timeout'
  vllm-omni:
    command: vllm serve {model} --omni --host {host} --port {port} {args}
    profile_args: *torch
    versions: *python
    fatal_log: *fatal
    exclusive: false # its stages choose their own GPUs
  sglang:
    command: python3 -m sglang.launch_server --model-path {model} --host {host} --port {port} {args}
    port: 30000
    versions: *python
    spanning_args: --nnodes {nodes} --node-rank {rank} --dist-init-addr {head_host}:{head_port}
    fatal_log: [Received sigquit from a child process, *gpu]
  atom:
    command: python3 -m atom.entrypoints.openai_server --model {model} --host {host} --server-port {port} {args}
    tp_flag: -tp
    versions: *python
    profile_args: --torch-profiler-dir {trace_dir}
    fatal_log: [*gpu]
  llama.cpp:
    command: llama-server --model {model} --host {host} --port {port} --metrics {args}
    port: 8080
    versions: [sh, -c, "llama-server --version 2>&1 | sed -n 's/^version: /llama.cpp==/p' | tr -d '(,)' | tr ' ' -"]
    fatal_log: ['GGML_ASSERT\(.*\) failed', *gpu]

# A router's roles must be called `prefill` and `decode`, or `worker`.
roles:
  sglang-prefill:
    preset: sglang
    phase: prefill
    args: --disaggregation-mode prefill --disaggregation-bootstrap-port {side_port}
  sglang-decode:
    preset: sglang
    phase: decode
    args: --disaggregation-mode decode
  sglang-pd-router:
    gpus: 0
    command: [python3, -m, sglang_router.launch_router, --pd-disaggregation,
      [--prefill, "{prefill.url}", "{prefill.side_port}"], [--decode, "{decode.url}"],
      --host, "{host}", --port, "{port}", --prometheus-host, "{host}", --prometheus-port, "{side_port}", "{args}"]
    health: /readiness # /health answers before it has a worker
  sglang-router:
    gpus: 0
    command: [python3, -m, sglang_router.launch_router, --worker-urls, "{worker.urls}",
      --host, "{host}", --port, "{port}", --prometheus-host, "{host}", --prometheus-port, "{side_port}", "{args}"]
    health: /readiness
  vllm-prefill:
    preset: vllm
    phase: prefill
    args: [--kv-transfer-config, '{"kv_connector": "NixlConnector", "kv_role": "kv_producer"}']
    env: &nixl { VLLM_NIXL_SIDE_CHANNEL_HOST: "{host}", VLLM_NIXL_SIDE_CHANNEL_PORT: "{side_port}" }
  vllm-decode:
    preset: vllm
    phase: decode
    args: [--kv-transfer-config, '{"kv_connector": "NixlConnector", "kv_role": "kv_consumer"}']
    env: *nixl
  vllm-pd-router:
    gpus: 0
    command: [vllm-router, --vllm-pd-disaggregation, [--prefill, "{prefill.url}"], [--decode, "{decode.url}"],
      --host, "{host}", --port, "{port}", --prometheus-host, "{host}", --prometheus-port, "{side_port}", "{args}"]
  vllm-router:
    gpus: 0
    command: [vllm-router, --worker-urls, "{worker.urls}",
      --host, "{host}", --port, "{port}", --prometheus-host, "{host}", --prometheus-port, "{side_port}", "{args}"]

clients:
  # A suite's ratio r means lengths in [r * len, len]. vLLM draws from [len * (1 - r), len * (1 + r)],
  # so it is given the middle of the range and the spread around it.
  vllm:
    command: [vllm, bench, serve, --model, "{model}", --served-model-name, "{served_model}", [--tokenizer, "{model_tokenizer}"],
      --base-url, "{url}", --dataset-name, "{dataset_name}",
      [--dataset-path, "{dataset}"],
      [--random-input-len, "{mean_isl}", --random-output-len, "{mean_osl}", --random-range-ratio, "{spread}", --ignore-eos],
      [--max-concurrency, "{concurrency}"], [--request-rate, "{rate}"], --num-prompts, "{prompts}", --num-warmups, "{warmups}",
      [--seed, "{shared_seed}"],
      --percentile-metrics, "ttft,tpot,itl,e2el", --save-result, --result-filename, "{result_file}", "{args}"]
    defaults: # it refuses a temperature for what generates no text
      - { args: [--temperature, "0"], unless: [temperature, embeddings, rerank, pooling, openai-audio] }
  vllm-omni:
    command: [vllm, bench, serve, --omni, --model, "{model}", --served-model-name, "{served_model}", [--tokenizer, "{model_tokenizer}"],
      --host, "{host}", --port, "{port}",
      --dataset-name, "{dataset_name}", [--dataset-path, "{dataset}"],
      [--random-input-len, "{mean_isl}", --random-output-len, "{mean_osl}", --random-range-ratio, "{spread}"],
      [--max-concurrency, "{concurrency}"], [--request-rate, "{rate}"], --num-prompts, "{prompts}", --num-warmups, "{warmups}",
      [--seed, "{shared_seed}"],
      --save-result, --result-filename, "{result_file}", "{args}"]
    defaults: # speech and pictures are sampled as the model's own stages say
      - { args: [--temperature, "0"], unless: [temperature, speech, tts, realtime, image, video] }
  # ATOM's and SGLang's clients send a temperature of 0 by themselves.
  atom:
    command: [python3, -m, atom.benchmarks.benchmark_serving, --backend, vllm, --model, "{model}",
      --served-model-name, "{served_model}", [--tokenizer, "{model_tokenizer}"],
      --base-url, "{url}",
      --dataset-name, "{dataset_name}", [--dataset-path, "{dataset}"],
      [--random-input-len, "{isl}", --random-output-len, "{osl}", --random-range-ratio, "{ratio}", --ignore-eos],
      [--max-concurrency, "{concurrency}"], [--request-rate, "{rate}"], --num-prompts, "{prompts}", --num-warmups, "{warmups}",
      [--seed, "{shared_seed}"],
      --percentile-metrics, "ttft,tpot,itl,e2el", --save-result, --result-filename, "{result_file}", "{args}"]
  # SGLang 0.5. Version 1.0 moved the client: see sglang-1.
  sglang:
    command: [python3, -m, sglang.bench_serving, --backend, sglang, --model, "{model}",
      --served-model-name, "{served_model}", [--tokenizer, "{model_tokenizer}"],
      --base-url, "{url}",
      --dataset-name, "{dataset_name}", [--dataset-path, "{dataset}"],
      [--random-input-len, "{isl}", --random-output-len, "{osl}", --random-range-ratio, "{ratio}"],
      [--max-concurrency, "{concurrency}"], [--request-rate, "{rate}"], --num-prompts, "{prompts}",
      [--seed, "{shared_seed}"], --warmup-requests, "{warmups}", --output-file, "{result_file}", "{args}"]
    defaults: &sglang # its `random` prompts are cut from ShareGPT, which it downloads
      - { args: [--dataset-name, random-ids], unless: [dataset-name, dataset-path], only_for_random_prompts: true }
  sglang-1:
    command: [python3, -m, sglang.benchmark.server_traffic, --backend, sglang, --model, "{model}",
      --served-model-name, "{served_model}", [--tokenizer, "{model_tokenizer}"],
      --base-url, "{url}",
      --dataset-name, "{dataset_name}", [--dataset-path, "{dataset}"],
      [--random-input-len, "{isl}", --random-output-len, "{osl}", --random-range-ratio, "{ratio}"],
      [--max-concurrency, "{concurrency}"], [--request-rate, "{rate}"], --num-prompts, "{prompts}",
      [--seed, "{shared_seed}"], --warmup-requests, "{warmups}", --output-file, "{result_file}", "{args}"]
    defaults: *sglang
  # aiperf draws lengths from a normal distribution, here with the range's mean and deviation. It refuses 0 warm-ups.
  aiperf:
    command: [aiperf, profile, --model, "{served_model}", [--tokenizer, "{model_tokenizer}"],
      --url, "{url}", --endpoint-type, chat, --streaming,
      [--isl, "{mean_isl}", --isl-stddev, "{isl_stddev}", --osl, "{mean_osl}", --osl-stddev, "{osl_stddev}"],
      [--extra-inputs, "ignore_eos:{holds_length}"],
      [--random-seed, "{free_seed}"],
      [--input-file, "{dataset}"], [--concurrency, "{concurrency}"], [--request-rate, "{rate}"],
      --request-count, "{prompts}", [--warmup-request-count, "{nonzero_warmups}"], --ui, none,
      --artifact-dir, "{output_dir}", "{args}"]
    result: "*profile_export_aiperf.json"
    defaults:
      - { args: [--extra-inputs, "temperature:0"], unless: [temperature, embeddings, rankings] }
      - { args: [--no-gpu-telemetry], unless: [gpu-telemetry] }
      - { args: [--no-server-metrics], unless: [server-metrics] }
  # GuideLLM 0.8. It takes its warm-ups out of the measured requests, so it is given none.
  guidellm:
    command: [guidellm, run,
      --backend, "kind=openai_http,target={url},model={served_model},request_format=/v1/completions,extras.body.temperature=0",
      [--tokenizer, "kind=huggingface_auto,model={model_tokenizer}"],
      [--data, "kind=synthetic_text,prompt_tokens={mean_isl},prompt_tokens_min={min_isl},prompt_tokens_max={isl},\
        output_tokens={mean_osl},output_tokens_min={min_osl},output_tokens_max={osl}"],
      [--data, "kind=json_file,path={dataset}"],
      [--profile, "kind=concurrent,streams={concurrency}"], [--profile, "kind=poisson,rate={rate}"],
      [--profile, "kind=poisson,rate={rate},max_concurrency={concurrency}"],
      --constraint, "kind=max_requests,count={prompts}", --seed, "kind=static,value={seed}",
      --output, "kind=json,path={result_file}", --disable-console-interactive, "{args}"]
  # lm-eval fixes its own seeds, and takes the temperature from the task. A further --model_args adds to this one.
  lm-eval:
    command: [lm_eval, --model, local-completions, --model_args,
      "model={served_model},tokenizer={model_tokenizer},base_url={url}/v1/completions,\
        num_concurrent={concurrency},max_retries={retries},tokenized_requests=False",
      --tasks, "{task}", [--num_fewshot, "{fewshot}"], --output_path, "{output_dir}", "{args}"]
    result: "*results_*.json"
  lm-eval-chat:
    command: [lm_eval, --model, local-chat-completions, --model_args,
      "model={served_model},base_url={url}/v1/chat/completions,num_concurrent={concurrency},max_retries={retries}",
      --apply_chat_template, --tasks, "{task}", [--num_fewshot, "{fewshot}"], --output_path, "{output_dir}", "{args}"]
    result: "*results_*.json"
