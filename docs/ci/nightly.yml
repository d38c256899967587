# Fuzzes every night from the best seeds of all earlier nights.
#
# Copy this file to .github/workflows/ and nightly.sh to fuzz/. Set the
# repository variable MCMDB_GIT_URL, and adapt the two steps marked "yours".
name: Nightly fuzzing

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Of two nights at once, the later would replace what the earlier saved.
concurrency:
  group: nightly-fuzzing

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false

      - name: Install AFL++ and mcmdb
        env:
          MCMDB_GIT_URL: ${{ vars.MCMDB_GIT_URL }}
        run: |
          sudo apt-get update
          sudo apt-get install -y afl++
          sudo sysctl kernel.core_pattern=core
          git clone "$MCMDB_GIT_URL" "$RUNNER_TEMP/mcmdb"
          make -C "$RUNNER_TEMP/mcmdb" install

      - name: Build the target (yours)
        run: afl-clang-fast -O1 -o parser parser.c

      # A cache never changes, so each night saves a new one and the next
      # restores the latest.
      - uses: actions/cache/restore@v4
        with:
          path: archive/mcm.db
          key: mcmdb-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: mcmdb-

      - name: Select, fuzz and ingest (yours)
        env:
          FUZZ_SECONDS: 3600
          AFL_SKIP_CPUFREQ: 1
        run: fuzz/nightly.sh archive/mcm.db fuzz/seeds tonight -- ./parser @@

      - uses: actions/cache/save@v4
        with:
          path: archive/mcm.db
          key: mcmdb-${{ github.run_id }}-${{ github.run_attempt }}

      # Caches can be evicted. This copy outlasts them, and holds the crashes.
      - uses: actions/upload-artifact@v4
        with:
          name: mcm.db-${{ github.run_attempt }}
          path: archive/mcm.db

      - name: Fail if tonight found a crash
        run: |
          if compgen -G 'tonight/out/*/crashes/id*'; then
            exit 1
          fi
