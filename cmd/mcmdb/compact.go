package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/store"
)

type compactOptions struct {
	archiveOptions
	keepBuilds int
}

func compactCommand(c *console) *cli.Command {
	var o compactOptions
	return &cli.Command{
		Name:      "compact",
		Usage:     "shrink the archive",
		UsageText: "mcmdb compact [OPTIONS]",
		Description: `compact rewrites the archive beside itself and swaps the new file in atomically.
It leaves out free space, and the inputs that no campaign has any more. Other
commands wait until it ends.

Example:
   mcmdb compact --keep-builds 3`,
		Flags:  o.flags(intFlag("keep-builds", "drop the traces of all but each target's `N` newest builds", 1, &o.keepBuilds)),
		Action: func(ctx *cli.Context) error { return o.run(ctx.Context, c) },
	}
}

func (o *compactOptions) run(ctx context.Context, c *console) error {
	before, err := o.totals(ctx, c)
	if err != nil {
		return err
	}
	a, err := o.open(c)
	if err != nil {
		return err
	}
	if err := a.Compact(ctx, store.CompactOptions{KeepBuilds: o.keepBuilds}); err != nil {
		return err
	}
	after, err := o.totals(ctx, c)
	if err != nil {
		return err
	}
	return beforeAndAfter{before, after}.print(c, o.json, "Compacted "+o.path())
}
