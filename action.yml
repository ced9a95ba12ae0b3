name: benchgrid
description: Install benchgrid, and optionally plan a suite's jobs for a hand-written workflow.

inputs:
  url:
    description: The address of a release binary. Without it, benchgrid is built from this action's source and cached.
    default: ""
  sha256:
    description: That binary's SHA-256.
    default: ""
  suite:
    description: A suite to plan. Without it, benchgrid is only installed.
    default: ""
  plan:
    description: Where to write the plan.
    default: plan.json
  shard:
    description: Set to true for the `shards` output in place of `matrix`, which holds at most 256 jobs.
    default: "false"
  slim:
    description: Set to true to keep rows to id, name, runner and timeout_minutes.
    default: "false"
  pin-image:
    description: Set to true to resolve the image's tag to a digest.
    default: "false"

outputs:
  matrix: { description: The jobs as a matrix, value: "${{ steps.plan.outputs.matrix }}" }
  shards: { description: A list of such matrices, value: "${{ steps.plan.outputs.shards }}" }
  has_jobs: { description: Whether there is any job, value: "${{ steps.plan.outputs.has_jobs }}" }
  job_count: { description: The number of jobs, value: "${{ steps.plan.outputs.job_count }}" }
  max_parallel: { description: The suite's cap on parallel jobs, value: "${{ steps.plan.outputs.max_parallel }}" }
  group: { description: The rotation's group, value: "${{ steps.plan.outputs.group }}" }
  image_mode: { description: "latest, specified or build", value: "${{ steps.plan.outputs.image_mode }}" }
  image: { description: The image to use or build, value: "${{ steps.plan.outputs.image }}" }
  publish: { description: Whether the run publishes, value: "${{ steps.plan.outputs.publish }}" }

runs:
  using: composite
  steps:
    - if: inputs.url != ''
      shell: bash
      env: { URL: "${{ inputs.url }}", SHA256: "${{ inputs.sha256 }}" }
      run: |
        curl --fail --silent --show-error --location --retry 3 --create-dirs --output "$RUNNER_TEMP/benchgrid-bin/benchgrid" "$URL"
        echo "$SHA256  $RUNNER_TEMP/benchgrid-bin/benchgrid" | sha256sum --check --quiet
        chmod +x "$RUNNER_TEMP/benchgrid-bin/benchgrid"
    - id: source
      if: inputs.url == ''
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock build.rs src templates benchmark -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "digest=${digest%% *}" >> "$GITHUB_OUTPUT"
    - id: cache
      if: inputs.url == ''
      uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/benchgrid-bin
        key: benchgrid-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: inputs.url == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        CARGO_TARGET_DIR="$RUNNER_TEMP/benchgrid-target" "$GITHUB_ACTION_PATH/.ci/build-binary" "$RUNNER_TEMP/benchgrid-bin/benchgrid"
    - shell: bash
      run: echo "$RUNNER_TEMP/benchgrid-bin" >> "$GITHUB_PATH" # zizmor: ignore[github-env] The path is the runner's own.
    - id: plan
      if: inputs.suite != ''
      shell: bash
      env:
        SUITE: ${{ inputs.suite }}
        PLAN: ${{ inputs.plan }}
        SHARD: ${{ inputs.shard }}
        SLIM: ${{ inputs.slim }}
        PIN: ${{ inputs.pin-image }}
      run: |
        flags=("--plan=$PLAN")
        if [ "$SHARD" = true ]; then flags+=(--shard); fi
        if [ "$SLIM" = true ]; then flags+=(--slim); fi
        if [ "$PIN" = true ]; then flags+=(--pin-image); fi
        benchgrid matrix "${flags[@]}" -- "$SUITE"
