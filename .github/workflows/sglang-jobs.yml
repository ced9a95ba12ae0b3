# Written by `benchgrid generate benchmark/sglang.yaml`. Edit the suite, not this file.
# sglang.yml calls this once for each shard of up to 256 jobs.
name: sglang jobs

on:
  workflow_call:
    inputs:
      jobs: { type: string, required: true }
      plan: { type: string, required: true }
      prefix: { type: string, required: true }
    secrets:
      HF_TOKEN: { required: false }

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
      - name: Wipe what other containers left in the workspace
        run: |
          if [ -n "$(find "$GITHUB_WORKSPACE" ! -user "$(id -u)" -print -quit)" ]; then
            docker run --rm --volume "$GITHUB_WORKSPACE:/workspace" docker.io/library/busybox find /workspace -mindepth 1 -delete
          fi
      - name: Check out
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Download the plan
        id: get-plan
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ inputs.plan }}", path: "${{ runner.temp }}/plan" }
      - name: Download the plan again
        if: steps.get-plan.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ inputs.plan }}", path: "${{ runner.temp }}/plan", github-token: "${{ github.token }}" }
      - name: Use the plan's benchgrid
        run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - name: Run the job
        env:
          JOB: ${{ matrix.id }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        # With exec, a cancel reaches benchgrid, which then ends the server.
        run: exec benchgrid run --plan "$RUNNER_TEMP/plan/plan.json" --job "$JOB" --out "$RUNNER_TEMP/results"
      - name: Upload the results
        id: keep-results
        if: always()
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ inputs.prefix }}-${{ matrix.id }}.attempt-${{ github.run_attempt }}
          path: ${{ runner.temp }}/results
          retention-days: 14
          include-hidden-files: true
          overwrite: true
      - name: Upload the results again
        if: always() && steps.keep-results.outcome == 'failure'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ inputs.prefix }}-${{ matrix.id }}.attempt-${{ github.run_attempt }}
          path: ${{ runner.temp }}/results
          retention-days: 14
          include-hidden-files: true
          overwrite: true
