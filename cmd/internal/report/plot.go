package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
)

// A plot is laid out in percent of its area, from the top left, so that it
// stretches to any screen while its text keeps its size.
type plot struct {
	Title, XLabel  string
	XTicks, YTicks []tick
	Lines          []line
	Boxes          []box
}

// A share is a place or a length in percent.
type share float64

func shareOf[T int | float64](part, whole T) share {
	if whole == 0 {
		return 0
	}
	return share(100 * float64(part) / float64(whole))
}

func (s share) String() string { return s.number() + "%" }

func (s share) number() string {
	return strconv.FormatFloat(math.Round(100*float64(s))/100, 'f', -1, 64)
}

type tick struct {
	At    share
	Label string
}

type line struct {
	Class, Name string
	points      []string
}

func (l *line) add(x, height share) {
	l.points = append(l.points, x.number()+","+(100-height).number())
}

// Points returns the line as an SVG polyline takes it.
func (l line) Points() string { return strings.Join(l.points, " ") }

// A box is a bar, or a cell of a heat map.
type box struct {
	X, Y, Width, Height share
	Class, Label, Tip   string
	Opacity             string
}

// CenterX and CenterY place the box's label.
func (b box) CenterX() share { return b.X + b.Width/2 }
func (b box) CenterY() share { return b.Y + b.Height/2 }

// roundNumbers returns 1, 2, 5, 10, 20, 50 and so on up to limit.
func roundNumbers(limit int) (round []int) {
	for power := 1; power <= limit; power *= 10 {
		round = append(round, power, 2*power, 5*power)
	}
	return slices.DeleteFunc(round, func(n int) bool { return n > limit })
}

// An axis runs from zero to top in a few round steps.
type axis struct{ step, top int }

func newAxis(highest int) axis {
	const steps = 6
	highest = max(highest, 1)
	round := roundNumbers(highest)
	step := round[slices.IndexFunc(round, func(step int) bool { return steps*step >= highest })]
	return axis{step, (highest + step - 1) / step * step}
}

func (a axis) xTicks() (ticks []tick) {
	for n := 0; n <= a.top; n += a.step {
		ticks = append(ticks, tick{shareOf(n, a.top), text.Number(n)})
	}
	return ticks
}

func (a axis) yTicks() []tick {
	ticks := a.xTicks()
	for i := range ticks {
		ticks[i].At = 100 - ticks[i].At
	}
	return ticks
}

func (p *Page) valuePlot() *plot {
	x := newAxis(slices.Max(p.Sizes))
	values := &plot{Title: "Share of the history's value against the number of seeds", XLabel: "seeds", XTicks: x.xTicks(), YTicks: axis{25, 100}.yTicks()}
	for i := range values.YTicks {
		values.YTicks[i].Label += "%"
	}
	for _, curve := range p.Curves {
		l := line{Class: string(curve.Algorithm), Name: string(curve.Algorithm)}
		for i, n := range p.Sizes {
			l.add(shareOf(n, x.top), shareOf(curve.Values[i], p.Value))
		}
		values.Lines = append(values.Lines, l)
	}
	return values
}

// growthPlot needs at least two campaigns.
func (t *Target) growthPlot() *plot {
	last, y := len(t.Campaigns)-1, newAxis(t.Edges)
	growth := &plot{Title: "Edges after each campaign", XLabel: "campaigns, oldest first", YTicks: y.yTicks()}
	union, alone := line{Class: "union", Name: "all campaigns so far"}, line{Class: "alone", Name: "that campaign alone"}
	step, edges := newAxis(last).step, 0
	for i, m := range t.Campaigns {
		edges += m.NewEdges
		union.add(shareOf(i, last), shareOf(edges, y.top))
		alone.add(shareOf(i, last), shareOf(m.Edges, y.top))
		if i == 0 || (i+1)%step == 0 {
			growth.XTicks = append(growth.XTicks, tick{shareOf(i, last), text.Number(i + 1)})
		}
	}
	growth.Lines = []line{union, alone}
	return growth
}

// bandPlot lays its bars on their side, where any label has room.
func (t *Target) bandPlot() *plot {
	groups := bands(t.ByFrequency, histogramBands)
	most, row := mostEdges(groups), shareOf(1, len(groups))
	bars := &plot{Title: "Edges by how many campaigns found them"}
	for i, b := range groups {
		bar := box{Y: (share(i) + 0.15) * row, Width: shareOf(b.edges, most), Height: 0.7 * row, Class: "common", Label: text.Number(b.edges)}
		if b.high == 1 || 2*b.high < t.Counted {
			bar.Class = "rare"
		}
		bar.Tip = fmt.Sprintf("%s found by %s of %s", text.Count(b.edges, "edge"), b, text.Count(t.Counted, "campaign"))
		bars.Boxes, bars.YTicks = append(bars.Boxes, bar), append(bars.YTicks, tick{bar.CenterY(), b.String()})
	}
	return bars
}

// A heatMap shows how much each pair of campaigns has in common.
type heatMap struct {
	plot
	// Shown counts its campaigns. Lowest and Highest are the ends of its scale.
	Shown           int
	Lowest, Highest string
}

// overlap needs at least two counted campaigns. Of many, it takes some evenly
// spaced ones.
func (t *Target) overlap() *heatMap {
	const mostShown, mostLabelled = 16, 7
	var counted, shown []int
	for i, m := range t.Campaigns {
		if m.Counted {
			counted = append(counted, i)
		}
	}
	n := min(len(counted), mostShown)
	for i := range n {
		shown = append(shown, counted[i*(len(counted)-1)/(n-1)])
	}

	h, side := &heatMap{plot: plot{Title: "Overlap between campaigns", XLabel: "campaigns, oldest first"}, Shown: n}, shareOf(1, n)
	var overlaps []float64
	for row, i := range shown {
		label := tick{(share(row) + 0.5) * side, text.Number(i + 1)}
		if h.YTicks = append(h.YTicks, label); n <= mostLabelled || row%3 == 0 {
			h.XTicks = append(h.XTicks, label)
		}
		for col, j := range shown {
			if a, b := t.Campaigns[i], t.Campaigns[j]; i != j {
				both := int(a.Covered.AndCardinality(b.Covered))
				either := max(a.Edges+b.Edges-both, 1)
				overlaps = append(overlaps, float64(both)/float64(either))
				h.Boxes = append(h.Boxes, box{
					X: share(col) * side, Y: share(row) * side, Width: side, Height: side,
					Tip: fmt.Sprintf("%s and %s share %s of %s", labelled(a.Name, a.ID), labelled(b.Name, b.ID), text.Number(both), text.Count(either, "edge")),
				})
			}
		}
	}
	whole := func(overlap float64) string { return fmt.Sprintf("%d%%", int(100*overlap)) }
	lowest, highest := slices.Min(overlaps), slices.Max(overlaps)
	h.Lowest, h.Highest = whole(lowest), whole(highest)
	for i, overlap := range overlaps {
		// Labels stay legible on the strongest shade.
		h.Boxes[i].Opacity = fmt.Sprintf("%.2f", 0.1+0.55*float64(shareOf(overlap-lowest, highest-lowest))/100)
		if n <= mostLabelled {
			h.Boxes[i].Label = whole(overlap)
		}
	}
	return h
}
