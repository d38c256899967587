#!/usr/bin/env bash
# Fuzzes parser.c five times with AFL++ and writes campaigns.tar.gz:
#
#   demo/campaigns/runN/   afl-fuzz's output folder
#   demo/traces/runN/      afl-showmap -r for each queue entry
#   demo/times/runN.csv    name,exec_us: the fastest of three whole runs
#
# Each recording differs, and tests rely on the committed one.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# afl-fuzz copies its environment into the campaign, so give it a bare one.
afl() {
  env -i PATH="$PATH" AFL_NO_UI=1 AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 \
    AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1 "$@" >/dev/null
}

exec_us() {
  local best='' start took
  for _ in 1 2 3; do
    start=${EPOCHREALTIME//[.,]/}
    ./parser "$1" >/dev/null || true
    took=$((${EPOCHREALTIME//[.,]/} - start))
    [ -n "$best" ] && [ "$best" -le "$took" ] || best=$took
  done
  echo "$best"
}

afl afl-clang-fast -O1 -o parser "$here/parser.c"
mkdir -p in demo/{campaigns,traces,times}
filter='F\010p\002p\003+p\004/'
printf '%b' 'PKC\021SET a=[1,"b"];GET' "$filter" >in/commands
printf '%b' 'PKL\014\003www\000\001\004\012\000\000\001\000' "$filter" >in/lookup
printf '%b' 'PKT\012\000R\007\001\001\000\002\002\007\011' "$filter" >in/routes

for n in 1 2 3 4 5; do
  out=demo/campaigns/run$n
  afl afl-fuzz -i in -o "$out" -V 10 -s "$n" -t 200 -- ./parser @@
  afl afl-showmap -q -r -i "$out/default/queue" -o "demo/traces/run$n" -- ./parser @@
  {
    echo name,exec_us
    for entry in "$out"/default/queue/id*; do
      echo "\"${entry##*/}\",$(exec_us "$entry")"
    done
  } >"demo/times/run$n.csv"
done

chmod -R u=rwX,go=rX demo
tar -c --sort=name --owner=0 --group=0 --numeric-owner demo | gzip -9n >"$here/campaigns.tar.gz"
