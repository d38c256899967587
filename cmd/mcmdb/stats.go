package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/report"
	"github.com/mcmdb/mcmdb/store"
)

type statsOptions struct {
	archiveOptions
	all bool
}

func statsCommand(c *console) *cli.Command {
	var o statsOptions
	return &cli.Command{
		Name:      "stats",
		Usage:     "show every target, or one in detail",
		UsageText: "mcmdb stats [--target NAME] [OPTIONS]",
		Description: `Lists the archive's targets. For a single target it shows each campaign's
edges and those that no other campaign found, the edges by how many campaigns
found them, and how many new edges one more campaign would find.

Example:
   mcmdb stats
   mcmdb stats --target tcpdump --json`,
		Flags: o.flags(
			o.targetFlag("show only the target of this `NAME`, in detail"),
			o.buildFlag("the build's label or `ID` (default: the newest)"),
			switchFlag("all", "list every campaign and build, however many", &o.all),
		),
		Action: func(cc *cli.Context) error {
			var stats report.Stats
			err := o.view(cc.Context, c, func(s *store.Snapshot) (err error) {
				stats, err = o.gather(cc.Context, c, s)
				return err
			})
			if err != nil {
				return err
			}
			return o.print(c, stats)
		},
	}
}

func (o *statsOptions) gather(ctx context.Context, c *console, s *store.Snapshot) (report.Stats, error) {
	stats := report.Stats{Targets: []*report.Target{}, Unabridged: o.all}
	targets := s.Targets()
	if o.target != "" || o.build != "" {
		t, err := o.findTarget(s)
		if err != nil {
			return stats, err
		}
		targets = []store.Target{t}
	}
	for _, t := range targets {
		var h *store.History
		var err error
		if len(t.Builds) == 0 && o.build == "" {
			c.warnf("target %q has no build, so its edges are unknown; measure it with: %s", t.Name, o.measureCommandLine(store.Build{Target: t.Name}))
		} else if h, err = o.history(ctx, c, s, t); err != nil {
			return stats, err
		}
		described, err := describeTarget(ctx, s, t, h, o.json || len(targets) == 1)
		if err != nil {
			return stats, err
		}
		stats.Targets = append(stats.Targets, described)
	}
	return stats, nil
}
