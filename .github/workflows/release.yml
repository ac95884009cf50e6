# A tag such as v0.2.0 builds a wheel for each platform and puts them in a draft release. A person publishes it.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      # Windows runners have no assembler for aws-lc.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: PyO3/maturin-action@v1
        with:
          args: --profile dist --out wheels
          manylinux: "2_28"
          rust-toolchain: "1.95"
      - name: Install it, and serve a tool call
        run: pipx run --spec wheels/*.whl taskyard --data-dir "$RUNNER_TEMP/data" call list_tasks
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$(pipx run --spec wheels/*.whl taskyard --version)" = "taskyard ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: wheels
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: wheels
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" wheels/*.whl --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
