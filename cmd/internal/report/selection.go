package report

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

// A Selection is the result of select.
type Selection struct {
	Scope
	Corpus
	Totals
	// Folder is where the seeds were written, if they were.
	Folder string `json:"folder,omitempty"`
	Seeds  []Seed `json:"seeds"`
}

// A Corpus sums up what an algorithm chose.
type Corpus struct {
	Algorithm minimize.Algorithm `json:"algorithm"`
	SeedCount int                `json:"seed_count"`
	Size      int64              `json:"bytes"`
	// Time is the total of the seeds that are timed.
	Time        time.Duration `json:"exec_ns"`
	Untimed     int           `json:"untimed_seeds"`
	Edges       int           `json:"edges_covered"`
	RareEdges   int           `json:"rare_edges_covered"`
	ByFrequency []int         `json:"edges_by_frequency"`
	Value       float64       `json:"value"`
	*Proof

	options minimize.Options
}

// A Proof is a [minimize.Proof].
type Proof struct {
	Objective float64 `json:"objective"`
	Bound     float64 `json:"bound"`
	Optimal   bool    `json:"optimal"`
	TimedOut  bool    `json:"timed_out"`
	Untrimmed int     `json:"untrimmed_seeds"`
}

// A Seed is an input in a corpus.
type Seed struct {
	Input
	Kept      bool `json:"kept"`
	NewEdges  int  `json:"new_edges"`
	OnlyEdges int  `json:"only_edges"`
	// Campaign is the first to have had the seed, and Source its name there. A
	// file under --keep has no campaign, and its path as its source.
	Campaign   string `json:"campaign"`
	CampaignID Hash   `json:"campaign_id"`
	Source     string `json:"source"`
	// File is its name in the folder.
	File string `json:"file,omitempty"`
}

// NewSelection describes what o selected from x. The caller adds the seeds'
// sources and files.
func NewSelection(scope Scope, x *index.Index, o minimize.Options, r *minimize.Result) *Selection {
	s := &Selection{Scope: scope, Corpus: newCorpus(o, r), Totals: newTotals(x), Seeds: make([]Seed, len(r.Seeds))}
	for i, seed := range r.Seeds {
		s.Seeds[i] = Seed{Input: newInput(seed.Input), Kept: seed.Kept, NewEdges: seed.NewEdges, OnlyEdges: len(seed.OnlyEdges)}
	}
	return s
}

func newCorpus(o minimize.Options, r *minimize.Result) Corpus {
	c := Corpus{
		Algorithm: r.Algorithm, SeedCount: len(r.Seeds), Size: r.Size, Time: r.Time,
		Edges: int(r.Covered.GetCardinality()), RareEdges: r.RareEdges, ByFrequency: r.ByFrequency, Value: r.Value,
		Proof: (*Proof)(r.Proof), options: o,
	}
	for _, seed := range r.Seeds {
		if seed.Time == 0 {
			c.Untimed++
		}
	}
	return c
}

// WriteText says what the corpus keeps and loses. It lists the seeds first,
// unless they were written to a folder.
func (s *Selection) WriteText(w io.Writer) {
	p := &printer{w}
	if s.Folder == "" && len(s.Seeds) > 0 {
		p.rows(s.seedTable())
		p.gap()
	}
	s.writeScope(p)
	p.field("Corpus", "%s", s.describe())
	if owned := len(s.options.Beyond); owned > 0 {
		p.field("Beyond", "%s that you have, whose edges count as covered", text.Count(owned, "input"))
	}
	p.field("Edges", "%s", keptAndLost(s.Corpus.Edges, s.Totals.Edges))
	p.field("Rare edges", "%s", keptAndLost(s.Corpus.RareEdges, s.Totals.RareEdges))
	p.field("Value", "%s of %s (%s)", decimal(s.Corpus.Value), decimal(s.Totals.Value), percent(s.Corpus.Value, s.Totals.Value))
	if s.Proof != nil {
		p.field("Proof", "%s", s.proof())
	}
	if s.Folder != "" {
		p.field("Folder", "%s", s.Folder)
	}
}

func (s *Selection) seedTable() *table {
	t := newTable(column{"rank", numbers}, column{"sha256", words}, column{"bytes", numbers}, column{"time", numbers},
		column{"new edges", numbers}, column{"from", names})
	for i, seed := range s.Seeds {
		from := seed.Source
		if seed.Campaign != "" {
			from = seed.Campaign + " " + from
		}
		if seed.Kept {
			from = "(kept) " + from
		}
		t.add(text.Number(i+1), seed.SHA256.String(), text.Number(int(seed.Size)), duration(seed.Time), text.Number(seed.NewEdges), from)
	}
	return t
}

func (s *Selection) describe() string {
	kept := 0
	for _, seed := range s.Seeds {
		if seed.Kept {
			kept++
		}
	}
	seeds := fmt.Sprintf("%s by %s", text.Count(s.SeedCount, "seed"), s.Algorithm)
	if kept > 0 {
		seeds = fmt.Sprintf("%s (%s kept, %s by %s)", text.Count(s.SeedCount, "seed"), text.Number(kept), text.Number(s.SeedCount-kept), s.Algorithm)
	}
	var runs string
	switch s.Untimed {
	case s.SeedCount:
	case 0:
		runs = text.Duration(s.Time) + " to run"
	default:
		runs = "over " + text.Duration(s.Time) + " to run"
	}
	return list(seeds, text.Bytes(s.Size), runs)
}

func keptAndLost(kept, total int) string {
	lost := "none"
	switch {
	case total == 0:
		return "none in the history"
	case kept < total:
		lost = text.Number(total - kept)
	}
	return fmt.Sprintf("%s of %s (%s), %s lost", text.Number(kept), text.Number(total), percent(kept, total), lost)
}

// proof says in a sentence how good a search's answer is.
func (c Corpus) proof() string {
	if c.Algorithm == minimize.MCMMax {
		if c.Optimal {
			return "optimal: no corpus within these limits is worth more"
		}
		claim := "no corpus within these limits is worth more than " + decimal(math.Ceil(10*c.Bound)/10)
		if c.Objective == 0 {
			return claim
		}
		return fmt.Sprintf("%s (+%.2f%%)", claim, math.Ceil(1e4*(c.Bound/c.Objective-1))/100)
	}

	verdict, claim := "optimal", "no "+c.costs("under ", c.Bound)
	if !c.Optimal {
		verdict, claim = "unproven", "this "+c.costs("", c.Objective)+", and "+claim
	}
	if c.Untrimmed > 0 {
		verdict += " before trimming from " + text.Count(c.Untrimmed, "seed")
	}
	if c.TimedOut {
		claim += "; --time-limit ended the search"
	}
	return verdict + ": " + claim
}

// costs returns a phrase such as "cover has under 12 seeds".
func (c Corpus) costs(relation string, cost float64) string {
	switch {
	case c.Algorithm == minimize.MCMOpt:
		return "answer costs " + relation + text.Number(int(cost))
	case c.options.Weight == minimize.BySize:
		return "cover has " + relation + text.Count(int(cost), "byte")
	case c.options.Weight == minimize.ByTime:
		return "cover runs in " + relation + text.Duration(time.Duration(cost))
	}
	return "cover has " + relation + text.Count(int(cost), "seed")
}
