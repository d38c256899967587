#!/usr/bin/env bash
# One night of fuzzing: restore the archive, select, fuzz, ingest, save.
#
#   nightly.sh ARCHIVE SEEDS DIR -- PROGRAM [ARG...]
#
#   ARCHIVE  the file that lasts from night to night; the first night makes it
#   SEEDS    the project's own seeds; new ones are picked up every night
#   DIR      a new folder for tonight's corpus (DIR/in) and campaign (DIR/out)
#
# ARCHIVE changes in the last step only, so a failed night leaves it as it was.
set -euo pipefail
if [ $# -lt 5 ] || [ "$4" != -- ]; then
  echo 'usage: nightly.sh ARCHIVE SEEDS DIR -- PROGRAM [ARG...]' >&2
  exit 2
fi
archive=$1 seeds=$2 dir=$3
shift 4
: "${FUZZ_SECONDS:=3600}" "${FUZZ_TIMEOUT_MS:=1000}" "${CORPUS_SIZE:=100}"
: "${TARGET:=$(basename "$1")}"

# Restore. Work on a copy, since a network drive may not honour file locks.
mkdir -p "$(dirname "$archive")" "$(dirname "$dir")"
mkdir "$dir"
db=$dir/mcm.db
if [ -e "$archive" ]; then
  cp "$archive" "$db"
fi

# Select. Ingesting the seeds first measures the history on tonight's build.
# After a revert that is not the newest build, so name it.
mcmdb ingest --db "$db" --target "$TARGET" --json --collection "$seeds" -- "$@" | tee "$dir/seeds.json"
build=$(sed -n 's/^  "build": "\(.*\)",$/\1/p' "$dir/seeds.json")
mcmdb select --db "$db" --target "$TARGET" --build "$build" -n "$CORPUS_SIZE" -o "$dir/in"

AFL_NO_UI=1 afl-fuzz -i "$dir/in" -o "$dir/out" -V "$FUZZ_SECONDS" -t "$FUZZ_TIMEOUT_MS" \
  -- "$@" >"$dir/afl-fuzz.log" || {
  tail -n 30 "$dir/afl-fuzz.log" >&2
  exit 1
}

mcmdb ingest --db "$db" --target "$TARGET" --name "$(date -u +%F)" "$dir/out" -- "$@"
mcmdb stats --db "$db" --target "$TARGET" --build "$build"

# Save a sound archive only, and by a rename, which cannot be cut short.
mcmdb check --db "$db"
cp "$db" "$archive.new"
mv "$archive.new" "$archive"
