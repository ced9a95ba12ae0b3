# Written by `benchgrid generate benchmark/native.yaml`. Edit the suite, not this file.
name: native

on:
  workflow_dispatch:
    inputs:
      deepseek-r1-0528: { description: DeepSeek-R1-0528, type: boolean, default: false }
      deepseek-v4-pro: { description: DeepSeek-V4-Pro, type: boolean, default: false }
      deepseek-r1-0528-mxfp4: { description: DeepSeek-R1-0528-MXFP4, type: boolean, default: false }
      glm-5-fp8: { description: GLM-5-FP8, type: boolean, default: false }
      glm-5_1-fp4: { description: GLM-5.1-MXFP4, type: boolean, default: false }
      gpt-oss-120b: { description: gpt-oss-120b, type: boolean, default: false }
      kimi-k25-mxfp4: { description: Kimi-K2.5-MXFP4, type: boolean, default: false }
      MiniMax-M2_7: { description: MiniMax-M2.7, type: boolean, default: false }
      MiniMax-M2_7-MXFP4: { description: MiniMax-M2.7-MXFP4, type: boolean, default: false }
      qwen35-397b-fp8: { description: Qwen3.5-397B-A17B-FP8, type: boolean, default: false }
      qwen35-397b-mxfp4: { description: Qwen3.5-397B-A17B-MXFP4, type: boolean, default: false }
      llama-3-3-70b-instruct-mxfp4: { description: Llama-3.3-70B-Instruct-MXFP4, type: boolean, default: false }
      models: { description: "Ids, patterns, tags or groups, separated by commas, or all", type: string }
      param_lists: { description: "isl,osl,concurrency,ratio sets, separated by ; (empty: 1024,1024,128,0.8)", type: string }
      image: { description: "Image to use (empty: the latest, or a build of this branch)", type: string }
      publish_to_dashboard: { description: Publish (only ever from the main branch), type: boolean, default: true }
  schedule:
    - cron: "0 17 * * *"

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
          benchgrid generate benchmark/native.yaml --warn
          benchgrid matrix benchmark/native.yaml --shard --slim --pin-image --plan "$RUNNER_TEMP/plan/plan.json"
          cp "$(command -v benchgrid)" "$RUNNER_TEMP/plan/"
      - if: steps.plan.outputs.has_jobs == 'true'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: benchgrid-plan, path: "${{ runner.temp }}/plan", overwrite: true }

  build:
    needs: plan
    if: needs.plan.outputs.has_jobs == 'true' && needs.plan.outputs.image_mode == 'build'
    runs-on: build-only-atom
    permissions: { contents: read }
    steps:
      - name: Wipe what other containers left in the workspace
        run: |
          if [ -n "$(find "$GITHUB_WORKSPACE" ! -user "$(id -u)" -print -quit)" ]; then
            docker run --rm --volume "$GITHUB_WORKSPACE:/workspace" docker.io/library/busybox find /workspace -mindepth 1 -delete
          fi
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: benchgrid-plan, path: "${{ runner.temp }}/plan" }
      - run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - name: Log in to the registry
        env: { USERNAME: "${{ secrets.DOCKER_USERNAME }}", PASSWORD: "${{ secrets.DOCKER_PASSWORD }}" }
        run: 'docker login --username "$USERNAME" --password-stdin docker.io <<< "$PASSWORD"'
      - run: benchgrid build --plan "$RUNNER_TEMP/plan/plan.json"
      - run: docker logout docker.io
        if: always()

  run:
    name: run
    needs: [plan, build]
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.has_jobs == 'true' && (needs.build.result == 'success' || needs.plan.outputs.image_mode != 'build') }}
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.has_jobs == 'true' && needs.plan.outputs.shards || '[]') }}
    uses: ./.github/workflows/native-jobs.yml # zizmor: ignore[self-repository]
    with: { jobs: "${{ toJSON(matrix.shard) }}", plan: benchgrid-plan, prefix: result }
    secrets:
      HF_TOKEN: ${{ secrets.HF_TOKEN }}

  suspects:
    needs: [plan, run]
    if: ${{ !cancelled() && needs.plan.outputs.has_jobs == 'true' }}
    runs-on: ubuntu-latest
    permissions: { contents: read }
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
      has_jobs: ${{ steps.plan.outputs.has_jobs }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: benchgrid-plan, path: "${{ runner.temp }}/plan" }
      - run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        env: { ACTIONS_ARTIFACT_MAX_ARTIFACT_COUNT: "10000" }
        with: { pattern: "result-*", path: results }
      - id: plan
        env: { GITHUB_TOKEN: "${{ github.token }}" }
        run: |
          benchgrid report results --plan "$RUNNER_TEMP/plan/plan.json" --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --out "$RUNNER_TEMP/report" --quiet
          benchgrid matrix benchmark/native.yaml --rerun "$RUNNER_TEMP/report/report.json" --shard --slim --plan "$RUNNER_TEMP/plan/plan.json"
      - if: steps.plan.outputs.has_jobs == 'true'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: benchgrid-rerun-plan, path: "${{ runner.temp }}/plan", overwrite: true }

  rerun:
    name: rerun
    needs: suspects
    if: ${{ !cancelled() && needs.suspects.outputs.has_jobs == 'true' }}
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.suspects.outputs.has_jobs == 'true' && needs.suspects.outputs.shards || '[]') }}
    uses: ./.github/workflows/native-jobs.yml # zizmor: ignore[self-repository]
    with: { jobs: "${{ toJSON(matrix.shard) }}", plan: benchgrid-rerun-plan, prefix: result-rerun }
    secrets:
      HF_TOKEN: ${{ secrets.HF_TOKEN }}

  # This runs when cells fail, and on the main branch even after a cancel, so that no result is lost.
  report:
    needs: [plan, run, rerun]
    if: ${{ needs.plan.outputs.has_jobs == 'true' && (!cancelled() || needs.plan.outputs.publish == 'true') }}
    runs-on: ubuntu-latest
    permissions: { contents: read }
    outputs:
      publish: ${{ steps.report.outputs.publish }}
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: benchgrid-plan, path: "${{ runner.temp }}/plan" }
      - run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        env: { ACTIONS_ARTIFACT_MAX_ARTIFACT_COUNT: "10000" }
        with: { pattern: "result-*", path: results }
      - id: report
        env:
          GITHUB_TOKEN: ${{ github.token }}
          FAIL_ON: failed,missing,partial
        run: |
          benchgrid report results --plan "$RUNNER_TEMP/plan/plan.json" --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --out "$RUNNER_TEMP/report" --fail-on "$FAIL_ON"
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: benchgrid-report, path: "${{ runner.temp }}/report", overwrite: true }

  publish:
    needs: report
    if: ${{ always() && needs.report.outputs.publish == 'true' }}
    runs-on: ubuntu-latest
    permissions: { contents: write, pages: write, issues: write }
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: benchgrid-plan, path: "${{ runner.temp }}/plan" }
      - run: chmod +x "$RUNNER_TEMP/plan/benchgrid" && echo "$RUNNER_TEMP/plan" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: benchgrid-report, path: report }
      - env: { GITHUB_TOKEN: "${{ github.token }}" }
        run: |
          benchgrid publish report --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          benchgrid github pages
          benchgrid github issues report
