package minimize

import "testing"

// LimitSearch makes exact searches leave out common edges, as they do on a
// huge history, until the test ends.
func LimitSearch(t *testing.T, size int) {
	old := maxSearched
	maxSearched = size
	t.Cleanup(func() { maxSearched = old })
}
