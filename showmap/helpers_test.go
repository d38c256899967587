package showmap

import (
	"slices"
	"strings"
	"testing"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, fragment string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), fragment) {
		t.Errorf("got error %v, want one with %q", err, fragment)
	}
}

func sameCoverage(a, b Trace) bool {
	return a.Outcome == b.Outcome && a.Edges.Equals(b.Edges) && slices.Equal(a.Classes, b.Classes)
}
