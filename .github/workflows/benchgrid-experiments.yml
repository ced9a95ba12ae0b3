# Written by `benchgrid generate`, for all suites. Edit those, not this file.
name: benchgrid experiments
run-name: ${{ inputs.kind }} ${{ inputs.models }} of ${{ inputs.suite }}

on:
  workflow_dispatch:
    inputs:
      suite: { description: The suite, type: choice, options: [sglang] }
      kind: { description: "Compare two arms, or find the first bad commit or image", type: choice, default: compare, options: [compare, bisect] }
      models: { description: "Model or cell ids, patterns or tags, separated by commas. To bisect, one cell's id", type: string, required: true }
      base: { description: "A commit, image=REF, args=FLAGS or env.NAME=VALUE (empty: the merge base). To bisect, the last good commit", type: string }
      head: { description: "The same for the other arm (empty: this branch). To bisect, the first bad commit", type: string }
      images: { description: "To bisect images in place of commits: oldest first, separated by commas", type: string }
      param_lists: { description: "isl,osl,concurrency,ratio sets, separated by ; or all", type: string }
      max_pairs: { description: The most pairs of samples in one comparison, type: string, default: "8" }
      profile: { description: Keep a trace of each arm of a comparison, type: boolean, default: false }

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions: { contents: read }
    outputs:
      has_jobs: ${{ steps.plan.outputs.has_jobs }}
      runner: ${{ steps.plan.outputs.runner }}
      fail_on: ${{ steps.plan.outputs.fail_on }}
    steps:
      - name: Check out
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Install benchgrid
        uses: "./" # zizmor: ignore[self-repository]
      - name: Plan
        id: plan
        env:
          GITHUB_TOKEN: ${{ github.token }}
          SUITE: ${{ inputs.suite }}
          MODELS: ${{ inputs.models }}
          PARAM_LISTS: ${{ inputs.param_lists }}
        run: |
          unset GITHUB_EVENT_PATH
          case $SUITE in
            sglang) set -- benchmark/sglang.yaml ;;
          esac
          benchgrid matrix "$@" --input="models=$MODELS" --input="param_lists=$PARAM_LISTS" --shard --slim --plan "$RUNNER_TEMP/plan/plan.json"
          cp "$(command -v benchgrid)" "$RUNNER_TEMP/plan/"
      - name: Check that one runner will do
        if: steps.plan.outputs.has_jobs == 'true' && steps.plan.outputs.runner == ''
        run: echo "::error::These models need different runners. Choose those of one." && exit 1
      - name: Upload the plan
        id: keep-plan
        if: steps.plan.outputs.has_jobs == 'true'
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-experiment-plan
          path: ${{ runner.temp }}/plan
          retention-days: 14
          include-hidden-files: true
          overwrite: true
      - name: Upload the plan again
        if: always() && steps.keep-plan.outcome == 'failure'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-experiment-plan
          path: ${{ runner.temp }}/plan
          retention-days: 14
          include-hidden-files: true
          overwrite: true

  suite-1:
    name: sglang
    needs: plan
    if: needs.plan.outputs.has_jobs == 'true' && inputs.suite == 'sglang'
    runs-on: ${{ fromJSON(needs.plan.outputs.runner || '[]') }}
    timeout-minutes: 1440
    permissions: { contents: read, actions: read }
    steps:
      - name: Wipe what other containers left in the workspace
        run: |
          if [ -n "$(find "$GITHUB_WORKSPACE" ! -user "$(id -u)" -print -quit)" ]; then
            docker run --rm --volume "$GITHUB_WORKSPACE:/workspace" docker.io/library/busybox find /workspace -mindepth 1 -delete
          fi
      - name: Check out
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: 0 }
      - name: Download the plan
        id: get-plan
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-experiment-plan", path: "${{ runner.temp }}/plan" }
      - name: Download the plan again
        if: steps.get-plan.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-experiment-plan", path: "${{ runner.temp }}/plan", github-token: "${{ github.token }}" }
      - name: Use the plan's benchgrid
        run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - name: Log in to the registry
        env: { USERNAME: "${{ secrets.DOCKER_USERNAME }}", PASSWORD: "${{ secrets.DOCKER_PASSWORD }}" }
        run: 'docker login --username "$USERNAME" --password-stdin docker.io <<< "$PASSWORD"'
        if: "${{ github.actor != 'dependabot[bot]' && (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository) }}"
      - name: Measure
        env:
          KIND: ${{ inputs.kind }}
          MODELS: ${{ inputs.models }}
          BASE: ${{ inputs.base }}
          HEAD: ${{ inputs.head }}
          IMAGES: ${{ inputs.images }}
          PARAM_LISTS: ${{ inputs.param_lists }}
          MAX_PAIRS: ${{ inputs.max_pairs }}
          PROFILE: ${{ inputs.profile && 'yes' || '' }}
          MAIN: origin/main
          GATE: ${{ (contains(needs.plan.outputs.fail_on, 'regressed') || contains(needs.plan.outputs.fail_on, 'acceptance')) && 'regressed' || '' }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: |
          # This form's inputs could be taken for the checkboxes of models that have their names.
          unset GITHUB_EVENT_PATH
          set -- benchmark/sglang.yaml --input="param_lists=$PARAM_LISTS" --max-pairs="${MAX_PAIRS:-8}" --out "$RUNNER_TEMP/result"
          if [ "$KIND" = bisect ]; then
            exec benchgrid bisect "$@" --cell="$MODELS" ${BASE:+"--good=$BASE"} ${HEAD:+"--bad=$HEAD"} ${IMAGES:+"--images=$IMAGES"}
          fi
          if [[ $BASE$HEAD != *=* ]]; then
            HEAD=${HEAD:-$GITHUB_SHA}
            BASE=${BASE:-$(git merge-base "$MAIN" "$HEAD")}
          fi
          [[ -z $BASE || $BASE = *=* ]] || BASE=commit=$BASE
          [[ -z $HEAD || $HEAD = *=* ]] || HEAD=commit=$HEAD
          exec benchgrid compare "$@" --input="models=$MODELS" ${BASE:+"--base=$BASE"} ${HEAD:+"--head=$HEAD"} \
            ${GATE:+"--fail-on=$GATE"} ${PROFILE:+--profile}
      - name: Upload the result
        id: keep-result
        if: always()
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-${{ inputs.kind }}
          path: ${{ runner.temp }}/result
          retention-days: 14
          include-hidden-files: true
          overwrite: true
      - name: Upload the result again
        if: always() && steps.keep-result.outcome == 'failure'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-${{ inputs.kind }}
          path: ${{ runner.temp }}/result
          retention-days: 14
          include-hidden-files: true
          overwrite: true
      - name: Run docker logout docker.io
        run: docker logout docker.io
        if: always()

  comment:
    needs: [plan, suite-1]
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.has_jobs == 'true' && inputs.kind == 'bisect' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions: { actions: read, issues: write }
    steps:
      - name: Download the plan
        id: get-plan
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-experiment-plan", path: "${{ runner.temp }}/plan" }
      - name: Download the plan again
        if: steps.get-plan.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-experiment-plan", path: "${{ runner.temp }}/plan", github-token: "${{ github.token }}" }
      - name: Use the plan's benchgrid
        run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - name: Download the result
        id: get-result
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-bisect", path: "${{ runner.temp }}/result" }
      - name: Download the result again
        if: steps.get-result.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-bisect", path: "${{ runner.temp }}/result", github-token: "${{ github.token }}" }
      - name: Comment
        env: { GITHUB_TOKEN: "${{ github.token }}" }
        run: benchgrid github comment "$RUNNER_TEMP/result"
