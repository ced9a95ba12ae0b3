# Written by `benchgrid generate benchmark/sglang.yaml`. Edit the suite, not this file.
name: ATOM SGLang Benchmark

on:
  workflow_dispatch:
    inputs:
      deepseek-r1-fp8-tp8: { description: DeepSeek-R1-0528 FP8 TP8, type: boolean, default: false }
      deepseek-r1-fp8-tp4: { description: DeepSeek-R1-0528 FP8 TP4, type: boolean, default: false }
      deepseek-r1-fp4-tp8: { description: DeepSeek-R1-0528-MXFP4 FP4 TP8, type: boolean, default: false }
      deepseek-r1-fp4-tp4: { description: DeepSeek-R1-0528-MXFP4 FP4 TP4, type: boolean, default: false }
      deepseek-r1-fp4-tp8-ep8: { description: DeepSeek-R1-0528-MXFP4 FP4 TP8 EP8, type: boolean, default: false }
      qwen3-5-397b-a17b-fp8-tp4: { description: Qwen3.5-397B-A17B-FP8 TP4, type: boolean, default: false }
      qwen3-5-397b-a17b-fp8-tp8: { description: Qwen3.5-397B-A17B-FP8 TP8, type: boolean, default: false }
      models: { description: "Model or cell ids, patterns, tags or groups, separated by commas, or all", type: string }
      param_lists: { description: "isl,osl,concurrency,ratio sets, separated by ; (empty: the suite's workloads)", type: string }
      sglang_image: { description: "Image to use (empty: the latest, or a build of this branch)", type: string }
      args: { description: More server arguments (the run moves no baseline), type: string }
      profile: { description: Keep a trace of each cell too, type: boolean, default: false }
      publish_to_dashboard: { description: Publish (only ever from the main branch), type: boolean, default: true }
  schedule:
    - cron: "0 15 * * 1,3" # A-DEEPSEEK
    - cron: "0 15 * * 2,4" # B-QWEN35
    - cron: "0 15 * * 5" # C-ALL

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  # Give this job no secrets: GitHub drops an output that holds one's value.
  plan:
    if: >-
      (github.event_name != 'schedule' || github.repository == 'ROCm/ATOM')
    runs-on: ubuntu-latest
    permissions: { contents: read, actions: read }
    timeout-minutes: 360
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
      has_jobs: ${{ steps.plan.outputs.has_jobs }}
      image_mode: ${{ steps.plan.outputs.image_mode }}
      publish: ${{ steps.plan.outputs.publish }}
      fail_on: ${{ steps.plan.outputs.fail_on }}
    steps:
      - name: Check out
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Install benchgrid
        uses: "./" # zizmor: ignore[self-repository]
      - name: "Wait up to two hours for tonight's image"
        if: "github.event_name == 'schedule'"
        env: { GH_TOKEN: "${{ github.token }}" }
        run: |
          for _ in $(seq 24); do
            status=$(gh run list --workflow release.yml --limit 1 --json status --jq '.[0].status' || true)
            if [ "${status:-completed}" = completed ]; then break; fi
            sleep 300
          done
      - name: Plan
        id: plan
        env:
          GITHUB_TOKEN: ${{ github.token }} # Planning reads the history.
        run: |
          benchgrid generate benchmark/sglang.yaml --warn
          benchgrid matrix benchmark/sglang.yaml --shard --slim --pin-image \
            --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --plan "$RUNNER_TEMP/plan/plan.json"
          cp "$(command -v benchgrid)" "$RUNNER_TEMP/plan/"
      - name: Upload the plan
        id: keep-plan
        if: steps.plan.outputs.has_jobs == 'true'
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-plan
          path: ${{ runner.temp }}/plan
          retention-days: 14
          include-hidden-files: true
          overwrite: true
      - name: Upload the plan again
        if: always() && steps.keep-plan.outcome == 'failure'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-plan
          path: ${{ runner.temp }}/plan
          retention-days: 14
          include-hidden-files: true
          overwrite: true

  build:
    needs: plan
    if: needs.plan.outputs.has_jobs == 'true' && needs.plan.outputs.image_mode == 'build'
    runs-on: build-only-atom
    permissions: { contents: read, actions: read }
    timeout-minutes: 360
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
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan" }
      - name: Download the plan again
        if: steps.get-plan.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan", github-token: "${{ github.token }}" }
      - name: Use the plan's benchgrid
        run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - name: Log in to the registry
        env: { USERNAME: "${{ secrets.DOCKER_USERNAME }}", PASSWORD: "${{ secrets.DOCKER_PASSWORD }}" }
        run: 'docker login --username "$USERNAME" --password-stdin docker.io <<< "$PASSWORD"'
      - name: Build and push the image
        run: exec benchgrid build --plan "$RUNNER_TEMP/plan/plan.json"
      - name: Run docker logout docker.io
        run: docker logout docker.io
        if: always()

  run:
    name: run ${{ strategy.job-index }}
    needs: [plan, build]
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.shards != '[]' && (needs.build.result == 'success' || needs.plan.outputs.image_mode != 'build') }}
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.has_jobs == 'true' && needs.plan.outputs.shards || '[]') }}
    permissions: { contents: read, actions: read }
    uses: ./.github/workflows/sglang-jobs.yml # zizmor: ignore[self-repository]
    with: { jobs: "${{ toJSON(matrix.shard) }}", plan: "benchgrid-plan", prefix: "result" }
    secrets:
      HF_TOKEN: ${{ secrets.HF_TOKEN }}

  suspects:
    needs: [plan, run]
    if: ${{ !cancelled() && needs.plan.outputs.has_jobs == 'true' }}
    runs-on: ubuntu-latest
    permissions: { contents: read, actions: read }
    timeout-minutes: 60
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
      has_jobs: ${{ steps.plan.outputs.has_jobs }}
    steps:
      - name: Check out
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Download the plan
        id: get-plan
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan" }
      - name: Download the plan again
        if: steps.get-plan.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan", github-token: "${{ github.token }}" }
      - name: Use the plan's benchgrid
        run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - name: Download the results
        id: get-results
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { pattern: "result-*", path: "${{ runner.temp }}/results" }
      - name: Download again, one by one
        if: steps.get-results.outcome == 'failure'
        continue-on-error: true
        env: { GITHUB_TOKEN: "${{ github.token }}" }
        run: |
          cd "$RUNNER_TEMP" && mkdir -p results && mv results first-try && mkdir results
          benchgrid github artifacts --pattern 'result-*' --out results || status=$?
          for folder in first-try/*result-*/; do
            if [ -d "$folder" ] && [ ! -e "results/$(basename "$folder").zip" ]; then mv "$folder" results/; fi
          done
          exit "${status:-0}"
      - name: Plan the suspects again
        id: plan
        env: { GITHUB_TOKEN: "${{ github.token }}" }
        run: |
          benchgrid report "$RUNNER_TEMP/results" --plan "$RUNNER_TEMP/plan/plan.json" --out "$RUNNER_TEMP/report" --quiet \
            --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          benchgrid matrix benchmark/sglang.yaml --rerun "$RUNNER_TEMP/report/report.json" --shard --slim --plan "$RUNNER_TEMP/plan/plan.json"
      - name: Upload the plan
        id: keep-plan
        if: steps.plan.outputs.has_jobs == 'true'
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-rerun-plan
          path: ${{ runner.temp }}/plan
          retention-days: 14
          include-hidden-files: true
          overwrite: true
      - name: Upload the plan again
        if: always() && steps.keep-plan.outcome == 'failure'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-rerun-plan
          path: ${{ runner.temp }}/plan
          retention-days: 14
          include-hidden-files: true
          overwrite: true

  rerun:
    name: rerun ${{ strategy.job-index }}
    needs: suspects
    if: ${{ !cancelled() && needs.suspects.result == 'success' && needs.suspects.outputs.has_jobs == 'true' }}
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.suspects.outputs.has_jobs == 'true' && needs.suspects.outputs.shards || '[]') }}
    permissions: { contents: read, actions: read }
    uses: ./.github/workflows/sglang-jobs.yml # zizmor: ignore[self-repository]
    with: { jobs: "${{ toJSON(matrix.shard) }}", plan: "benchgrid-rerun-plan", prefix: "result-rerun" }
    secrets:
      HF_TOKEN: ${{ secrets.HF_TOKEN }}

  # This runs when cells fail, and on the main branch even after a cancel, so that no result is lost.
  report:
    needs: [plan, run, rerun]
    if: ${{ needs.plan.outputs.has_jobs == 'true' && (!cancelled() || needs.plan.outputs.publish == 'true') }}
    runs-on: ubuntu-latest
    permissions: { contents: read, actions: read }
    timeout-minutes: 120
    outputs:
      publish: ${{ steps.report.outputs.publish }}
      passed: ${{ steps.report.outputs.passed }}
      partial: ${{ steps.report.outputs.partial }}
      failed: ${{ steps.report.outputs.failed }}
      missing: ${{ steps.report.outputs.missing }}
      regressed: ${{ steps.report.outputs.regressed }}
      suspect: ${{ steps.report.outputs.suspect }}
      improved: ${{ steps.report.outputs.improved }}
    steps:
      - name: Download the plan
        id: get-plan
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan" }
      - name: Download the plan again
        if: steps.get-plan.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan", github-token: "${{ github.token }}" }
      - name: Use the plan's benchgrid
        run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - name: Download the results
        id: get-results
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { pattern: "result-*", path: "${{ runner.temp }}/results" }
      - name: Download again, one by one
        if: steps.get-results.outcome == 'failure'
        continue-on-error: true
        env: { GITHUB_TOKEN: "${{ github.token }}" }
        run: |
          cd "$RUNNER_TEMP" && mkdir -p results && mv results first-try && mkdir results
          benchgrid github artifacts --pattern 'result-*' --out results || status=$?
          for folder in first-try/*result-*/; do
            if [ -d "$folder" ] && [ ! -e "results/$(basename "$folder").zip" ]; then mv "$folder" results/; fi
          done
          exit "${status:-0}"
      # If the history cannot be read, the job fails, and the results are still reported.
      - name: Report
        id: report
        if: always()
        env: { GITHUB_TOKEN: "${{ github.token }}", FAIL_ON: "${{ needs.plan.outputs.fail_on }}" }
        run: |
          report() { benchgrid report "$RUNNER_TEMP/results" --plan "$RUNNER_TEMP/plan/plan.json" --out "$RUNNER_TEMP/report" "$@"; }
          report --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --fail-on "$FAIL_ON" || status=$?
          if [ "${status:-0}" = 2 ]; then report; fi
          exit "${status:-0}"
      - name: Upload the report
        id: keep-report
        if: always()
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-report
          path: ${{ runner.temp }}/report
          include-hidden-files: true
          overwrite: true
      - name: Upload the report again
        if: always() && steps.keep-report.outcome == 'failure'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: benchgrid-report
          path: ${{ runner.temp }}/report
          include-hidden-files: true
          overwrite: true

  publish:
    needs: report
    if: ${{ always() && needs.report.outputs.publish == 'true' }}
    runs-on: ubuntu-latest
    permissions: { contents: write, actions: read, pages: write, issues: write }
    timeout-minutes: 120
    steps:
      - name: Download the plan
        id: get-plan
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan" }
      - name: Download the plan again
        if: steps.get-plan.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-plan", path: "${{ runner.temp }}/plan", github-token: "${{ github.token }}" }
      - name: Use the plan's benchgrid
        run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - name: Download the report
        id: get-report
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-report", path: "${{ runner.temp }}/report" }
      - name: Download the report again
        if: steps.get-report.outcome == 'failure'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "benchgrid-report", path: "${{ runner.temp }}/report", github-token: "${{ github.token }}" }
      - name: Publish
        id: publish
        env: { GITHUB_TOKEN: "${{ github.token }}" }
        run: benchgrid publish "$RUNNER_TEMP/report" --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Build the dashboard, and keep the issues
        env: { GITHUB_TOKEN: "${{ github.token }}" }
        run: |
          benchgrid github pages
          benchgrid github issues "$RUNNER_TEMP/report" --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"

  # Require this check. GitHub takes a skipped job for a passed one, so no other will do.
  outcome:
    name: sglang
    needs:
      - plan
      - build
      - run
      - suspects
      - rerun
      - report
      - publish
    if: always() && (github.event_name != 'schedule' || github.repository == 'ROCm/ATOM')
    runs-on: ubuntu-latest
    timeout-minutes: 5
    outputs:
      outcome: ${{ steps.outcome.outputs.outcome }}
    steps:
      - name: Sum up
        id: outcome
        env:
          RESULTS: ${{ join(needs.*.result, ' ') }}
          HAS_JOBS: ${{ needs.plan.outputs.has_jobs }}
          # A cancel between two jobs leaves the rest skipped, and none of them cancelled.
          IS_CUT_SHORT: ${{ needs.plan.outputs.has_jobs == 'true' && needs.report.result == 'skipped' }}
        run: |
          if [ "$HAS_JOBS" = true ]; then outcome=passed; else outcome=skipped; fi
          if [[ $RESULTS =~ failure|cancelled || $IS_CUT_SHORT = true ]]; then outcome=failed; fi
          echo "outcome=$outcome" | tee -a "$GITHUB_OUTPUT"
          [ "$outcome" != failed ]
