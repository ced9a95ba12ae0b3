# What the SGLang performance and accuracy suites share.
version: 1
include: rocm.yaml
server: sglang

image:
  latest: rocm/atom-dev:sglang-latest
  input: sglang_image
  build:
    runner: build-only-atom
    dockerfile: docker/Dockerfile
    target: atom_sglang
    args: { SGLANG_BASE_IMAGE: "{base}", SGLANG_REF: v0.5.17 }
    base: { dockerfile: benchmark/common/overlay.Dockerfile }

families:
  deepseek:
    args: --trust-remote-code --kv-cache-dtype fp8_e4m3 --mem-fraction-static 0.8 --page-size 1 --disable-radix-cache
    env:
      SGLANG_EXTERNAL_MODEL_PACKAGE: &plugin atom.plugin.sglang.models # without it, stock SGLang serves the model
      AITER_QUICK_REDUCE_QUANTIZATION: INT4
      SGLANG_AITER_FP8_PREFILL_ATTN: 0
      SGLANG_USE_AITER: 1
      ATOM_ENABLE_DS_QKNORM_QUANT_FUSION: 1
  qwen:
    args: --mem-fraction-static 0.9 --reasoning-parser qwen3 --disable-radix-cache
    env:
      SGLANG_EXTERNAL_MODEL_PACKAGE: *plugin
      ATOM_ENABLE_QK_NORM_ROPE_CACHE_QUANT_FUSION: 0
