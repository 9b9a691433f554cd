# Builds and smoke-tests the wheels and the sdist, and keeps them as artifacts. It publishes nothing.
name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    # Each platform builds on its own kind of machine, so that every wheel is also run.
    runs-on: ${{ matrix.platform.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        platform:
          - { runner: ubuntu-24.04, architecture: x64 }
          - { runner: ubuntu-24.04-arm, architecture: arm64 }
          - { runner: macos-15-intel, architecture: x64 }
          - { runner: macos-15, architecture: arm64 }
          - { runner: windows-2025, architecture: x64 }
          - { runner: windows-11-arm, architecture: arm64 }
        # 3.11 gives the abi3 wheel, which serves every later Python that has a GIL.
        python: ["3.11", "3.14t"]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          architecture: ${{ matrix.platform.architecture }}
      - uses: PyO3/maturin-action@v1
        with:
          # On Linux the build runs in a container, which has interpreters of its own.
          args: >-
            --release --out dist --interpreter
            ${{ runner.os == 'Linux' && format('python{0}', matrix.python) || 'python' }}
          manylinux: "2014"
      - name: Install the wheel
        run: python -m pip install --only-binary ':all:' dist/*.whl pytest
      - name: Check that the GIL stays off
        if: endsWith(matrix.python, 't')
        run: python -c 'import sys, fourfold; assert not sys._is_gil_enabled()'
      - name: Run the README's examples and the core's tests
        run: |
          python -m doctest README.md
          python -m pytest tests/test_{count,confusion,sweep,tally,threads}.py
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.platform.runner }}-${{ matrix.python }}
          path: dist
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.x"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Build from the sdist, and run the README's examples
        run: |
          python -m pip install dist/*.tar.gz
          python -m doctest README.md
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist
          if-no-files-found: error
