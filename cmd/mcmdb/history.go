package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcmdb/mcmdb/cmd/internal/report"
	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/store"
)

// history returns a target's history on the build that --build names, or only
// that of some campaigns. It warns if the build is only partly measured.
func (o *archiveOptions) history(ctx context.Context, c *console, s *store.Snapshot, t store.Target, only ...store.Campaign) (*store.History, error) {
	b, err := o.findBuild(t)
	if err != nil {
		return nil, err
	}
	h, err := s.History(ctx, b, only...)
	if err != nil {
		return nil, err
	}
	if gaps := gapsOf(h); gaps.Untraced > 0 {
		behind := ""
		if gaps.Behind > 0 {
			behind = fmt.Sprintf(", so frequencies leave out %s", text.Count(gaps.Behind, "campaign"))
		}
		c.warnf("build %s of %s is only partly measured: it has no trace of %s%s",
			label(b.Label, b.ID), t.Name, text.Count(gaps.Untraced, "entry"), behind)
		c.notef("complete it with: %s", o.measureCommandLine(b))
	}
	return h, nil
}

// measureCommandLine suggests how to trace all of a target's inputs on a build.
func (o *archiveOptions) measureCommandLine(b store.Build) string {
	if b.Label != "" {
		return o.commandLine("ingest", slices.Concat([]string{"FOLDER"}, buildArguments(b))...)
	}
	return o.commandLine("measure", buildArguments(b)...)
}

// collectCommandLine suggests how to trace the files at a path on a build.
func (o *archiveOptions) collectCommandLine(path string, b store.Build) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return o.commandLine("ingest", slices.Concat([]string{"--collection", path}, buildArguments(b))...)
}

// buildArguments returns the end of a command line that traces inputs on b. The
// archive knows only the program's base name, so its folder is a guess.
func buildArguments(b store.Build) []string {
	target := []string{"--target", b.Target}
	switch {
	case b.Label != "":
		return append(target, "--build", b.Label, "--traces", "DIR")
	case len(b.Command) == 0:
		return append(target, "--", "PROGRAM")
	}
	return slices.Concat(target, []string{"--", "./" + b.Command[0]}, b.Command[1:])
}

func errNoCandidates(h *store.History) error {
	return advise(fmt.Errorf("%s has no input that ran normally on build %s", h.Build.Target, label(h.Build.Label, h.Build.ID)),
		"Add a campaign with 'mcmdb ingest', or name another build with --build.")
}

// A textResult is a command's result that can also describe itself to people.
type textResult interface{ WriteText(io.Writer) }

func (o *archiveOptions) print(c *console, result textResult) error {
	if o.json {
		return printJSON(c, result)
	}
	result.WriteText(c.out)
	return nil
}

func gapsOf(h *store.History) (gaps report.Gaps) {
	for _, m := range h.Members {
		gaps.Untraced += m.Untraced
		gaps.Failed += m.Failed
		if m.Behind && !m.Collection {
			gaps.Behind++
		}
	}
	return gaps
}

func scopeOf(h *store.History) report.Scope {
	return report.Scope{
		Target: h.Build.Target, Build: report.Hash(h.Build.ID), BuildLabel: h.Build.Label,
		Campaigns: h.Index.Campaigns, Candidates: h.Index.Candidates, Gaps: gapsOf(h),
	}
}

// describeTarget describes a target, whose history is nil if it has no build.
// Only with coverage does it count the edges of each campaign.
func describeTarget(ctx context.Context, s *store.Snapshot, t store.Target, h *store.History, coverage bool) (*report.Target, error) {
	inputs, err := s.CountInputs(t.Name)
	if err != nil {
		return nil, err
	}
	d := &report.Target{
		Name: t.Name, Inputs: inputs,
		ByFrequency: []int{}, Campaigns: []report.Member{}, Collections: []report.Member{}, Builds: []report.Build{},
	}
	for _, b := range t.Builds {
		d.Builds = append(d.Builds, report.Build{ID: report.Hash(b.ID), Label: b.Label, Command: append([]string{}, b.Command...), FirstSeen: b.FirstSeen})
	}
	for i, c := range t.Campaigns {
		m := report.Member{Name: c.Name, ID: report.Hash(c.ID), Layout: c.Layout, Start: c.Start, Entries: c.Entries, Crashes: c.Crashes, Hangs: c.Hangs}
		if h != nil {
			m.Counted, m.Untraced, m.Failed = h.Members[i].Counts(), h.Members[i].Untraced, h.Members[i].Failed
		}
		if h != nil && coverage {
			covered, err := h.Coverage(i)
			if err != nil {
				return nil, err
			}
			m.Covered = covered.Edges
		}
		if c.Collection {
			d.Collections = append(d.Collections, m)
		} else {
			d.Campaigns = append(d.Campaigns, m)
		}
	}
	if h != nil {
		d.Build, d.BuildLabel, d.Gaps = report.Hash(h.Build.ID), h.Build.Label, gapsOf(h)
		d.Count(h.Index)
	}
	return d, ctx.Err()
}
