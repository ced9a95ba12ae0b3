# What the vLLM performance and accuracy suites share. Each has the input `vllm_commit`.
version: 1
include: rocm.yaml
server: vllm
args: >-
  --async-scheduling --load-format fastsafetensors --compilation-config '{"cudagraph_mode": "FULL_AND_PIECEWISE"}'
  --trust-remote-code --kv-cache-dtype fp8 --no-enable-prefix-caching --tensor-parallel-size {tp}
tp: 8
env: { AITER_QUICK_REDUCE_QUANTIZATION: INT4, SAFETENSORS_FAST_GPU: 1, VLLM_RPC_TIMEOUT: 1800000 }

image:
  latest: rocm/atom-dev:vllm-latest
  input: oot_image
  build:
    runner: build-only-atom
    dockerfile: docker/Dockerfile
    target: atom_oot
    args: { OOT_BASE_IMAGE: "{base}", VLLM_COMMIT: "{vllm_commit}" }
    base: { dockerfile: benchmark/common/overlay.Dockerfile }
