// Package report presents histories and selections: as JSON, as text that fits
// 80 columns, and as an HTML page.
//
// Its types are the commands' results, and their tags the JSON keys that scripts
// rely on. Their strings are other people's text, and are escaped on the way out.
package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
)

// A Hash is an ID that JSON shows in full.
type Hash index.ID

// MarshalText returns 64 hexadecimal digits, or none for the zero Hash.
func (h Hash) MarshalText() ([]byte, error) {
	if h == (Hash{}) {
		return nil, nil
	}
	return []byte(index.ID(h).String()), nil
}

// String returns the short form.
func (h Hash) String() string { return index.ID(h).Short() }

// A Scope says which history a result is about.
type Scope struct {
	Target     string `json:"target"`
	Build      Hash   `json:"build"`
	BuildLabel string `json:"build_label"`
	// Campaigns counts those that frequencies count.
	Campaigns  int `json:"campaigns_counted"`
	Candidates int `json:"candidates"`
	Gaps
}

// Gaps count what a build's index leaves out.
type Gaps struct {
	// Untraced counts the entries with no trace on the build, and Failed those
	// that crash, hang or run out of memory there.
	Untraced int `json:"untraced"`
	Failed   int `json:"failed"`
	// Behind counts the campaigns with too few traces to count in frequencies.
	Behind int `json:"campaigns_behind"`
}

func (s Scope) writeScope(p *printer) {
	p.field("Target", "%s, build %s", s.Target, labelled(s.BuildLabel, s.Build))
	p.field("History", "%s, %s", text.Count(s.Campaigns, "campaign"), text.Count(s.Candidates, "candidate"))
	s.writeFailed(p)
}

func (g Gaps) writeFailed(p *printer) {
	if g.Failed > 0 {
		p.field("Failed", "%s crashed, hung or ran out of memory on this build", text.Count(g.Failed, "entry"))
	}
}

// labelled names a build or a campaign, whose name need not be unique.
func labelled(name string, id Hash) string {
	if name == "" {
		return id.String()
	}
	return name + " (" + id.String() + ")"
}

// An Input is an input as a build measured it.
type Input struct {
	SHA256 Hash  `json:"sha256"`
	Size   int64 `json:"bytes"`
	// Time is zero for an untimed input.
	Time time.Duration `json:"exec_ns"`
}

func newInput(in index.Input) Input { return Input{Hash(in.ID), in.Size, in.Time} }

// Totals are what a corpus of all candidates would reach.
type Totals struct {
	Edges     int     `json:"edges_total"`
	RareEdges int     `json:"rare_edges_total"`
	Value     float64 `json:"value_total"`
}

func newTotals(x *index.Index) Totals {
	t := Totals{Edges: len(x.Edges)}
	for _, e := range x.Edges {
		if t.Value += x.Miss(e); x.Rare(e) {
			t.RareEdges++
		}
	}
	return t
}

// decimal returns v with commas and one decimal.
func decimal(v float64) string {
	tenths := int(math.Round(v * 10))
	return fmt.Sprintf("%s.%d", text.Number(tenths/10), tenths%10)
}

// percent rounds down, so that only the whole is 100%.
func percent[T int | float64](part, whole T) string {
	if part >= whole {
		return "100%"
	}
	return fmt.Sprintf("%.1f%%", math.Floor(1000*float64(part)/float64(whole))/10)
}

func duration(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	return text.Duration(d)
}

func date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04") }

// list joins the parts that are not empty with commas.
func list(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, ", ")
}

// some is like [text.Count], but has nothing to say of zero.
func some(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return text.Count(n, noun)
}
