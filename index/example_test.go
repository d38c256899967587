package index_test

import (
	"fmt"

	"github.com/mcmdb/mcmdb/index"
)

func ExampleLearn() {
	entry := func(data string, queueID uint32, edges ...uint32) index.Entry {
		in := index.Input{ID: index.Sum([]byte(data)), Size: int64(len(data))}
		return index.Entry{Candidate: index.Candidate{Input: in, Edges: edges}, QueueID: queueID}
	}
	x := index.Learn([]index.Campaign{
		{Entries: []index.Entry{entry("GET /", 0, 10), entry("PUT /", 7, 10, 20)}},
		{Entries: []index.Entry{entry("GET /", 0, 10), entry("PUT /a", 4, 10, 20)}},
		{Entries: []index.Entry{entry("GET /", 0, 10), entry("TRACE /", 90, 10, 30)}},
	})
	for _, e := range x.Edges {
		fmt.Printf("edge %d: frequency %d, debut %d, miss %.1f, rare: %v\n", e.ID, e.Frequency, e.Debut, x.Miss(e), x.Rare(e))
	}
	// Output:
	// edge 10: frequency 3, debut 0, miss 0.2, rare: false
	// edge 20: frequency 2, debut 4, miss 0.4, rare: false
	// edge 30: frequency 1, debut 90, miss 0.6, rare: true
}
