name: Build

on:
  pull_request:

permissions:
  contents: read

jobs:
  compile:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        board: [sensor-v2, gateway]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: make firmware BOARD=${{ matrix.board }}
        env:
          CACHE_KEY: ${{ secrets.COMPILER_CACHE_KEY }}
