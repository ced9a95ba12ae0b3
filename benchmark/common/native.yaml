# What the performance and accuracy suites of ATOM's own engine share.
version: 1
include: rocm.yaml
server: atom
args: --kv_cache_dtype fp8

image:
  latest: rocm/atom-dev:latest
  build: { runner: build-only-atom, dockerfile: benchmark/common/overlay.Dockerfile }

# This replaces the container of rocm.yaml.
container:
  checkout: /workspace # the image gives the dependencies and the commit gives ATOM, so a finding blames what ran
  devices: [/dev/kfd, /dev/dri]
  devices_file: /etc/podinfo/gha-render-devices
  options: [--ipc, host, --group-add, video, --security-opt, seccomp=unconfined, --ulimit, memlock=-1]
  secrets: [HF_TOKEN]
  model_dirs: [/models, /it-share/models, /data/models]
