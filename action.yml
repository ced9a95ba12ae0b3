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
    description: Set to true to resolve each image's tag to a digest.
    default: "false"
  with-env:
    description: Set to true to add each job's environment to its row.
    default: "false"
  ordered:
    description: Set to true to put the plain jobs that `needs` orders in the `ordered` output.
    default: "false"
  input:
    description: Inputs beside the event's own, as one KEY=VALUE on each line.
    default: ""
  changed-since: { description: "A commit. Only what has changed since is planned", default: "" }
  rerun: { description: "A report, some of whose cells are planned again", default: "" }
  cells: { description: "Which of them, suspects, failed or profiles", default: "" }
  budget: { description: "The most of them", default: "" }
  event: { description: "In place of the run's own", default: "" }
  event-path: { description: "In place of the run's own", default: "" }
  ref: { description: "In place of the run's own", default: "" }
  now: { description: "In place of the clock", default: "" }
  run-id: { description: "In place of the run's own", default: "" }
  attempt: { description: "In place of the run's own", default: "" }
  commit: { description: "In place of the run's own", default: "" }
  site: { description: "A site in a folder", default: "" }
  remote: { description: "A site on a git branch", default: "" }
  branch: { description: "That site's branch", default: "" }
  dir: { description: "That site's folder", default: "" }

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
  fail_on: { description: What should fail its report, value: "${{ steps.plan.outputs.fail_on }}" }
  runner: { description: "The runner of all cells, if they have one", value: "${{ steps.plan.outputs.runner }}" }
  builds: { description: "With several images, those to build", value: "${{ steps.plan.outputs.builds }}" }
  ordered: { description: A matrix for each ordered job, value: "${{ steps.plan.outputs.ordered }}" }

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
        digest=$(find Cargo.toml Cargo.lock src templates benchmark -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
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
        INPUTS: ${{ inputs.input }}
        SWITCH_shard: ${{ inputs.shard }}
        SWITCH_slim: ${{ inputs.slim }}
        SWITCH_pin_image: ${{ inputs.pin-image }}
        SWITCH_with_env: ${{ inputs.with-env }}
        SWITCH_ordered: ${{ inputs.ordered }}
        FLAG_plan: ${{ inputs.plan }}
        FLAG_changed_since: ${{ inputs.changed-since }}
        FLAG_rerun: ${{ inputs.rerun }}
        FLAG_cells: ${{ inputs.cells }}
        FLAG_budget: ${{ inputs.budget }}
        FLAG_event: ${{ inputs.event }}
        FLAG_event_path: ${{ inputs.event-path }}
        FLAG_ref: ${{ inputs.ref }}
        FLAG_now: ${{ inputs.now }}
        FLAG_run_id: ${{ inputs.run-id }}
        FLAG_attempt: ${{ inputs.attempt }}
        FLAG_commit: ${{ inputs.commit }}
        FLAG_site: ${{ inputs.site }}
        FLAG_remote: ${{ inputs.remote }}
        FLAG_branch: ${{ inputs.branch }}
        FLAG_dir: ${{ inputs.dir }}
      run: |
        flags=()
        for name in shard slim pin_image with_env ordered; do
          variable=SWITCH_$name
          if [ "${!variable}" = true ]; then flags+=("--${name//_/-}"); fi
        done
        for name in plan changed_since rerun cells budget event event_path ref now run_id attempt commit site remote branch dir; do
          variable=FLAG_$name
          if [ -n "${!variable}" ]; then flags+=("--${name//_/-}=${!variable}"); fi
        done
        while IFS= read -r line; do
          if [ -n "$line" ]; then flags+=("--input=$line"); fi
        done <<< "$INPUTS"
        benchgrid matrix "${flags[@]}" -- "$SUITE"
