package report

import (
	"io"
	"math"
	"strings"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
)

// Stats is the result of stats.
type Stats struct {
	Targets []*Target `json:"targets"`
	// Unabridged makes the text list every campaign and build.
	Unabridged bool `json:"-"`
}

// WriteText lists the targets, or describes the only one.
func (s Stats) WriteText(w io.Writer) {
	p := &printer{w}
	switch len(s.Targets) {
	case 0:
		p.say("The archive is empty. Add a campaign with 'mcmdb ingest'.")
	case 1:
		s.Targets[0].write(p, s.Unabridged)
	default:
		s.writeTargets(p)
	}
}

func (s Stats) writeTargets(p *printer) {
	targets := newTable(column{"target", names}, column{"campaigns", numbers}, column{"inputs", numbers}, column{"crashes", numbers},
		column{"edges", numbers}, column{"newest build", names})
	for _, t := range s.Targets {
		build := "none"
		if len(t.Builds) > 0 {
			build = labelled(t.BuildLabel, t.Build)
		}
		crashes, _ := t.failures()
		targets.add(t.Name, text.Number(len(t.Campaigns)), text.Number(t.Inputs), text.Number(crashes), t.measured(t.Edges), build)
	}
	p.rows(targets)
	p.gap()
	p.say("See one in detail with --target NAME.")
}

func (t *Target) write(p *printer, all bool) {
	if len(t.Builds) == 0 {
		p.field("Target", "%s, no build", t.Name)
	} else {
		p.field("Target", "%s, build %s", t.Name, labelled(t.BuildLabel, t.Build))
	}
	p.field("History", "%s", t.summary())
	if len(t.Builds) > 0 {
		p.field("Edges", "%s", t.edgeSummary())
	}
	t.writeFailed(p)
	if outlook := t.outlook(); outlook != "" {
		p.field("Outlook", "%s", outlook)
	}

	campaigns, collections, builds := t.memberTable("campaign", t.Campaigns), t.memberTable("collection", t.Collections), t.buildTable()
	if !all {
		for _, long := range []*table{campaigns, collections, builds} {
			long.abridge(3, 17, "--all lists them")
		}
	}
	if len(t.Campaigns) > 1 {
		campaigns.add(t.unionRow()...)
	}
	p.table(campaigns)
	p.table(collections)
	if t.Counted > 1 {
		p.table(t.histogram())
	}
	p.table(builds)
}

func (t *Target) summary() string {
	crashes, hangs := t.failures()
	return list(text.Count(len(t.Campaigns), "campaign"), some(len(t.Collections), "collection"), text.Count(t.Inputs, "input"),
		some(crashes, "crash"), some(hangs, "hang"))
}

func (t *Target) edgeSummary() string {
	var rare, collected string
	if t.Counted > 1 {
		rare = text.Number(t.RareEdges) + " of them rare"
	}
	if t.Counted > 0 && t.Collected > 0 {
		collected = text.Number(t.Collected) + " from no counted campaign"
	}
	return list(text.Number(t.Edges), rare, collected)
}

// outlook says nothing of a single campaign, whose every edge has frequency 1.
func (t *Target) outlook() string {
	switch {
	case t.Counted < 2:
		return ""
	case t.Expected < 1:
		return "one more campaign would probably find no new edge"
	}
	return "one more campaign would find about " + text.Count(int(math.Round(t.Expected)), "new edge")
}

func (t *Target) failures() (crashes, hangs int) {
	for _, members := range [][]Member{t.Campaigns, t.Collections} {
		for _, m := range members {
			crashes, hangs = crashes+m.Crashes, hangs+m.Hangs
		}
	}
	return crashes, hangs
}

// measured shows a number that only a build can give.
func (t *Target) measured(n int) string {
	if len(t.Builds) == 0 {
		return "-"
	}
	return text.Number(n)
}

// shortID leaves a table room for names. Commands take any prefix of an id.
func shortID(id Hash) string { return id.String()[:8] }

func (t *Target) memberTable(noun string, members []Member) *table {
	rows := newTable(column{noun, names}, column{"id", words}, column{"date", names}, column{"entries", numbers},
		column{"edges", numbers}, column{"unique", numbers}, column{"crashes", numbers}, column{"hangs", numbers})
	for _, m := range members {
		edges := t.measured(m.Edges)
		if m.Untraced > 0 {
			edges += "+" // at least that many
		}
		day, _, _ := strings.Cut(date(m.Start), " ")
		rows.add(m.Name, shortID(m.ID), day, text.Number(m.Entries), edges, t.measured(m.UniqueEdges), text.Number(m.Crashes), text.Number(m.Hangs))
	}
	return rows
}

func (t *Target) unionRow() []string {
	var sum Member
	for _, m := range t.Campaigns {
		sum.Entries += m.Entries
		sum.NewEdges += m.NewEdges
		sum.UniqueEdges += m.UniqueEdges
		sum.Crashes += m.Crashes
		sum.Hangs += m.Hangs
	}
	return []string{"union", "", "", text.Number(sum.Entries), t.measured(sum.NewEdges), t.measured(sum.UniqueEdges), text.Number(sum.Crashes), text.Number(sum.Hangs)}
}

func (t *Target) histogram() *table {
	const longestBar = 50
	groups := bands(t.ByFrequency, histogramBands)
	most := mostEdges(groups)
	rows := newTable(column{"found by", numbers}, column{"edges", numbers}, column{"", names})
	for _, b := range groups {
		rows.add(b.String()+" of "+text.Number(t.Counted), text.Number(b.edges), strings.Repeat("#", (b.edges*longestBar+most-1)/most))
	}
	return rows
}

func (t *Target) buildTable() *table {
	rows := newTable(column{"build", words}, column{"first seen (UTC)", words}, column{"label or command", names})
	for _, b := range t.Builds {
		id, runs := b.ID.String(), b.Label
		if b.ID == t.Build && len(t.Builds) > 1 {
			id += " (shown)"
		}
		if runs == "" {
			runs = text.Shell(b.Command...)
		}
		rows.add(id, date(b.FirstSeen), runs)
	}
	return rows
}
