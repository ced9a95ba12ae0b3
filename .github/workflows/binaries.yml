# Builds benchgrid's release binaries when a version is tagged.
name: Release binaries

on:
  push: { tags: ["v*"] }

permissions: {}

defaults:
  run: { shell: bash }

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, name: linux-x86_64 }
          - { runner: ubuntu-24.04-arm, name: linux-aarch64 }
          - { runner: macos-latest, name: macos-aarch64 }
    runs-on: ${{ matrix.runner }}
    permissions: { contents: read }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - env: { NAME: "${{ matrix.name }}" }
        run: |
          .ci/build-binary "dist/benchgrid-$NAME"
          "dist/benchgrid-$NAME" demo --out "$RUNNER_TEMP/demo"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: "${{ matrix.name }}", path: dist }

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions: { contents: write }
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { path: dist, merge-multiple: true }
      - env: { GH_TOKEN: "${{ github.token }}" }
        working-directory: dist
        run: |
          sha256sum benchgrid-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes benchgrid-* SHA256SUMS
