package minimize_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

// Of two inputs that add as many edges, the one that few campaigns found is
// worth more.
func Example() {
	names := make(map[index.ID]string)
	entry := func(data string, edges ...uint32) index.Entry {
		in := index.Input{ID: index.Sum([]byte(data)), Size: int64(len(data))}
		names[in.ID] = data
		return index.Entry{Candidate: index.Candidate{Input: in, Edges: edges}}
	}
	get, put, trace := entry("GET /", 1, 2, 3, 4), entry("PUT /", 1, 5), entry("TRACE /", 1, 6)
	x := index.Learn([]index.Campaign{
		{Entries: []index.Entry{get, put}},
		{Entries: []index.Entry{get, put}},
		{Entries: []index.Entry{get, put, trace}},
	})

	r, err := minimize.Select(context.Background(), x, minimize.Options{N: 2})
	if err != nil {
		log.Fatal(err)
	}
	for _, seed := range r.Seeds {
		fmt.Printf("%s alone covers %v\n", names[seed.ID], seed.OnlyEdges)
	}
	fmt.Printf("value %.1f, optimal: %v\n", r.Value, r.Proof.Optimal)
	// Output:
	// GET / alone covers [2 3 4]
	// TRACE / alone covers [6]
	// value 1.4, optimal: true
}
