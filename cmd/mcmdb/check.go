package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/store"
)

type checkOptions struct {
	archiveOptions
	salvage string
}

func checkCommand(c *console) *cli.Command {
	var o checkOptions
	return &cli.Command{
		Name:      "check",
		Usage:     "verify the archive, or salvage a damaged one",
		UsageText: "mcmdb check [OPTIONS]",
		Description: `check verifies every page, checksum and hash, and the index against the traces.
It lists all that is damaged and exits with 3. With --salvage it also copies
what is still readable, and succeeds if it could. It never changes the archive.

Example:
   mcmdb check
   mcmdb check --salvage salvaged.db`,
		Flags:  o.flags(&cli.StringFlag{Name: "salvage", Usage: "copy all that is readable into the archive `NEW`", TakesFile: true, Destination: &o.salvage}),
		Action: func(ctx *cli.Context) error { return o.run(ctx.Context, c) },
	}
}

type checkResult struct {
	OK       bool      `json:"ok"`
	Problems []problem `json:"problems"`
	Salvaged *salvaged `json:"salvaged,omitempty"`
}

type problem struct {
	Cause    string   `json:"cause"`
	Affected []string `json:"affected"`
}

type salvaged struct {
	totals
	LostCampaigns int `json:"lost_campaigns"`
	LostEntries   int `json:"lost_entries"`
	LostBlocks    int `json:"lost_blocks"`
}

func (o *checkOptions) run(ctx context.Context, c *console) error {
	a, err := o.open(c)
	if err != nil {
		return err
	}
	problems, err := a.Check(ctx)
	if errors.Is(err, store.ErrNotArchive) {
		return advise(err, "No page of it holds a record, so there is nothing to salvage. Name another file.")
	} else if err != nil {
		return err
	}
	result := checkResult{OK: len(problems) == 0, Problems: []problem{}}
	for _, p := range problems {
		result.Problems = append(result.Problems, problem{p.Cause, append([]string{}, p.Affected...)})
	}
	if o.salvage != "" {
		if result.Salvaged, err = o.salvageInto(ctx, c, a); err != nil {
			return err
		}
	}
	if o.json {
		err = printJSON(c, result)
	} else {
		o.print(c, result)
	}
	if err != nil || result.OK || o.salvage != "" {
		return err
	}
	fresh := strings.TrimSuffix(o.path(), filepath.Ext(o.path())) + "-salvaged.db"
	return advise(fmt.Errorf("%s: %w: %s", o.path(), store.ErrCorrupt, text.Count(len(problems), "problem")),
		"To repair it, run: "+o.commandLine("check", "--salvage", fresh))
}

func (o *checkOptions) salvageInto(ctx context.Context, c *console, a *store.Archive) (*salvaged, error) {
	lost, err := a.Salvage(ctx, o.salvage)
	if errors.Is(err, fs.ErrExist) {
		return nil, advise(err, "Name a new file for --salvage.")
	} else if err != nil {
		return nil, err
	}
	kept, err := (&archiveOptions{db: o.salvage, wait: o.wait}).totals(ctx, c)
	return &salvaged{kept, lost.Campaigns, lost.Entries, lost.Blocks}, err
}

func (o *checkOptions) print(c *console, r checkResult) {
	if r.OK {
		c.printf("%s is sound.", o.path())
	}
	for _, p := range r.Problems {
		c.printf("Damaged: %s", p.Cause)
		for _, affected := range p.Affected {
			c.printf("  affects %s", affected)
		}
	}
	if r.Salvaged == nil {
		return
	}
	c.printf("Salvaged into %s: %s.", o.salvage, r.Salvaged.totals)
	if s := r.Salvaged; s.LostCampaigns+s.LostEntries+s.LostBlocks > 0 {
		c.printf("Lost: %s, %s of other campaigns, %s of inputs or traces.",
			text.Count(s.LostCampaigns, "campaign"), text.Count(s.LostEntries, "entry"), text.Count(s.LostBlocks, "block"))
		c.printf("'mcmdb measure' restores traces; ingesting a campaign again restores its entries.")
	}
}
