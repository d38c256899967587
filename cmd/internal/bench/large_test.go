package main

import (
	"testing"
	"time"
)

func TestVerdictsOnTenTimesTheHistory(t *testing.T) {
	b := &bench{scale: 1}
	check := reading("`check`", "check")
	small := sample{time: time.Second / 2, peak: 190e6}
	for name, c := range map[string]struct {
		task  task
		large sample
		want  verdict
	}{
		"linear":            {check, sample{time: 5 * time.Second, peak: 1900e6}, met},
		"quadratic":         {check, sample{time: 50 * time.Second, peak: 190e6}, missed},
		"over 2 GB":         {check, sample{time: time.Second, peak: 2001e6}, missed},
		"killed":            {check, sample{time: time.Second, peak: 190e6, killed: true}, missed},
		"over its own goal": {stats, sample{time: 2 * time.Second, peak: 190e6}, missed},
		"search cut short":  {check, sample{time: time.Second, peak: 190e6, stdout: []byte(`{"timed_out": true}`)}, capped},
	} {
		if got := withGrowth(b.largeRow(c.task, c.large), small, c.large).verdict; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
