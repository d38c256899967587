package showmap

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	// timesFileLimit holds some three million rows with AFL's long names.
	timesFileLimit = 256 << 20

	// headerSearch is how many lines, such as titles, may precede the header.
	headerSearch = 50
)

// ReadTimes reads execution times, by file name, from a CSV with the columns
// name and exec_us (microseconds). A row with a blank time is left out.
//
// The file may have been through a spreadsheet: UTF-16, semicolons or tabs,
// lines above the header, other columns and any order, blank rows, decimal
// commas, thousands separators and exponents are all understood. Whether 1.234
// has a fraction is judged from the other rows; if they do not tell, that is
// an error. The file may be up to 256 MiB.
func ReadTimes(r io.Reader) (map[string]time.Duration, error) {
	text, err := readText(new(bytes.Buffer), r, timesFileLimit)
	if err != nil {
		return nil, err
	}
	table, err := findTable(text)
	if err != nil {
		return nil, err
	}
	rows, err := table.rows()
	if err != nil {
		return nil, err
	}
	mark, err := decimalMark(rows, table.separator)
	if err != nil {
		return nil, err
	}
	times := make(map[string]time.Duration, len(rows))
	for _, row := range rows {
		d, ok := parseMicroseconds(row.time, mark)
		if !ok {
			return nil, fmt.Errorf("line %d: %s is not a time in microseconds", row.line, excerpt(row.time))
		}
		if earlier, ok := times[row.name]; ok && earlier != d {
			return nil, fmt.Errorf("line %d: %s already has another time; keep one row for each file", row.line, excerpt(row.name))
		}
		times[row.name] = d
	}
	return times, nil
}

// A timesTable is the part of a file below its header.
type timesTable struct {
	body       []byte
	headerLine int
	separator  rune
	columns    int
	name, time int // column numbers
}

type timesRow struct {
	line       int
	name, time string
}

func newCSVReader(text []byte, separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = separator, -1, true
	r.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
	r.LazyQuotes = true                    // a file name may hold a quote
	return r
}

// findTable looks for the header, which also shows the separator.
func findTable(text []byte) (timesTable, error) {
	for number := 1; number <= headerSearch && len(text) > 0; number++ {
		var line []byte
		line, text, _ = bytes.Cut(text, []byte("\n"))
		for _, separator := range ",;\t|" {
			cells, _ := newCSVReader(line, separator).Read()
			t := timesTable{text, number, separator, len(cells), column(cells, "name", "filename"), column(cells, "execus")}
			if t.name >= 0 && t.time >= 0 {
				return t, nil
			}
		}
	}
	return timesTable{}, errors.New("line 1: no header with the columns name and exec_us; start the file with name,exec_us")
}

// column finds a heading by its letters alone, or returns -1.
func column(cells []string, headings ...string) int {
	return slices.IndexFunc(cells, func(cell string) bool {
		return slices.Contains(headings, strings.Map(func(r rune) rune {
			if !unicode.IsLetter(r) {
				return -1
			}
			return unicode.ToLower(r)
		}, cell))
	})
}

// rows returns those that have a time.
func (t timesTable) rows() (rows []timesRow, err error) {
	r := newCSVReader(t.body, t.separator)
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := r.FieldPos(0)
		row := timesRow{line: t.headerLine + line}
		if strings.TrimSpace(strings.Join(cells, "")) == "" {
			continue
		}
		if cells = t.fit(cells); cells == nil {
			return nil, fmt.Errorf("line %d: the row does not fit the header's %d columns; "+
				"a value that holds %q needs double quotes around it", row.line, t.columns, t.separator)
		}
		row.name, row.time = strings.TrimSpace(cells[t.name]), strings.TrimSpace(cells[t.time])
		switch {
		case row.time == "" || column(cells[t.time:t.time+1], "execus") == 0: // the header again, in joined files
		case strings.Contains(row.name, "\n") && strings.Contains(row.name, `"`):
			return nil, fmt.Errorf("line %d: a double quote is not closed", row.line)
		case row.name == "":
			return nil, fmt.Errorf("line %d: the time %s has no name", row.line, excerpt(row.time))
		default:
			rows = append(rows, row)
		}
	}
}

// fit returns cells in the columns of the header, or nil if that takes a guess.
func (t timesTable) fit(cells []string) []string {
	for len(cells) > t.columns && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) <= max(t.name, t.time) {
		return nil
	}
	surplus := len(cells) - t.columns
	if surplus <= 0 {
		return cells
	}
	// A script may not have quoted the commas in one of AFL's names. A piece
	// that is all digits could as well belong to a number.
	pieces := cells[t.name : t.name+surplus+1]
	if t.separator != ',' || !strings.HasPrefix(pieces[0], "id") || slices.ContainsFunc(pieces, allDigits) {
		return nil
	}
	return slices.Replace(cells, t.name, t.name+surplus+1, strings.Join(pieces, ","))
}
