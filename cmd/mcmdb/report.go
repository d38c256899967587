package main

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/report"
	"github.com/mcmdb/mcmdb/store"
)

type reportOptions struct {
	archiveOptions
	output string
}

func reportCommand(c *console) *cli.Command {
	var o reportOptions
	return &cli.Command{
		Name:      "report",
		Usage:     "draw a target's history as one HTML page",
		UsageText: "mcmdb report -o FILE [OPTIONS]",
		Description: `The page works offline. It plots each algorithm's value against the number of
seeds, so that you can choose -n, and how the union of edges grows, the edges by
frequency, and the overlap between campaigns.

Example:
   mcmdb report -o report.html`,
		Flags: o.historyFlags(
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the page to `FILE`, or with - to standard output", TakesFile: true, Destination: &o.output},
		),
		Action: func(cc *cli.Context) error { return o.run(cc.Context, c) },
	}
}

func (o *reportOptions) run(ctx context.Context, c *console) error {
	switch {
	case o.output == "":
		return usagef("name the page's file with -o, such as -o report.html")
	case o.output == "-" && o.json:
		return usagef("the page and --json cannot share standard output")
	case isSameFile(o.output, o.path()):
		return usagef("-o names the archive; name another file, such as report.html")
	}
	var page *report.Page
	err := o.view(ctx, c, func(s *store.Snapshot) (err error) {
		page, err = o.gather(ctx, c, s)
		return err
	})
	if err != nil {
		return err
	}
	if o.output == "-" {
		return page.WriteHTML(c.out)
	}
	var html bytes.Buffer
	if err := page.WriteHTML(&html); err != nil {
		return err
	}
	if err := os.WriteFile(o.output, html.Bytes(), 0o666); err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	page.File = o.output
	return o.print(c, page)
}

func (o *reportOptions) gather(ctx context.Context, c *console, s *store.Snapshot) (*report.Page, error) {
	t, err := o.findTarget(s)
	if err != nil {
		return nil, err
	}
	h, err := o.history(ctx, c, s, t)
	if err != nil {
		return nil, err
	}
	if h.Index.Candidates == 0 {
		return nil, errNoCandidates(h)
	}
	described, err := describeTarget(ctx, s, t, h, true)
	if err != nil {
		return nil, err
	}
	return report.NewPage(ctx, described, h.Index)
}
