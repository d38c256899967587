package main

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/ingest"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/store"
)

type measureOptions struct {
	archiveOptions
	program programOptions
	scope   ingest.Scope
	shard   [2]int
	output  string
}

func measureCommand(c *console) *cli.Command {
	var o measureOptions
	return &cli.Command{
		Name:      "measure",
		Usage:     "trace a target's history on a new build",
		UsageText: "mcmdb measure [OPTIONS] -- PROGRAM [ARG...]",
		Description: `Edge ids do not survive a rebuild, but inputs do. measure runs the archived
queues and crashes that the build has not seen, and lists the inputs that now
crash or hang and the crashes that no longer do. If interrupted, it goes on
where it stopped.

Example:
   mcmdb measure -- ./tcpdump -nnr @@
   parallel mcmdb measure --shard {}/4 -o shard{}.db -- ./tcpdump -nnr @@ ::: 1 2 3 4
   mcmdb merge shard*.db`,
		Flags: o.flags(append(o.program.flags("the campaigns' longest, and at least 1000"),
			switchFlag("quick", "trace only initial entries and those that first reached an edge", &o.scope.Quick),
			parsedFlag("shard", "trace only share `I/N` of the inputs, from 1/N to N/N", "", &o.shard, parseShard),
			&cli.StringFlag{Name: "o", Usage: "leave the archive alone: copy the target to `FILE` and measure there", TakesFile: true, Destination: &o.output},
			o.targetFlag("the target's `NAME` (default: the only one, or the program's base name)"),
		)...),
		Action: func(ctx *cli.Context) error { return o.run(ctx.Context, c) },
	}
}

func parseShard(s string) ([2]int, error) {
	share, of, _ := strings.Cut(s, "/")
	i, shareErr := strconv.Atoi(share)
	n, ofErr := strconv.Atoi(of)
	if shareErr != nil || ofErr != nil || i < 1 || i > n {
		return [2]int{}, errors.New("want I/N with I from 1 to N, such as 2/8")
	}
	return [2]int{i, n}, nil
}

func (o *measureOptions) run(ctx context.Context, c *console) (err error) {
	if len(c.program) == 0 {
		return usagef("measure needs the program to run, after --")
	}
	var target store.Target
	err = o.view(ctx, c, func(s *store.Snapshot) (err error) {
		if target, err = s.Target(c.programName()); err != nil || o.target != "" {
			target, err = o.findTarget(s)
		}
		return err
	})
	if err != nil {
		return err
	}
	live, err := o.program.start(ctx, c, target.Name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, live.Program.Close()) }()

	path := o.path()
	if o.output != "" {
		if err := store.Merge(ctx, o.output, []string{path}, o.storeOptions(c), store.MergeOptions{Target: target.Name}); err != nil {
			return err
		}
		path = o.output
	}
	p, err := ingest.New(path, o.storeOptions(c), live, pipelineConsole{c})
	if err != nil {
		return err
	}
	o.scope.Shard, o.scope.Shards = o.shard[0], o.shard[1]
	changed, err := p.Measure(ctx, o.scope)
	if err != nil {
		return o.program.explain(err)
	}

	if p.Measured+p.Reused > 0 {
		if err := p.View(ctx, func(s *store.Snapshot) error { return noteOlderBuild(c, s, live.Build()) }); err != nil {
			return err
		}
	}
	result := struct {
		work
		changes
	}{summarise(c, live.Build(), p.Counts, live), listChanges(changed)}
	if o.json {
		return printJSON(c, result)
	}
	if result.print(c); !printChanges(c, changed) {
		c.printf("No input newly crashes or hangs, and no old crash is gone.")
	}
	return nil
}

// changes is the part of a result that lists inputs whose outcome has changed.
type changes struct {
	NowCrash      []changedInput `json:"now_crash"`
	NowHang       []changedInput `json:"now_hang"`
	NoLongerCrash []changedInput `json:"no_longer_crash"`
}

type changedInput struct {
	SHA256   string `json:"sha256"`
	Campaign string `json:"campaign"`
	Name     string `json:"name"`
}

func listChanges(c ingest.Changes) changes {
	list := func(inputs []ingest.Changed) []changedInput {
		listed := make([]changedInput, len(inputs))
		for i, in := range inputs {
			listed[i] = changedInput{in.Entry.Input.String(), in.Campaign.Name, in.Entry.Name}
		}
		return listed
	}
	return changes{list(c.Crashing), list(c.Hanging), list(c.Fixed)}
}

// printChanges lists the first few of each kind, and reports whether there are any.
func printChanges(c *console, changed ingest.Changes) (some bool) {
	const shown = 10
	for _, group := range []struct {
		heading string
		inputs  []ingest.Changed
	}{
		{"Inputs that now crash", changed.Crashing},
		{"Inputs that now hang", changed.Hanging},
		{"Old crashes that no longer crash", changed.Fixed},
	} {
		if len(group.inputs) == 0 {
			continue
		}
		some = true
		c.printf("%s: %s", group.heading, text.Number(len(group.inputs)))
		for _, in := range group.inputs[:min(len(group.inputs), shown)] {
			c.printf("  %s  %s  %s", in.Entry.Input.Short(), in.Campaign.Name, in.Entry.Name)
		}
		if len(group.inputs) > shown {
			c.printf("  and %s more, which --json lists", text.Number(len(group.inputs)-shown))
		}
	}
	if some {
		c.printf("'mcmdb export --input HASH -o DIR' writes one out.")
	}
	return some
}
