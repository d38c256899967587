package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/store"
)

type rmOptions struct {
	archiveOptions
	campaigns []string
	yes       bool
}

func rmCommand(c *console) *cli.Command {
	var o rmOptions
	return &cli.Command{
		Name:      "rm",
		Usage:     "forget a campaign, a build or a target",
		UsageText: "mcmdb rm [--target NAME] [--campaign NAME]... [--build ID] [OPTIONS]",
		Description: `rm says what will go, and asks. --target alone removes the whole target; with
--campaign or --build it only says whose they are. The bytes of removed inputs
stay in the file until 'mcmdb compact'.

Example:
   mcmdb rm --campaign 37be5bd8
   mcmdb rm --target tcpdump --build v4.99 --yes`,
		Flags: o.flags(
			o.targetFlag("the target's `NAME`"),
			listFlag("campaign", "the name or `ID` of a campaign or collection to forget", &o.campaigns),
			o.buildFlag("the label or `ID` of a build whose traces to forget"),
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask", DisableDefaultText: true, Destination: &o.yes},
		),
		Action: func(ctx *cli.Context) error { return o.run(ctx.Context, c) },
	}
}

func (o *rmOptions) run(ctx context.Context, c *console) error {
	whole := len(o.campaigns) == 0 && o.build == ""
	if whole && o.target == "" {
		return usagef("say what to remove, with --campaign, --build or --target")
	}
	a, err := o.open(c)
	if err != nil {
		return err
	}
	var doomed store.Target
	err = a.View(ctx, func(s *store.Snapshot) (err error) {
		if doomed, err = o.findTarget(s); err == nil && !whole {
			doomed, err = o.narrow(doomed)
		}
		return err
	})
	if err != nil {
		return err
	}
	if !o.json {
		describeRemoval(doomed, whole, c.printf)
	} else if !o.yes {
		describeRemoval(doomed, whole, c.notef)
	}
	if err := o.confirm(ctx, c); err != nil {
		return err
	}
	// Only what was shown goes, even if another process has added more since.
	if err := a.Update(ctx, func(tx *store.Tx) error { return tx.Remove(ctx, doomed) }); err != nil {
		return err
	}

	if !o.json {
		c.printf("Removed. 'mcmdb compact' frees the space.")
		return nil
	}
	result := struct {
		Target    string   `json:"target"`
		Campaigns []string `json:"campaigns"`
		Builds    []string `json:"builds"`
	}{doomed.Name, []string{}, []string{}}
	for _, campaign := range doomed.Campaigns {
		result.Campaigns = append(result.Campaigns, campaign.ID.String())
	}
	for _, build := range doomed.Builds {
		result.Builds = append(result.Builds, build.ID.String())
	}
	return printJSON(c, result)
}

// narrow returns the part of a target that the flags name.
func (o *rmOptions) narrow(t store.Target) (part store.Target, err error) {
	part.Name = t.Name
	if part.Campaigns, err = findCampaigns(t, o.campaigns); err != nil || o.build == "" {
		return part, err
	}
	build, err := o.findBuild(t)
	part.Builds = []store.Build{build}
	return part, err
}

func describeRemoval(t store.Target, whole bool, printf func(string, ...any)) {
	if whole {
		printf("This removes target %s, with:", t.Name)
	} else {
		printf("This removes from target %s:", t.Name)
	}
	for _, c := range t.Campaigns {
		printf("  %s %s: %s", campaignNoun(c.Collection), label(c.Name, c.ID), describeEntries(c.Entries, c.Crashes, c.Hangs))
	}
	for _, b := range t.Builds {
		printf("  %s", strings.TrimSpace("the traces of build "+label(b.Label, b.ID)+" "+text.Shell(b.Command...)))
	}
}

func (o *rmOptions) confirm(ctx context.Context, c *console) error {
	if o.yes {
		return nil
	}
	if !isTerminal(c.in) {
		return advise(usagef("nothing was removed: there is no terminal to ask on"), "Add --yes to go ahead.")
	}
	if err := c.out.Flush(); err != nil {
		return err
	}
	fmt.Fprint(c.err, "Go ahead? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.in).ReadString('\n') // the end of input is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case line := <-answer:
		if !slices.Contains([]string{"y", "yes"}, line) {
			return errors.New("nothing was removed")
		}
		return nil
	}
}
