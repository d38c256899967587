#!/usr/bin/env bash
# Archives the five campaigns of campaigns.tar.gz, shows them and selects seeds.
# With AFL++ it measures parser.c live; without, it reads the recorded traces.
#
#   run.sh MCMDB DIR    works in DIR, replacing what an earlier run left there
set -euo pipefail
usage='usage: run.sh MCMDB DIR'
here=$(cd "$(dirname "$0")" && pwd)
PATH=$(cd "$(dirname "${1:?$usage}")" && pwd):$PATH
mkdir -p "${2:?$usage}"
cd "$2"
unset MCMDB

# Prints a command as it would be typed, then runs it.
show() {
  printf '\n$ %s\n' "$1"
  eval "$1"
}

rm -rf campaigns traces times mcm.db seeds parser parser.c
tar -xzf "$here/campaigns.tar.gz" --strip-components=1
echo "Five ten-second AFL++ campaigns on a small packet parser are in $2/campaigns."

cp "$here/parser.c" .
if AFL_QUIET=1 afl-clang-fast -O1 -o parser parser.c 2>/dev/null; then
  show 'mcmdb ingest campaigns/run* -- ./parser @@'
else
  echo "AFL++ cannot build it here, so the coverage comes from recorded traces."
  show 'mcmdb ingest campaigns/run* --traces traces --times times --target parser --build recorded'
fi
show 'mcmdb stats --target parser'
show 'mcmdb select -n 20 -o seeds'

printf '\nThe next campaign would start from %s/seeds. The archive is %s/mcm.db.\n' "$2" "$2"
