package report

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

// A Comparison is the result of compare.
type Comparison struct {
	Scope
	// N is zero for no limit.
	N int `json:"n"`
	Totals
	ByFrequency []int       `json:"edges_by_frequency"`
	Algorithms  []Contender `json:"algorithms"`
}

// A Contender is one algorithm's corpus.
type Contender struct {
	Corpus
	// Took is how long choosing it took.
	Took time.Duration `json:"took_ns"`
}

// Compare selects from x by each algorithm in turn, with otherwise equal options.
func Compare(ctx context.Context, scope Scope, x *index.Index, o minimize.Options, algorithms []minimize.Algorithm) (*Comparison, error) {
	c := &Comparison{Scope: scope, N: o.N, Totals: newTotals(x), ByFrequency: x.ByFrequency()}
	for _, o.Algorithm = range algorithms {
		start := time.Now()
		r, err := minimize.Select(ctx, x, o)
		if err != nil {
			return nil, err
		}
		c.Algorithms = append(c.Algorithms, Contender{newCorpus(o, r), time.Since(start)})
	}
	return c, nil
}

// WriteText sets the algorithms side by side.
func (c *Comparison) WriteText(w io.Writer) {
	p := &printer{w}
	c.writeScope(p)
	p.table(c.corpusTable())
	if len(c.ByFrequency) > 1 {
		p.gap()
		p.say("Edges covered, by how many campaigns found them:")
		p.table(c.frequencyTable())
	}
	first := true
	for _, a := range c.Algorithms {
		if a.Proof != nil {
			if first {
				p.gap()
			}
			p.field(string(a.Algorithm), "%s", a.proof())
			first = false
		}
	}
}

func (c *Comparison) corpusTable() *table {
	t := newTable(column{"algorithm", names}, column{"seeds", numbers}, column{"size", numbers}, column{"to run", numbers},
		column{"edges", numbers}, column{"rare", numbers}, column{"value", numbers}, column{"took", numbers})
	for _, a := range c.Algorithms {
		t.add(string(a.Algorithm), text.Number(a.SeedCount), text.Bytes(a.Size), duration(a.Time),
			text.Number(a.Edges), text.Number(a.RareEdges), decimal(a.Value), fmt.Sprintf("%.2fs", a.Took.Seconds()))
	}
	t.add("history", text.Number(c.Candidates), "", "", text.Number(c.Edges), text.Number(c.RareEdges), decimal(c.Value), "")
	return t
}

func (c *Comparison) frequencyTable() *table {
	const columns = 6
	t := newTable(column{"found by", names})
	for _, b := range bands(c.ByFrequency, columns) {
		t.columns = append(t.columns, column{b.String(), numbers})
	}
	add := func(name string, byFrequency []int) {
		row := []string{name}
		for _, b := range bands(byFrequency, columns) {
			row = append(row, text.Number(b.edges))
		}
		t.add(row...)
	}
	for _, a := range c.Algorithms {
		add(string(a.Algorithm), a.ByFrequency)
	}
	add("history", c.ByFrequency)
	return t
}
