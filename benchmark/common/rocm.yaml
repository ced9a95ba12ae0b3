# How every suite's image is built and run on an AMD runner.
version: 1
container:
  devices: [/dev/kfd, /dev/dri]
  devices_file: /etc/podinfo/gha-render-devices # on a runner that is a pod
  options: [--ipc, host, --group-add, video, --security-opt, seccomp=unconfined, --ulimit, memlock=-1]
  secrets: [HF_TOKEN]
  model_dirs: [/models, /it-share/models, /data/models] # a model that none holds is downloaded once, to the first
server: { stall_seconds: 600 } # a request that makes no token for this long fails its cell

workflow:
  install: { action: ./ }
  steps:
    before_checkout:
      - name: Wipe what other containers left in the workspace
        run: |
          if [ -n "$(find "$GITHUB_WORKSPACE" ! -user "$(id -u)" -print -quit)" ]; then
            docker run --rm --volume "$GITHUB_WORKSPACE:/workspace" docker.io/library/busybox find /workspace -mindepth 1 -delete
          fi
    before_build:
      - name: Log in to the registry
        env: { USERNAME: "${{ secrets.DOCKER_USERNAME }}", PASSWORD: "${{ secrets.DOCKER_PASSWORD }}" }
        run: docker login --username "$USERNAME" --password-stdin docker.io <<< "$PASSWORD"
    after_build:
      - run: docker logout docker.io
