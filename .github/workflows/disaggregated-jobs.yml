# Written by `benchgrid generate benchmark/disaggregated.yaml`. Edit the suite, not this file.
# disaggregated.yml calls this once for each shard of up to 256 jobs.
name: disaggregated jobs

on:
  workflow_call:
    inputs:
      jobs: { type: string, required: true }
      plan: { type: string, required: true }
      prefix: { type: string, required: true }

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  job:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(inputs.jobs) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: ${{ matrix.timeout_minutes }}
    permissions: { contents: read, actions: read }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: get-plan
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ inputs.plan }}", path: "${{ runner.temp }}/plan" }
      - if: steps.get-plan.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ inputs.plan }}", path: "${{ runner.temp }}/plan", github-token: "${{ github.token }}" }
      - run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - env:
          JOB: ${{ matrix.id }}
        # With exec, a cancel reaches benchgrid, which then ends the server.
        run: exec benchgrid run --plan "$RUNNER_TEMP/plan/plan.json" --job "$JOB" --out "$RUNNER_TEMP/results"
      - id: keep-results
        if: always()
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ inputs.prefix }}-${{ matrix.id }}.attempt-${{ github.run_attempt }}
          path: ${{ runner.temp }}/results
          retention-days: 14
          include-hidden-files: true
          overwrite: true
      - if: always() && steps.keep-results.outcome == 'failure'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ inputs.prefix }}-${{ matrix.id }}.attempt-${{ github.run_attempt }}
          path: ${{ runner.temp }}/results
          retention-days: 14
          include-hidden-files: true
          overwrite: true
