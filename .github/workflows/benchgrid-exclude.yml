# Written by `benchgrid generate benchmark/sglang.yaml`, for every suite. Edit that suite, not this file.
name: Withdraw a run

on:
  workflow_dispatch:
    inputs:
      suite: { description: "The suite's name", type: string, required: true }
      run: { description: "The run's id (empty: all runs that fit the runner and the dates)", type: string }
      reason: { description: Why its results should not count, type: string, required: true }
      cells: { description: "Model or cell ids, or patterns, separated by commas (empty: the whole run)", type: string }
      runner: { description: Only the results of this runner, type: string }
      since: { description: "Only runs from this day on, as 2026-03-09", type: string }
      until: { description: Only runs up to and on this day, type: string }
      undo: { description: Let withdrawn results count again, type: boolean, default: false }
      branch: { description: "The site's branch", type: string, default: gh-pages }
      dir: { description: "The site's folder", type: string, default: benchmark-dashboard }

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  exclude:
    runs-on: ubuntu-latest
    permissions: { contents: write, pages: write, issues: write }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: "./" # zizmor: ignore[self-repository]
      - env:
          GITHUB_TOKEN: ${{ github.token }}
          SUITE: ${{ inputs.suite }}
          RUN: ${{ inputs.run }}
          REASON: ${{ inputs.reason }}
          CELLS: ${{ inputs.cells }}
          RUNNER: ${{ inputs.runner }}
          SINCE: ${{ inputs.since }}
          UNTIL: ${{ inputs.until }}
          UNDO: ${{ inputs.undo && 'yes' || '' }}
          BRANCH: ${{ inputs.branch }}
          DIR: ${{ inputs.dir }}
        run: |
          benchgrid exclude --suite="$SUITE" --reason="$REASON" ${CELLS:+"--cells=$CELLS"} ${UNDO:+--undo} \
            ${RUNNER:+"--runner=$RUNNER"} ${SINCE:+"--since=$SINCE"} ${UNTIL:+"--until=$UNTIL"} \
            --branch="$BRANCH" --dir="$DIR" --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" -- ${RUN:+"$RUN"}
      - env: { GITHUB_TOKEN: "${{ github.token }}", SUITE: "${{ inputs.suite }}", BRANCH: "${{ inputs.branch }}", DIR: "${{ inputs.dir }}" }
        run: |
          benchgrid github pages
          benchgrid github issues --suite="$SUITE" --branch="$BRANCH" --dir="$DIR" --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
