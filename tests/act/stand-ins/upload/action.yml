name: upload-artifact stand-in
description: Keeps an artifact as a folder under $ARTIFACTS.
inputs:
  name: { description: The artifact's name }
  path: { description: Its folder }
  overwrite: { description: Whether it may exist, default: "false" }
  include-hidden-files: { description: Ignored }
runs:
  using: composite
  steps:
    - shell: bash
      env: { NAME: "${{ inputs.name }}", FROM: "${{ inputs.path }}", OVERWRITE: "${{ inputs.overwrite }}" }
      run: |
        if [ "$OVERWRITE" = true ]; then rm -rf "${ARTIFACTS:?}/$NAME"; fi
        if [ ! -d "$FROM" ]; then exit 0; fi
        mkdir "$ARTIFACTS/$NAME"
        # The real action loses permissions too.
        cp -r --no-preserve=mode "$FROM/." "$ARTIFACTS/$NAME"
