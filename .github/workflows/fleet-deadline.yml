# Written by `benchgrid generate benchmark/fleet.yaml`. Edit the suite, not this file.
# It ends a run of fleet.yml that only waits for runners, so that the rest is reported.
name: fleet deadline

on:
  workflow_dispatch:
  schedule:
    - cron: "43 * * * *"

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  deadline:
    if: >-
      (github.event_name != 'schedule' || github.repository == 'example/fleet') &&
      (github.event_name != 'pull_request' || github.repository == 'example/fleet') &&
      (github.event_name != 'push' || github.repository == 'example/fleet')
    runs-on: ubuntu-latest
    permissions: { contents: read, actions: write }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: "./" # zizmor: ignore[self-repository]
      - env: { GITHUB_TOKEN: "${{ github.token }}" }
        run: benchgrid github deadline --workflow fleet.yml --hours 8
