package main

import (
	"context"
	"os"
	"strings"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/store"
)

// totals sums up a whole archive, for the commands that look after one.
type totals struct {
	Targets     int   `json:"targets"`
	Campaigns   int   `json:"campaigns"`
	Collections int   `json:"collections"`
	Builds      int   `json:"builds"`
	Inputs      int   `json:"inputs"`
	Bytes       int64 `json:"bytes"`
}

type beforeAndAfter struct {
	Before totals `json:"before"`
	After  totals `json:"after"`
}

func (r beforeAndAfter) print(c *console, json bool, done string) error {
	if json {
		return printJSON(c, r)
	}
	c.printf("%s.", done)
	c.printf("  before: %s", r.Before)
	c.printf("  after:  %s", r.After)
	return nil
}

func (t totals) String() string {
	parts := []string{text.Count(t.Targets, "target"), text.Count(t.Campaigns, "campaign")}
	if t.Collections > 0 {
		parts = append(parts, text.Count(t.Collections, "collection"))
	}
	return strings.Join(append(parts, text.Count(t.Builds, "build"), text.Count(t.Inputs, "input"), text.Bytes(t.Bytes)), ", ")
}

func (o *archiveOptions) totals(ctx context.Context, c *console) (sum totals, err error) {
	err = o.view(ctx, c, func(s *store.Snapshot) error {
		for _, t := range s.Targets() {
			inputs, err := s.CountInputs(t.Name)
			if err != nil {
				return err
			}
			sum.Targets, sum.Builds, sum.Inputs = sum.Targets+1, sum.Builds+len(t.Builds), sum.Inputs+inputs
			for _, campaign := range t.Campaigns {
				if campaign.Collection {
					sum.Collections++
				} else {
					sum.Campaigns++
				}
			}
		}
		info, err := os.Stat(o.path())
		if err == nil {
			sum.Bytes = info.Size()
		}
		return err
	})
	return sum, err
}
