package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
)

const (
	lineWidth  = 80
	labelWidth = 12
	gutter     = "  "
	ellipsis   = "..."
)

// A printer writes harmless lines of at most lineWidth columns.
type printer struct{ w io.Writer }

func (p *printer) line(s string) { fmt.Fprintln(p.w, strings.TrimRight(s, " ")) }

func (p *printer) gap() { p.line("") }

// say writes a paragraph.
func (p *printer) say(format string, args ...any) {
	for _, line := range wrap(fmt.Sprintf(format, args...), lineWidth) {
		p.line(line)
	}
}

// field writes a paragraph beside a label.
func (p *printer) field(label, format string, args ...any) {
	for _, line := range wrap(fmt.Sprintf(format, args...), lineWidth-labelWidth) {
		p.line(fmt.Sprintf("%-*s%s", labelWidth, label, line))
		label = ""
	}
}

// wrap makes s printable and breaks it into lines, between words if it can.
func wrap(s string, width int) (lines []string) {
	for s = text.Printable(s); ; {
		line := prefix(s, width)
		if len(line) == len(s) {
			return append(lines, line)
		}
		if space := strings.LastIndexByte(s[:len(line)+1], ' '); space > 0 {
			line = s[:space]
		}
		lines, s = append(lines, line), strings.TrimPrefix(s[len(line):], " ")
	}
}

// prefix returns as much of s as fits in width columns.
func prefix(s string, width int) string {
	for rest, state := s, -1; rest != ""; {
		var cluster string
		var w int
		cluster, rest, w, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if width -= w; width < 0 {
			return s[:len(s)-len(rest)-len(cluster)]
		}
	}
	return s
}

// shorten cuts a printable string down to width columns.
func shorten(s string, width int) string {
	if prefix(s, width) == s {
		return s
	}
	return prefix(s, width-len(ellipsis)) + ellipsis
}

// A column is a table's heading, with how its cells are set.
type column struct {
	heading string
	kind    columnKind
}

type columnKind int

const (
	numbers columnKind = iota // set flush right
	words                     // set flush left
	names                     // set flush left, and cut if the table is too wide
)

// A table holds rows of cells. A row of one cell is a remark across the table.
type table struct {
	columns []column
	rows    [][]string
}

func newTable(columns ...column) *table { return &table{columns: columns} }

func (t *table) add(cells ...string) {
	for i := range cells {
		cells[i] = text.Printable(cells[i])
	}
	t.rows = append(t.rows, cells)
}

// abridge keeps a long table's first and last rows, with a remark between them.
func (t *table) abridge(first, last int, remark string) {
	if hidden := len(t.rows) - first - last; hidden > 5 {
		t.rows = slices.Replace(t.rows, first, first+hidden, []string{fmt.Sprintf("%s %s more; %s", ellipsis, text.Number(hidden), remark)})
	}
}

// widths gives each column what it needs, and then narrows the widest column of
// names until the table fits.
func (t *table) widths() []int {
	const narrowest = len(ellipsis) + 1
	widths := make([]int, len(t.columns))
	total := -len(gutter)
	for i, c := range t.columns {
		widths[i] = len(c.heading)
		for _, row := range t.rows {
			if len(row) > 1 {
				widths[i] = max(widths[i], min(uniseg.StringWidth(row[i]), lineWidth))
			}
		}
		total += len(gutter) + widths[i]
	}
	for ; total > lineWidth; total-- {
		widest := -1
		for i, c := range t.columns {
			if c.kind == names && widths[i] > narrowest && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}

// table writes t after an empty line, unless it has no rows.
func (p *printer) table(t *table) {
	if len(t.rows) > 0 {
		p.gap()
		p.rows(t)
	}
}

func (p *printer) rows(t *table) {
	headings := make([]string, len(t.columns))
	for i, c := range t.columns {
		headings[i] = c.heading
	}
	widths := t.widths()
	for _, row := range slices.Concat([][]string{headings}, t.rows) {
		if len(row) == 1 {
			p.say("%s", row[0])
			continue
		}
		cells := make([]string, len(row))
		for i, cell := range row {
			cell = shorten(cell, widths[i])
			padding := strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(cell)))
			if cells[i] = cell + padding; t.columns[i].kind == numbers {
				cells[i] = padding + cell
			}
		}
		p.line(strings.Join(cells, gutter))
	}
}
