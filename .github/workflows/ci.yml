name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  CROSS_TARGETS: >-
    x86_64-pc-windows-msvc x86_64-pc-windows-gnu aarch64-unknown-linux-gnu
    x86_64-unknown-linux-musl aarch64-unknown-linux-musl
    aarch64-apple-darwin x86_64-apple-darwin aarch64-apple-ios aarch64-linux-android
    wasm32-unknown-emscripten

# The images are named by version, since each brings its own C compiler.
jobs:
  native:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: windows-2025
            targets: ""
          - os: macos-15
            targets: x86_64-apple-darwin
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchains
        with:
          targets: ${{ matrix.targets }}
      - run: cargo xtask test --quick
      - run: cargo xtask dist --host-only
      # The command links only on these systems themselves.
      - uses: actions/upload-artifact@v4
        with:
          name: command-${{ matrix.os }}
          path: dist/*-command-*
          if-no-files-found: error

  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchains
        with:
          targets: ${{ env.CROSS_TARGETS }}
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  packages:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchains
        with:
          targets: ${{ env.CROSS_TARGETS }}
      # The image has Android's NDK, in $ANDROID_NDK_HOME.
      - if: github.ref_type != 'tag'
        run: cargo xtask dist --complete
      - if: github.ref_type == 'tag'
        run: cargo xtask dist --release "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [native, linux, packages]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/toolchains
      # Before there is a token, so that no dependency's build script sees it.
      - run: cargo build --locked --package xtask
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      # The branch goes first, since only that can be done twice.
      - name: Push the Unity branch, and publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          target/debug/xtask unity-branch "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          (cd dist && sha256sum -- *) > SHA256SUMS
          source="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME"
          gh release create "$GITHUB_REF_NAME" dist/* SHA256SUMS --verify-tag \
            --title "framelock ${GITHUB_REF_NAME#v}" \
            --notes "[What changed]($source/CHANGELOG.md), and [which file to take]($source/docs/platforms.md)."
