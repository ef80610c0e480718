name: Build

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu gives the command the oldest C library.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Command
        run: |
          cargo install --locked --path crates/riata-cli --root dist --no-track
          dist/bin/riata fit examples/diabetes.csv --target Y
      - name: Wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out wheels
          manylinux: "2_28"
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
      - name: Try the wheel
        run: |
          pip install wheels/*.whl
          python -c "import riata; assert 'BMI' in riata.fit('examples/diabetes.csv', 'Y').selected"
      - uses: actions/upload-artifact@v4
        with:
          name: riata-${{ runner.os }}-${{ runner.arch }}
          path: |
            dist/bin/*
            wheels/*.whl
          if-no-files-found: error
