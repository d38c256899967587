package store_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(archiveAndRead(context.Background(), filepath.Join(dir, "mcm.db")), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// edge 7: frequency 1, smallest input "GET /"
	// edge 9: frequency 1, smallest input "GET /"
}

func archiveAndRead(ctx context.Context, path string) error {
	archive, err := store.Create(path, store.Options{})
	if err != nil {
		return err
	}
	build := store.RecordedBuild("httpd", "v1")
	input := []byte("GET /")
	id, size := index.Sum(input), int64(len(input))

	// Inputs and their traces go in first, then the campaign that has them.
	err = archive.Update(ctx, func(tx *store.Tx) error {
		if err := tx.AddInputs([][]byte{input}); err != nil {
			return err
		}
		trace := store.Trace{Input: id, Size: size, Edges: []uint32{7, 9}, Classes: []uint8{1, 1}}
		if err := tx.AddTraces(build, []store.Trace{trace}); err != nil {
			return err
		}
		entries := []store.Entry{{Input: id, Size: size, Kind: store.Find, Name: "get"}}
		if _, _, err := tx.AddCampaign(ctx, build, store.Campaign{Name: "monday"}, entries); err != nil {
			return err
		}
		_, err := tx.Reindex(ctx, build)
		return err
	})
	if err != nil {
		return err
	}

	return archive.View(ctx, func(s *store.Snapshot) error {
		history, err := s.History(ctx, build)
		if err != nil {
			return err
		}
		// minimize.Select takes history.Index from here.
		for _, edge := range history.Index.Edges {
			data, err := s.Input(edge.Smallest.ID)
			if err != nil {
				return err
			}
			fmt.Printf("edge %d: frequency %d, smallest input %q\n", edge.ID, edge.Frequency, data)
		}
		return nil
	})
}
