# Written by `benchgrid generate benchmark/release.yaml`. Edit the suite, not this file.
name: release

on:
  workflow_dispatch:
    inputs:
      only_release_oot: { description: vLLM plugin image, type: boolean, default: false }
      only_release_sglang: { description: SGLang plugin image, type: boolean, default: false }
      models: { description: "Ids, patterns, tags or groups, separated by commas, or all (nothing chosen: all)", type: string }
  schedule:
    - cron: "0 14 * * *"

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  # Give this job no secrets: GitHub drops an output that holds one's value.
  plan:
    if: (github.event_name != 'schedule' || github.repository == 'ROCm/ATOM')
    runs-on: ubuntu-latest
    permissions: { contents: read }
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
      has_jobs: ${{ steps.plan.outputs.has_jobs }}
      image_mode: ${{ steps.plan.outputs.image_mode }}
      publish: ${{ steps.plan.outputs.publish }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: "./" # zizmor: ignore[self-repository]
      - id: plan
        run: |
          benchgrid generate benchmark/release.yaml --warn
          benchgrid matrix benchmark/release.yaml --shard --slim --plan "$RUNNER_TEMP/plan/plan.json"
          cp "$(command -v benchgrid)" "$RUNNER_TEMP/plan/"
      - if: steps.plan.outputs.has_jobs == 'true'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: benchgrid-plan, path: "${{ runner.temp }}/plan", overwrite: true }

  run:
    name: run
    needs: plan
    if: needs.plan.outputs.has_jobs == 'true'
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.has_jobs == 'true' && needs.plan.outputs.shards || '[]') }}
    uses: ./.github/workflows/release-jobs.yml # zizmor: ignore[self-repository]
    with: { jobs: "${{ toJSON(matrix.shard) }}", plan: benchgrid-plan, prefix: result }
    secrets:
      DOCKER_USERNAME: ${{ secrets.DOCKER_USERNAME }}
      DOCKER_PASSWORD: ${{ secrets.DOCKER_PASSWORD }}
