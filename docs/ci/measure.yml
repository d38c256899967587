# Measures the whole archive of nightly.yml on a new build, in four shards.
#
# Adapt the steps marked "yours", as in nightly.yml.
name: Measure in shards

on: workflow_dispatch

permissions:
  contents: read

concurrency:
  group: nightly-fuzzing

jobs:
  # Build once: two compilations may differ, and would then be two builds.
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - uses: actions/cache/restore@v4
        with:
          path: archive/mcm.db
          key: mcmdb-
          restore-keys: mcmdb-
          fail-on-cache-miss: true
      - name: Build mcmdb and the target (yours)
        env:
          MCMDB_GIT_URL: ${{ vars.MCMDB_GIT_URL }}
        run: |
          sudo apt-get update
          sudo apt-get install -y afl++
          git clone "$MCMDB_GIT_URL" "$RUNNER_TEMP/mcmdb"
          GOBIN=$PWD make -C "$RUNNER_TEMP/mcmdb" install
          afl-clang-fast -O1 -o parser parser.c
          tar -cf kit.tar mcmdb parser archive/mcm.db
      - uses: actions/upload-artifact@v4
        with:
          name: kit
          path: kit.tar

  shard:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        i: [1, 2, 3, 4]
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: kit
      - name: Measure (yours)
        env:
          I: ${{ matrix.i }}
        run: |
          tar -xf kit.tar
          ./mcmdb measure --db archive/mcm.db --shard "$I/4" -o "shard$I.db" -- ./parser @@
      - uses: actions/upload-artifact@v4
        with:
          name: shard${{ matrix.i }}
          path: shard${{ matrix.i }}.db

  merge:
    needs: shard
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          tar -xf kit.tar
          ./mcmdb merge --db archive/mcm.db shard*.db
      - uses: actions/cache/save@v4
        with:
          path: archive/mcm.db
          key: mcmdb-${{ github.run_id }}-${{ github.run_attempt }}
