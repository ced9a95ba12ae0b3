# yaml-language-server: $schema=suite.schema.json
# The nightly images. These are plain jobs: commands with no workload. Only main moves a floating tag.
version: 1
runner: build-only-atom
manual: { nothing_ticked: all }
schedule: { at: "14:00", repository: ROCm/ATOM }

# Each image is built, tested and pushed, and only then is its floating tag moved. The test needs no GPU: it asks only
# that the packages are installed. The plugin images start from `latest`, so they wait for it.
jobs:
  - id: native
    checkbox: false
    commands:
      - >-
        docker build --pull --file docker/Dockerfile --target atom_image --build-arg ATOM_COMMIT={commit}
        --build-arg CACHEBUST={run_id}
        --tag rocm/atom-dev:nightly_{date}-{short_commit} .
      - >-
        docker run --rm --entrypoint python3 rocm/atom-dev:nightly_{date}-{short_commit}
        -c "from importlib.metadata import version; print(version('atom'))"
      - docker push rocm/atom-dev:nightly_{date}-{short_commit}
    on_main:
      - docker tag rocm/atom-dev:nightly_{date}-{short_commit} rocm/atom-dev:latest
      - docker push rocm/atom-dev:latest
  - id: oot
    name: vLLM plugin image
    checkbox: only_release_oot
    needs: native
    commands:
      - >-
        docker build --pull --file docker/Dockerfile --target atom_oot
        --tag rocm/atom-dev:vllm-nightly_{date}-{short_commit} .
      - >-
        docker run --rm --entrypoint python3 rocm/atom-dev:vllm-nightly_{date}-{short_commit}
        -c "from importlib.metadata import version; print(version('atom'), version('vllm'))"
      - docker push rocm/atom-dev:vllm-nightly_{date}-{short_commit}
    on_main:
      - docker tag rocm/atom-dev:vllm-nightly_{date}-{short_commit} rocm/atom-dev:vllm-latest
      - docker push rocm/atom-dev:vllm-latest
  - id: sglang
    name: SGLang plugin image
    checkbox: only_release_sglang
    needs: native
    commands:
      - >-
        docker build --pull --file docker/Dockerfile --target atom_sglang
        --tag rocm/atom-dev:sglang-nightly_{date}-{short_commit} .
      - >-
        docker run --rm --entrypoint python3 rocm/atom-dev:sglang-nightly_{date}-{short_commit}
        -c "from importlib.metadata import version; print(version('atom'), version('sglang'))"
      - docker push rocm/atom-dev:sglang-nightly_{date}-{short_commit}
    on_main:
      - docker tag rocm/atom-dev:sglang-nightly_{date}-{short_commit} rocm/atom-dev:sglang-latest
      - docker push rocm/atom-dev:sglang-latest

workflow:
  install: { action: ./ }
  steps:
    before_job:
      - name: Log in to the registry
        env: { USERNAME: "${{ secrets.DOCKER_USERNAME }}", PASSWORD: "${{ secrets.DOCKER_PASSWORD }}" }
        run: docker login --username "$USERNAME" --password-stdin <<< "$PASSWORD"
    after_job:
      - run: docker logout
