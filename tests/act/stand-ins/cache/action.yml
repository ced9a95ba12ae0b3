name: cache stand-in
description: Never has anything. act loads it even where its step is skipped.
runs:
  using: composite
  steps:
    - { shell: bash, run: "true" }
