package main

import (
	"bufio"
	"io"
	"slices"
	"testing"
	"time"
)

func TestSizesAndTimesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]int64{
		"4096": 4096, "010": 10, "64K": 64 << 10, "64 kb": 64000, "1.5MiB": 3 << 19, " 2 GB ": 2e9, "12 bytes": 12, "1g": 1 << 30,
		"": -1, "-1": -1, "1,5M": -1, "1e3": -1, "K": -1, "5 cats": -1, "0.1": -1, "99999999999T": -1,
	} {
		if got, err := parseSize(typed, 1); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("size %q: got %d, %v, want %d", typed, got, err, want)
		}
	}
	for typed, want := range map[string]time.Duration{
		"30": 30 * time.Second, "0": 0, "500ms": 500 * time.Millisecond, "1.5 S": 1500 * time.Millisecond, "2 min": 2 * time.Minute,
		"1h30m": 90 * time.Minute, "1m 5s": 65 * time.Second, "250µs": 250 * time.Microsecond,
		"": -1, "-1s": -1, "soon": -1, "5K": -1,
	} {
		if got, err := parseDuration(typed, time.Second); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("time %q: got %s, %v, want %s", typed, got, err, want)
		}
	}
}

func FuzzUnits(f *testing.F) {
	for _, typed := range []string{"1.5MiB", "1h30m", "none", "200+", "3/4", "9223372036854775807"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		size, _ := parseMemory(typed)
		timeout, _ := parseTimeout(typed)
		shard, _ := parseShard(typed)
		if size < 0 || timeout < 0 || shard[0] > shard[1] {
			t.Errorf("%q gives %d, %s and %v", typed, size, timeout, shard)
		}
	})
}

func FuzzArrange(f *testing.F) {
	f.Add("ingest", "out", "-j4", "--")
	f.Add("--db", "a.db", "cmin", "-eAi")
	f.Add("help", "select", "-", "--=")
	f.Fuzz(func(t *testing.T, a, b, c, d string) {
		con := &console{out: bufio.NewWriter(io.Discard)}
		arranged, err := arrange(newApp(con), con, []string{a, b, c, d, "--", "./program", "--db", "@@"})
		if err == nil && slices.Contains(runsProgram, con.command) && !slices.Contains(arranged, "--help") {
			if n := len(con.program); n < 3 || !slices.Equal(con.program[n-3:], []string{"./program", "--db", "@@"}) {
				t.Errorf("the program became %q", con.program)
			}
		}
	})
}
