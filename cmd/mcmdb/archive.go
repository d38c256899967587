package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

const (
	defaultArchive = "mcm.db"
	// defaultWait outlasts the compaction of a very large archive.
	defaultWait = 10 * time.Minute
	// minPrefix is the fewest digits taken for an id, so that a mistyped name
	// rarely is.
	minPrefix = 4
)

// archiveOptions holds the flags that say which archive, target and build a
// command is about, and how it answers. A command lists those it takes.
type archiveOptions struct {
	db, target, build string
	wait              time.Duration
	json              bool
}

// flags returns --db, --wait and --json, and then the command's own flags.
func (o *archiveOptions) flags(own ...cli.Flag) []cli.Flag {
	o.wait = defaultWait
	return append(own,
		&cli.StringFlag{Name: "db", Usage: "the archive `FILE`", DefaultText: "$MCMDB, or " + defaultArchive, TakesFile: true, Destination: &o.db},
		durationFlag("wait", "give up after `TIME` if another process holds the archive", &o.wait),
		switchFlag("json", "print the result as JSON", &o.json),
	)
}

func (o *archiveOptions) targetFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "target", Usage: usage, Destination: &o.target}
}

func (o *archiveOptions) buildFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "build", Usage: usage, Destination: &o.build}
}

// historyFlags is like flags, for a command that reads one build's history.
func (o *archiveOptions) historyFlags(own ...cli.Flag) []cli.Flag {
	return o.flags(append(own,
		o.targetFlag("the target's `NAME` (default: the only one)"),
		o.buildFlag("the build's label or `ID` (default: the newest)"),
	)...)
}

func (o *archiveOptions) path() string { return cmp.Or(o.db, os.Getenv("MCMDB"), defaultArchive) }

// commandLine returns an mcmdb command on the same archive, for a suggestion.
func (o *archiveOptions) commandLine(command string, args ...string) string {
	words := []string{"mcmdb", command}
	if o.db != "" {
		words = append(words, "--db", o.db)
	}
	return text.Shell(append(words, args...)...)
}

func (o *archiveOptions) storeOptions(c *console) store.Options {
	return store.Options{Wait: o.wait, Waiting: func() {
		c.notef("waiting up to %s for another process to release the archive", o.wait)
	}}
}

// open returns the archive, which must exist.
func (o *archiveOptions) open(c *console) (*store.Archive, error) {
	return store.Open(o.path(), o.storeOptions(c))
}

func (o *archiveOptions) view(ctx context.Context, c *console, read func(*store.Snapshot) error) error {
	a, err := o.open(c)
	if err != nil {
		return err
	}
	return a.View(ctx, read)
}

// findTarget returns the target that --target names, or the only one.
func (o *archiveOptions) findTarget(s *store.Snapshot) (store.Target, error) {
	targets := s.Targets()
	var names []string
	for _, t := range targets {
		if t.Name == o.target || o.target == "" && len(targets) == 1 {
			return t, nil
		}
		names = append(names, t.Name)
	}
	switch {
	case len(targets) == 0:
		return store.Target{}, advise(fmt.Errorf("%s is empty", o.path()), "Add a campaign with 'mcmdb ingest'.")
	case o.target == "":
		return store.Target{}, advise(usagef("%s has several targets", o.path()), "Name one with --target: "+choices(names))
	}
	return store.Target{}, advise(fmt.Errorf("%s has no target %q", o.path(), o.target), "It has: "+choices(names))
}

// findBuild returns the build that --build names, or the newest.
func (o *archiveOptions) findBuild(t store.Target) (store.Build, error) {
	switch {
	case len(t.Builds) == 0:
		return store.Build{}, advise(fmt.Errorf("target %q has no build", t.Name),
			"Measure its inputs with: "+o.commandLine("measure", "--target", t.Name, "--", "PROGRAM"))
	case o.build == "":
		return t.Builds[len(t.Builds)-1], nil
	}
	return findNamed("build", o.build, t.Builds, func(b store.Build) (string, index.ID) { return b.Label, b.ID })
}

// findCampaigns returns the campaigns and collections with these names or id
// prefixes, each once.
func findCampaigns(t store.Target, names []string) ([]store.Campaign, error) {
	var found []store.Campaign
	for _, name := range names {
		c, err := findNamed("campaign", name, t.Campaigns, func(c store.Campaign) (string, index.ID) { return c.Name, c.ID })
		if err != nil {
			return nil, err
		}
		if !slices.Contains(found, c) {
			found = append(found, c)
		}
	}
	return found, nil
}

// findNamed returns the one item with that name, or else with that id prefix.
func findNamed[T any](noun, want string, items []T, identify func(T) (string, index.ID)) (T, error) {
	var named, prefixed []T
	for _, item := range items {
		name, id := identify(item)
		if name == want {
			named = append(named, item)
		} else if len(want) >= minPrefix && strings.HasPrefix(id.String(), strings.ToLower(want)) {
			prefixed = append(prefixed, item)
		}
	}
	if len(named) == 0 {
		named = prefixed
	}
	list := func(items []T) string {
		var labels []string
		for _, item := range items {
			labels = append(labels, label(identify(item)))
		}
		return choices(labels)
	}
	var none T
	switch len(named) {
	case 0:
		return none, advise(errors.New("there is no "+noun+" "+text.Shell(want)), "The target has: "+list(items))
	case 1:
		return named[0], nil
	}
	return none, advise(usagef("%s could be any of %s", text.Shell(want), text.Count(len(named), noun)), "Give an id: "+list(named))
}

// label is how output names a campaign or a build: names need not be unique.
func label(name string, id index.ID) string {
	if name == "" {
		return id.Short()
	}
	return name + " (" + id.Short() + ")"
}

func campaignNoun(collection bool) string {
	if collection {
		return "collection"
	}
	return "campaign"
}

// choices lists the last few of many names.
func choices(names []string) string {
	const shown = 10
	if len(names) > shown {
		return strings.Join(names[len(names)-shown:], ", ") + " and " + text.Number(len(names)-shown) + " more; see 'mcmdb stats'"
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
