name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - name: Tests and linters
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install plink1.9 plink2 && .ci/run
      # The other Python tests need signals, forks, bash or Chromium.
      - name: Portable tests
        if: runner.os != 'Linux'
        run: |
          cargo test --locked
          pip install --requirement requirements-dev.txt .
          pytest python/tests/test_{estimators,families,inputs,tables}.py
