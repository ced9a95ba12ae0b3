name: download-artifact stand-in
description: Copies artifacts from under $ARTIFACTS. With $REFUSES, it fails after the first of several.
inputs:
  name: { description: One artifact's name }
  pattern: { description: The names of several }
  github-token: { description: Ignored }
  path: { description: Where they go }
runs:
  using: composite
  steps:
    - shell: bash
      env: { NAME: "${{ inputs.name }}", PATTERN: "${{ inputs.pattern }}", TO: "${{ inputs.path }}" }
      run: |
        shopt -s nullglob
        if [ -n "$NAME" ]; then found=("$ARTIFACTS/$NAME"); else found=("$ARTIFACTS"/$PATTERN); fi
        # Like the real action, this makes no folder of its own for a lone artifact.
        if [ "${#found[@]}" = 1 ]; then found=("${found[0]}/."); fi
        for artifact in "${found[@]}"; do mkdir -p "$TO" && cp -r "$artifact" "$TO"; if [ -n "$PATTERN" ] && [ -n "${REFUSES:-}" ]; then exit 1; fi; done
