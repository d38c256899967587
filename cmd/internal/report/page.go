package report

import (
	"context"
	_ "embed"
	"html/template"
	"io"
	"slices"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

// A Page is the result of report.
type Page struct {
	// File is where it was written.
	File   string  `json:"file"`
	Target *Target `json:"target"`
	// Value is that of all edges.
	Value float64 `json:"value_total"`
	// Sizes holds the numbers of seeds at which the curves have values.
	Sizes  []int   `json:"sizes"`
	Curves []Curve `json:"curves"`
}

// A Curve holds the values that an algorithm reaches with more and more seeds.
type Curve struct {
	Algorithm minimize.Algorithm `json:"algorithm"`
	Values    []float64          `json:"values"`
}

// NewPage runs every algorithm on x, which t describes with its members'
// coverage.
func NewPage(ctx context.Context, t *Target, x *index.Index) (*Page, error) {
	// The quickest cover shows about how many seeds are enough.
	cover, err := minimize.Select(ctx, x, minimize.Options{Algorithm: minimize.MCMCmin})
	if err != nil {
		return nil, err
	}
	p := &Page{Target: t, Value: newTotals(x).Value, Sizes: curveSizes(len(cover.Seeds))}
	for _, algorithm := range minimize.Algorithms() {
		values, err := minimize.Curve(ctx, x, algorithm, p.Sizes)
		if err != nil {
			return nil, err
		}
		p.Curves = append(p.Curves, Curve{algorithm, values})
	}
	return p, nil
}

// WriteText says what the page is about, and where it is.
func (p *Page) WriteText(w io.Writer) {
	out, t := &printer{w}, p.Target
	out.field("Target", "%s, build %s", t.Name, labelled(t.BuildLabel, t.Build))
	out.field("Page", "%s", p.File)
}

// curveSizes spreads sizes evenly from 0 to a round number of at least enough,
// and adds the round ones, which crowd where curves are steep.
func curveSizes(enough int) []int {
	const steps = 100
	last := newAxis(enough).top
	sizes := roundNumbers(last)
	for i := range steps + 1 {
		sizes = append(sizes, i*last/steps)
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// A view is what the template shows of a page.
type view struct {
	*Page
	Style                      template.CSS
	Build, Summary             string
	Growth, ValueBySize, Bands *plot
	Overlap                    *heatMap
	Choices                    []choice
}

// A choice is a number of seeds, with each algorithm's share of the value.
type choice struct {
	Seeds  int
	Shares []string
}

// WriteHTML writes one self-contained page, which has no script.
func (p *Page) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"printable": text.Printable,
		"number":    text.Number, "count": text.Count, "decimal": decimal, "date": date, "place": func(i int) int { return i + 1 },
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	t := p.Target
	v := view{Page: p, Style: template.CSS(pageCSS), Build: labelled(t.BuildLabel, t.Build), Summary: t.summary(), ValueBySize: p.valuePlot()}
	if len(t.Campaigns) > 1 {
		v.Growth = t.growthPlot()
	}
	if t.Counted > 1 {
		v.Bands, v.Overlap = t.bandPlot(), t.overlap()
	}
	round := roundNumbers(slices.Max(p.Sizes))
	for _, n := range round[max(0, len(round)-6):] {
		c := choice{Seeds: n}
		for _, curve := range p.Curves {
			c.Shares = append(c.Shares, percent(curve.Values[slices.Index(p.Sizes, n)], p.Value))
		}
		v.Choices = append(v.Choices, c)
	}
	return page.Execute(w, v)
}
