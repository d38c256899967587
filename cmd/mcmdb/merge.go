package main

import (
	"context"
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/store"
)

type mergeOptions struct {
	archiveOptions
	noCrashes bool
}

func mergeCommand(c *console) *cli.Command {
	var o mergeOptions
	return &cli.Command{
		Name:      "merge",
		Usage:     "add other archives to this one",
		UsageText: "mcmdb merge OTHER... [OPTIONS]",
		Description: `merge is a set union: order, repetition and overlap do not matter, and nothing
is measured again. It checks every OTHER before it writes anything, and creates
the archive if there is none.

Example:
   mcmdb merge machine-*.db
   mcmdb merge --db public.db --target tcpdump --no-crashes mcm.db`,
		Args: true,
		Flags: o.flags(
			o.targetFlag("take only the target `NAME`"),
			switchFlag("no-crashes", "leave out every input that has crashed or hung the target", &o.noCrashes),
		),
		Action: func(ctx *cli.Context) error { return o.run(ctx.Context, c, ctx.Args().Slice()) },
	}
}

func (o *mergeOptions) run(ctx context.Context, c *console, others []string) error {
	if len(others) == 0 {
		return usagef("name the archives to merge")
	}
	before, err := o.totals(ctx, c)
	if err != nil && !errors.Is(err, store.ErrNoArchive) {
		return err
	}
	err = store.Merge(ctx, o.path(), others, o.storeOptions(c), store.MergeOptions{Target: o.target, NoCrashes: o.noCrashes})
	if errors.Is(err, store.ErrNoArchive) {
		return advise(err, "Check the name. Nothing was merged.")
	} else if err != nil {
		return err
	}
	after, err := o.totals(ctx, c)
	if err != nil {
		return err
	}
	return beforeAndAfter{before, after}.print(c, o.json, "Merged "+text.Count(len(others), "archive")+" into "+o.path())
}
