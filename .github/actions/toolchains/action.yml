name: Toolchains
description: Installs Rust and .NET. Warnings are errors and new versions bring new ones, so both are pinned.

inputs:
  targets:
    description: Rust targets beside the runner's own, separated by spaces
    default: ""

runs:
  using: composite
  steps:
    - shell: bash
      env:
        RUST: 1.95.0
        TARGETS: ${{ inputs.targets }}
      run: |
        rustup toolchain install "$RUST" --no-self-update --profile minimal --component clippy,rustfmt,rust-src
        rustup default "$RUST"
        for target in $TARGETS; do rustup target add "$target"; done
    - uses: actions/setup-dotnet@v4
      with:
        dotnet-version: 8.0.408
      env:
        # In a folder of its own, or the runner's newest SDK would be chosen.
        DOTNET_INSTALL_DIR: ${{ runner.temp }}/dotnet
