package main

import (
	"io"
	"strings"
	"testing"
)

func TestParseArgsRefuses(t *testing.T) {
	for args, want := range map[string]string{
		"":                            "-plan is required",
		"plan.json":                   "unexpected argument",
		"-plan p -j 0":                "at least 1",
		"-plan p -trials 101":         "between 0 and 100",
		"-plan p -trial-time 1500ms":  "whole number of seconds",
		"-plan p -arms initial,mcm-x": `no arm is called "mcm-x"`,
	} {
		if _, err := parseArgs(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", args, err, want)
		}
	}
}
