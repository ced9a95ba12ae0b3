# Written by `benchgrid generate benchmark/release.yaml`. Edit the suite, not this file.
name: release

on:
  workflow_dispatch:
    inputs:
      only_release_oot: { description: vLLM plugin image, type: boolean, default: false }
      only_release_sglang: { description: SGLang plugin image, type: boolean, default: false }
      models: { description: "Model or cell ids, patterns, tags or groups, separated by commas, or all (nothing chosen: all)", type: string }
  schedule:
    - cron: "0 14 * * *"

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  # Give this job no secrets: GitHub drops an output that holds one's value.
  plan:
    if: >-
      (github.event_name != 'schedule' || github.repository == 'ROCm/ATOM')
    runs-on: ubuntu-latest
    permissions: { contents: read }
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
      has_jobs: ${{ steps.plan.outputs.has_jobs }}
      image_mode: ${{ steps.plan.outputs.image_mode }}
      publish: ${{ steps.plan.outputs.publish }}
      fail_on: ${{ steps.plan.outputs.fail_on }}
      ordered: ${{ steps.plan.outputs.ordered }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: "./" # zizmor: ignore[self-repository]
      - id: plan
        run: |
          benchgrid generate benchmark/release.yaml --warn
          benchgrid matrix benchmark/release.yaml --shard --slim --ordered \
            --plan "$RUNNER_TEMP/plan/plan.json"
          cp "$(command -v benchgrid)" "$RUNNER_TEMP/plan/"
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

  job1-native:
    name: native
    needs: [plan]
    if: >-
      !cancelled() && needs.plan.result == 'success' && fromJSON(needs.plan.outputs.ordered)['native'] &&
      !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled')
    permissions: { contents: read, actions: read }
    uses: ./.github/workflows/release-jobs.yml # zizmor: ignore[self-repository]
    with: { jobs: "${{ toJSON(fromJSON(needs.plan.outputs.ordered)['native']) }}", plan: "benchgrid-plan", prefix: "result" }
    secrets:
      DOCKER_USERNAME: ${{ secrets.DOCKER_USERNAME }}
      DOCKER_PASSWORD: ${{ secrets.DOCKER_PASSWORD }}

  job2-oot:
    name: oot
    needs: [plan, job1-native]
    if: >-
      !cancelled() && needs.plan.result == 'success' && fromJSON(needs.plan.outputs.ordered)['oot'] &&
      !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled')
    permissions: { contents: read, actions: read }
    uses: ./.github/workflows/release-jobs.yml # zizmor: ignore[self-repository]
    with: { jobs: "${{ toJSON(fromJSON(needs.plan.outputs.ordered)['oot']) }}", plan: "benchgrid-plan", prefix: "result" }
    secrets:
      DOCKER_USERNAME: ${{ secrets.DOCKER_USERNAME }}
      DOCKER_PASSWORD: ${{ secrets.DOCKER_PASSWORD }}

  job3-sglang:
    name: sglang
    needs: [plan, job1-native]
    if: >-
      !cancelled() && needs.plan.result == 'success' && fromJSON(needs.plan.outputs.ordered)['sglang'] &&
      !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled')
    permissions: { contents: read, actions: read }
    uses: ./.github/workflows/release-jobs.yml # zizmor: ignore[self-repository]
    with: { jobs: "${{ toJSON(fromJSON(needs.plan.outputs.ordered)['sglang']) }}", plan: "benchgrid-plan", prefix: "result" }
    secrets:
      DOCKER_USERNAME: ${{ secrets.DOCKER_USERNAME }}
      DOCKER_PASSWORD: ${{ secrets.DOCKER_PASSWORD }}

  # Require this check. GitHub takes a skipped job for a passed one, so no other will do.
  outcome:
    name: release
    needs:
      - plan
      - job1-native
      - job2-oot
      - job3-sglang
    if: always() && (github.event_name != 'schedule' || github.repository == 'ROCm/ATOM')
    runs-on: ubuntu-latest
    outputs:
      outcome: ${{ steps.outcome.outputs.outcome }}
    steps:
      - id: outcome
        env:
          RESULTS: ${{ join(needs.*.result, ' ') }}
          HAS_JOBS: ${{ needs.plan.outputs.has_jobs }}
        run: |
          if [ "$HAS_JOBS" = true ]; then outcome=passed; else outcome=skipped; fi
          if [[ $RESULTS =~ failure|cancelled ]]; then outcome=failed; fi
          echo "outcome=$outcome" | tee -a "$GITHUB_OUTPUT"
          [ "$outcome" != failed ]
