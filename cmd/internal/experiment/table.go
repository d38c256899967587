package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
)

// samples holds one measure's values for each arm.
type samples map[arm][]int

func sample(results []result, measure func(result) int) samples {
	s := make(samples)
	for _, r := range results {
		s[r.Arm] = append(s[r.Arm], measure(r))
	}
	return s
}

func (s samples) median(a arm) string {
	return strconv.FormatFloat(median(s[a]), 'f', -1, 64)
}

// spread gives the median and, if the values differ, their range.
func (s samples) spread(a arm) string {
	low, high := slices.Min(s[a]), slices.Max(s[a])
	if low == high {
		return s.median(a)
	}
	return fmt.Sprintf("%s (%d–%d)", s.median(a), low, high)
}

// gain gives the change in the median from the initial seeds', as in the paper.
func (s samples) gain(a arm) string {
	if a == initialArm || len(s[initialArm]) == 0 {
		return ""
	}
	return fmt.Sprintf("%+.0f%%", 100*(median(s[a])/median(s[initialArm])-1))
}

// p tests an arm against each baseline, where there is something to test.
func (s samples) p(a arm) string {
	var cells []string
	for _, baseline := range []arm{initialArm, uncutArm} {
		cell := "–"
		if a != baseline && len(s[baseline]) > 1 {
			cell = fmt.Sprintf("%.2g", mannWhitney(s[a], s[baseline]))
		}
		cells = append(cells, cell)
	}
	return strings.Join(cells, " / ")
}

// A column is a heading and the cell that it gives each arm.
type column struct {
	heading string
	cell    func(arm) string
}

// tabulate writes a Markdown table of each target's trials, then one of the loops.
func (e *experiment) tabulate(w io.Writer, results []result) {
	var loops []column
	for _, t := range e.targets {
		var trials, generations []result
		for _, r := range results {
			switch {
			case r.Target != t.Name:
			case r.Generation == 0:
				trials = append(trials, r)
			default:
				generations = append(generations, r)
			}
		}
		if len(trials) > 0 {
			fmt.Fprintf(w, "### %s: %d trials of %v, from a history of %d edges\n\n",
				t.Name, e.trials, e.TrialTime, trials[0].HistoryEdges)
			e.writeTable(w, trialColumns(trials))
		}
		if len(generations) > 0 {
			added := sample(sumLoops(generations), func(r result) int { return r.NewEdges })
			loops = append(loops, column{t.Name, added.spread})
			if e.loops > 1 {
				loops = append(loops, column{"p", added.p})
			}
		}
	}
	if len(loops) > 0 {
		fmt.Fprintf(w, "### Edges added to the history in %d generations of %v\n\n", e.generations, e.GenerationTime)
		e.writeTable(w, loops)
	}
	fmt.Fprintf(w, "Medians, with ranges. p: Mann-Whitney against %s / against %s.\n", initialArm, uncutArm)
}

func trialColumns(trials []result) []column {
	reached := sample(trials, func(r result) int { return r.Edges })
	added := sample(trials, func(r result) int { return r.NewEdges })
	return []column{
		{"Seeds", sample(trials, func(r result) int { return r.Seeds }).median},
		{"Carried in", sample(trials, func(r result) int { return r.SeedEdges }).median},
		{"Reached", reached.spread},
		{"Gain", reached.gain},
		{"p", reached.p},
		{"New", added.spread},
		{"p", added.p},
		{"Crashes", sample(trials, func(r result) int { return r.Crashes }).spread},
	}
}

// sumLoops folds one target's generations into a result for each loop, which
// holds the loop's new edges.
func sumLoops(generations []result) []result {
	var loops []result
	for _, g := range generations {
		i := slices.IndexFunc(loops, func(l result) bool { return l.Arm == g.Arm && l.Repeat == g.Repeat })
		if i < 0 {
			i, loops = len(loops), append(loops, result{Arm: g.Arm, Repeat: g.Repeat})
		}
		loops[i].NewEdges += g.NewEdges
	}
	return loops
}

func (e *experiment) writeTable(w io.Writer, columns []column) {
	fmt.Fprint(w, "| Arm |")
	for _, c := range columns {
		fmt.Fprintf(w, " %s |", c.heading)
	}
	fmt.Fprintf(w, "\n|---|%s\n", strings.Repeat("--:|", len(columns)))
	for _, a := range e.arms {
		fmt.Fprintf(w, "| %s |", a)
		for _, c := range columns {
			fmt.Fprintf(w, " %s |", c.cell(a))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w)
}

// saveCSV writes a row for each campaign. Names are plain and need no quotes.
func saveCSV(path string, results []result) error {
	var b bytes.Buffer
	b.WriteString("target,arm,repeat,generation,seeds,history_edges,seed_edges,edges,new_edges,crashes,execs\n")
	for _, r := range results {
		fmt.Fprintf(&b, "%s,%s,%d,%d,%d,%d,%d,%d,%d,%d,%d\n", r.Target, r.Arm, r.Repeat, r.Generation,
			r.Seeds, r.HistoryEdges, r.SeedEdges, r.Edges, r.NewEdges, r.Crashes, r.Execs)
	}
	return os.WriteFile(path, b.Bytes(), 0o666)
}
