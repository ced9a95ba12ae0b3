name: upload-artifact stand-in
description: Keeps an artifact as a folder under $ARTIFACTS. With $REFUSES, the first try of each fails.
inputs:
  name: { description: The artifact's name }
  path: { description: Its folder }
  overwrite: { description: Whether it may exist, default: "false" }
  retention-days: { description: Ignored }
  include-hidden-files: { description: Ignored }
runs:
  using: composite
  steps:
    - shell: bash
      env: { NAME: "${{ inputs.name }}", FROM: "${{ inputs.path }}", OVERWRITE: "${{ inputs.overwrite }}" }
      run: |
        if [ -n "${REFUSES:-}" ] && mkdir "$ARTIFACTS/.tried-$NAME"; then exit 1; fi
        if [ "$OVERWRITE" = true ]; then rm -rf "${ARTIFACTS:?}/$NAME"; fi
        if [ ! -d "$FROM" ]; then exit 0; fi
        mkdir "$ARTIFACTS/$NAME"
        # The real action loses permissions too.
        cp -r --no-preserve=mode "$FROM/." "$ARTIFACTS/$NAME"
