# How every suite's image is run on an AMD runner.
version: 1
container:
  devices: [/dev/kfd, /dev/dri]
  options: [--ipc, host, --group-add, video, --security-opt, seccomp=unconfined, --ulimit, memlock=-1]
  secrets: [HF_TOKEN]
  model_dirs: [/models]
