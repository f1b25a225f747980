name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  native:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, ubuntu-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'macOS'
        run: rustup target add aarch64-apple-darwin x86_64-apple-darwin
      - run: cargo xtask test --quick
      - run: cargo xtask dist --host-only

  packages:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: >-
          rustup target add x86_64-pc-windows-msvc x86_64-pc-windows-gnu aarch64-unknown-linux-gnu
          aarch64-apple-darwin x86_64-apple-darwin aarch64-apple-ios aarch64-linux-android
      - run: cargo xtask test
      - run: cargo xtask dist
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/
