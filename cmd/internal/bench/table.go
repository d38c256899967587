package main

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// A verdict says how a row stands against its goal.
type verdict string

const (
	met    verdict = "met"
	missed verdict = "**missed**"
	// capped marks a ratio of times that a time limit decided.
	capped verdict = "capped"
)

func judge(ok bool) verdict {
	if ok {
		return met
	}
	return missed
}

// A row is one line of the table. One that is only for comparison has no goal.
type row struct {
	work, measured, ratio string
	peak                  int64
	goal                  string
	verdict               verdict
}

func (b *bench) add(r row) {
	b.rows = append(b.rows, r)
	fmt.Fprintln(b.log, " ", r)
}

func (r row) String() string {
	peak := ""
	if r.peak > 0 {
		peak = byteSize(r.peak)
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s | %s |", r.work, r.measured, r.ratio, peak, r.goal, r.verdict)
}

func printTable(w io.Writer, notes []string, rows []row) {
	for _, note := range notes {
		fmt.Fprintf(w, "%s\n\n", note)
	}
	fmt.Fprintln(w, "| Work | Measured | Ratio | Peak memory | Goal | Result |")
	fmt.Fprintln(w, "|---|---|---|--:|---|---|")
	for _, r := range rows {
		fmt.Fprintln(w, r)
	}
}

func ratio[T ~int | ~int64](a, b T) float64 { return float64(a) / float64(b) }

// figure prints x to three significant digits, or whole if it has more.
func figure(x float64) string {
	if x >= 100 {
		return count(int(x + 0.5))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return figure(d.Seconds()*1000) + " ms"
	}
	return figure(d.Seconds()) + " s"
}

func count(n int) string { return humanize.Comma(int64(n)) }

func byteSize(n int64) string { return humanize.Bytes(uint64(n)) }
