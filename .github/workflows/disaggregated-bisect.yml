# Written by `benchgrid generate benchmark/disaggregated.yaml`. Edit the suite, not this file.
name: disaggregated bisect

on:
  workflow_dispatch:
    inputs:
      models: { description: "The cell's id", type: string, required: true }
      good: { description: The last good commit, type: string }
      bad: { description: The first bad commit, type: string }
      images: { description: "Or images, oldest first, separated by commas", type: string }
      param_lists: { description: "isl,osl,concurrency,ratio sets, separated by ; or all", type: string }
      max_pairs: { description: The most pairs of samples in one comparison, type: string, default: "8" }

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  plan:
    runs-on: ubuntu-latest
    permissions: { contents: read }
    outputs:
      has_jobs: ${{ steps.plan.outputs.has_jobs }}
      runner: ${{ steps.plan.outputs.runner }}
      fail_on: ${{ steps.plan.outputs.fail_on }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Find benchgrid
        run: |
          command -v benchgrid || { echo "::error::benchgrid is not on this runner. Set workflow.install in the suite."; exit 1; }
      - id: plan
        env:
          MODELS: ${{ inputs.models }}
          PARAM_LISTS: ${{ inputs.param_lists }}
        run: |
          if [ "$GITHUB_EVENT_NAME" = workflow_dispatch ]; then
            unset GITHUB_EVENT_PATH
            set -- --input="models=$MODELS" --input="param_lists=$PARAM_LISTS"
          fi
          benchgrid matrix benchmark/disaggregated.yaml "$@" --shard --slim
          mkdir -p "$RUNNER_TEMP/plan" && cp "$(command -v benchgrid)" "$RUNNER_TEMP/plan/"
      - if: steps.plan.outputs.has_jobs == 'true' && steps.plan.outputs.runner == ''
        run: echo "::error::These models need different runners. Choose those of one." && exit 1
      - id: keep-plan
        if: steps.plan.outputs.has_jobs == 'true'
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-plan
          path: ${{ runner.temp }}/plan
          retention-days: 14
          include-hidden-files: true
          overwrite: true
      - if: always() && steps.keep-plan.outcome == 'failure'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-plan
          path: ${{ runner.temp }}/plan
          retention-days: 14
          include-hidden-files: true
          overwrite: true

  bisect:
    needs: plan
    if: needs.plan.outputs.has_jobs == 'true'
    runs-on: ${{ fromJSON(needs.plan.outputs.runner || '[]') }}
    timeout-minutes: 1440
    permissions: { contents: read, actions: read }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: 0 }
      - id: get-plan
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan" }
      - if: steps.get-plan.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan", github-token: "${{ github.token }}" }
      - run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - env:
          PAIRS: ${{ inputs.max_pairs || 8 }}
          GOOD: ${{ inputs.good }}
          BAD: ${{ inputs.bad }}
          IMAGES: ${{ inputs.images }}
          MODELS: ${{ inputs.models }}
          PARAM_LISTS: ${{ inputs.param_lists }}
        run: |
          if [ "$GITHUB_EVENT_NAME" = workflow_dispatch ]; then
            unset GITHUB_EVENT_PATH
            set -- --input="models=$MODELS" --input="param_lists=$PARAM_LISTS"
          fi
          exec benchgrid bisect benchmark/disaggregated.yaml "$@" --cell="$MODELS" ${GOOD:+"--good=$GOOD"} ${BAD:+"--bad=$BAD"} ${IMAGES:+"--images=$IMAGES"} \
            --max-pairs="$PAIRS" --out "$RUNNER_TEMP/result"
      - id: keep-result
        if: always()
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-bisect
          path: ${{ runner.temp }}/result
          retention-days: 14
          include-hidden-files: true
          overwrite: true
      - if: always() && steps.keep-result.outcome == 'failure'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-bisect
          path: ${{ runner.temp }}/result
          retention-days: 14
          include-hidden-files: true
          overwrite: true

  # The token that may write stays off the GPU runner.
  comment:
    needs: [plan, bisect]
    if: ${{ !cancelled() && needs.plan.outputs.has_jobs == 'true' && needs.plan.result == 'success' }}
    runs-on: ubuntu-latest
    permissions: { actions: read, issues: write }
    steps:
      - id: get-plan
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan" }
      - if: steps.get-plan.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan", github-token: "${{ github.token }}" }
      - run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - id: get-result
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-bisect", path: "${{ runner.temp }}/result" }
      - if: steps.get-result.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-bisect", path: "${{ runner.temp }}/result", github-token: "${{ github.token }}" }
      - env: { GITHUB_TOKEN: "${{ github.token }}" }
        run: benchgrid github comment "$RUNNER_TEMP/result"
