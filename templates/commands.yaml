# The ready-made commands that a suite names with `server:` and `client:`.
# A nested list is left out when one of its placeholders has no value.
servers:
  vllm:
    command: vllm serve {model} --host {host} --port {port} {args}
    profile_args: &torch [--profiler-config, '{"profiler": "torch", "torch_profiler_dir": "{trace_dir}"}']
  vllm-omni:
    command: vllm serve {model} --omni --host {host} --port {port} {args}
    profile_args: *torch
    exclusive: false # its stages choose their own GPUs
  sglang:
    command: python3 -m sglang.launch_server --model-path {model} --host {host} --port {port} {args}
    port: 30000
  atom:
    command: python3 -m atom.entrypoints.openai_server --model {model} --host {host} --server-port {port} {args}
    tp_flag: -tp
    profile_args: --torch-profiler-dir {trace_dir}

clients:
  # A suite's ratio r means lengths in [r * len, len]. vLLM draws from [len * (1 - r), len * (1 + r)],
  # so it is given the middle of the range and the spread around it.
  vllm:
    command: [vllm, bench, serve, --model, "{model}", --base-url, "{url}", --dataset-name, "{dataset_name}",
      [--dataset-path, "{dataset}"],
      [--random-input-len, "{mean_isl}", --random-output-len, "{mean_osl}", --random-range-ratio, "{spread}", --ignore-eos],
      [--max-concurrency, "{concurrency}"], [--request-rate, "{rate}"], --num-prompts, "{prompts}", --num-warmups, "{warmups}",
      [--seed, "{shared_seed}"],
      --percentile-metrics, "ttft,tpot,itl,e2el", --save-result, --result-filename, "{result_file}", "{args}"]
  vllm-omni:
    command: [vllm, bench, serve, --omni, --model, "{model}", --host, "{host}", --port, "{port}",
      --dataset-name, "{dataset_name}", [--dataset-path, "{dataset}"],
      [--random-input-len, "{mean_isl}", --random-output-len, "{mean_osl}", --random-range-ratio, "{spread}"],
      [--max-concurrency, "{concurrency}"], [--request-rate, "{rate}"], --num-prompts, "{prompts}", --num-warmups, "{warmups}",
      [--seed, "{shared_seed}"],
      --save-result, --result-filename, "{result_file}", "{args}"]
  atom:
    command: [python3, -m, atom.benchmarks.benchmark_serving, --backend, vllm, --model, "{model}", --base-url, "{url}",
      --dataset-name, "{dataset_name}", [--dataset-path, "{dataset}"],
      [--random-input-len, "{isl}", --random-output-len, "{osl}", --random-range-ratio, "{ratio}", --ignore-eos],
      [--max-concurrency, "{concurrency}"], [--request-rate, "{rate}"], --num-prompts, "{prompts}", --num-warmups, "{warmups}",
      [--seed, "{shared_seed}"],
      --percentile-metrics, "ttft,tpot,itl,e2el", --save-result, --result-filename, "{result_file}", "{args}"]
  # SGLang 0.5. Version 1.0 moved the client: see sglang-1.
  sglang:
    command: [python3, -m, sglang.bench_serving, --backend, sglang, --model, "{model}", --base-url, "{url}",
      --dataset-name, "{dataset_name}", [--dataset-path, "{dataset}"],
      [--random-input-len, "{isl}", --random-output-len, "{osl}", --random-range-ratio, "{ratio}"],
      [--max-concurrency, "{concurrency}"], [--request-rate, "{rate}"], --num-prompts, "{prompts}",
      [--seed, "{shared_seed}"], --warmup-requests, "{warmups}", --output-file, "{result_file}", "{args}"]
  sglang-1:
    command: [python3, -m, sglang.benchmark.server_traffic, --backend, sglang, --model, "{model}", --base-url, "{url}",
      --dataset-name, "{dataset_name}", [--dataset-path, "{dataset}"],
      [--random-input-len, "{isl}", --random-output-len, "{osl}", --random-range-ratio, "{ratio}"],
      [--max-concurrency, "{concurrency}"], [--request-rate, "{rate}"], --num-prompts, "{prompts}",
      [--seed, "{shared_seed}"], --warmup-requests, "{warmups}", --output-file, "{result_file}", "{args}"]
  # aiperf draws lengths from a normal distribution, here with the range's mean and deviation. It refuses 0 warm-ups.
  aiperf:
    command: [aiperf, profile, --model, "{model}", --url, "{url}", --endpoint-type, chat, --streaming,
      [--isl, "{mean_isl}", --isl-stddev, "{isl_stddev}", --osl, "{mean_osl}", --osl-stddev, "{osl_stddev}"],
      [--extra-inputs, "ignore_eos:{holds_length}"],
      [--random-seed, "{shared_seed}"],
      [--input-file, "{dataset}"], [--concurrency, "{concurrency}"], [--request-rate, "{rate}"],
      --request-count, "{prompts}", [--warmup-request-count, "{nonzero_warmups}"], --ui, none,
      --artifact-dir, "{output_dir}", "{args}"]
    result: "*profile_export_aiperf.json"
  lm-eval:
    command: [lm_eval, --model, local-completions, --model_args,
      "model={model},base_url={url}/v1/completions,num_concurrent={concurrency},max_retries={retries},tokenized_requests=False",
      --tasks, "{task}", [--num_fewshot, "{fewshot}"], --output_path, "{output_dir}", "{args}"]
    result: "*results_*.json"
