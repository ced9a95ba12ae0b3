# Written by `benchgrid generate`, for all suites. Edit those, not this file.
name: benchgrid decisions

on:
  workflow_dispatch:
    inputs:
      suite: { description: The suite, type: choice, options: [sglang] }
      decision:
        description: Accept a regression, withdraw results, or let withdrawn ones count again
        type: choice
        default: accept
        options: [accept, withdraw, bring back]
      reason: { description: Why, type: string, required: true }
      cells: { description: "A finding's id, or model or cell ids or patterns, separated by commas (empty withdraws the whole run)", type: string }
      run: { description: "To withdraw: the run's id (empty: all runs that fit the runner and the dates)", type: string }
      runner: { description: "To withdraw: only the results of this runner", type: string }
      since: { description: "To withdraw: only runs from this day on, as 2026-03-09", type: string }
      until: { description: "To withdraw: only runs up to and on this day", type: string }

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  decide:
    if: github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions: { contents: write, pages: write, issues: write }
    steps:
      - name: Check out
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Install benchgrid
        uses: "./" # zizmor: ignore[self-repository]
      - name: Decide, and bring the dashboard and the issues up to date
        env:
          GITHUB_TOKEN: ${{ github.token }}
          SUITE: ${{ inputs.suite }}
          DECISION: ${{ inputs.decision }}
          REASON: ${{ inputs.reason }}
          CELLS: ${{ inputs.cells }}
          RUN: ${{ inputs.run }}
          RUNNER: ${{ inputs.runner }}
          SINCE: ${{ inputs.since }}
          UNTIL: ${{ inputs.until }}
        run: |
          site=(--suite="$SUITE" --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY")
          case $SUITE in
            sglang) set -- ;;
          esac
          if [ "$DECISION" = 'bring back' ]; then set -- "$@" --undo; fi
          if [ "$DECISION" = accept ]; then
            benchgrid accept "${site[@]}" "$@" --reason="$REASON" -- "${CELLS:?Say in cells what is accepted.}"
          else
            benchgrid exclude "${site[@]}" "$@" --reason="$REASON" ${CELLS:+"--cells=$CELLS"} ${RUNNER:+"--runner=$RUNNER"} \
              ${SINCE:+"--since=$SINCE"} ${UNTIL:+"--until=$UNTIL"} -- ${RUN:+"$RUN"}
          fi
          benchgrid github pages
          benchgrid github issues "${site[@]}"
