# Written by `benchgrid generate benchmark/sglang.yaml`, for every suite. Edit that suite, not this file.
name: Accept a regression

on:
  workflow_dispatch:
    inputs:
      suite: { description: "The suite's name", type: string, required: true }
      selector: { description: "Model or cell ids, or patterns, separated by commas", type: string, required: true }
      reason: { description: Why this level is the new normal, type: string, required: true }
      branch: { description: "The site's branch", type: string, default: gh-pages }
      dir: { description: "The site's folder", type: string, default: benchmark-dashboard }

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  accept:
    runs-on: ubuntu-latest
    permissions: { contents: write, pages: write, issues: write }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: "./" # zizmor: ignore[self-repository]
      - env:
          GITHUB_TOKEN: ${{ github.token }}
          SUITE: ${{ inputs.suite }}
          SELECTOR: ${{ inputs.selector }}
          REASON: ${{ inputs.reason }}
          BRANCH: ${{ inputs.branch }}
          DIR: ${{ inputs.dir }}
        run: |
          benchgrid accept --suite="$SUITE" --reason="$REASON" --branch="$BRANCH" --dir="$DIR" \
            --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" -- "$SELECTOR"
      - env: { GITHUB_TOKEN: "${{ github.token }}", SUITE: "${{ inputs.suite }}", BRANCH: "${{ inputs.branch }}", DIR: "${{ inputs.dir }}" }
        run: |
          benchgrid github pages
          benchgrid github issues --suite="$SUITE" --branch="$BRANCH" --dir="$DIR" --remote "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
