package showmap

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A notation is a way to write numbers, named by its decimal mark.
type notation struct {
	syntax *regexp.Regexp
	plain  *strings.Replacer // into Go's syntax
}

func newNotation(mark, group string) *notation {
	// Thousands are also set off by spaces and apostrophes, and in India by twos.
	groups := []string{group, " ", "\u00a0", "\u202f", "\u2009", "'", "\u2019"}
	g := "[" + strings.Join(groups, "") + "]"
	m := regexp.QuoteMeta(mark)
	whole := `(\d+|[1-9]\d{0,2}(` + g + `\d{3})+|[1-9]\d?(` + g + `\d\d)+` + g + `\d{3})`
	pairs := []string{mark, "."}
	for _, group := range groups {
		pairs = append(pairs, group, "")
	}
	return &notation{
		syntax: regexp.MustCompile(`^\+?(` + whole + `(` + m + `\d*)?|(\d+` + m + `?\d*|` + m + `\d+)([eE][-+]?\d+)?)$`),
		plain:  strings.NewReplacer(pairs...),
	}
}

var (
	decimalPoint = newNotation(".", ",")
	decimalComma = newNotation(",", ".")
)

func allDigits(s string) bool {
	return s != "" && strings.Trim(s, "0123456789") == ""
}

// decimalMark works out the notation of the rows' times. Only a time such as
// 1.234 or 1,234 fits both with different values.
func decimalMark(rows []timesRow, separator rune) (*notation, error) {
	var doubtful *timesRow
	var short, long bool // whole numbers without separators: below 1000, and from there on
	for i, row := range rows {
		if allDigits(row.time) {
			short, long = short || len(row.time) <= 3, long || len(row.time) > 3
			continue
		}
		point, comma := decimalPoint.syntax.MatchString(row.time), decimalComma.syntax.MatchString(row.time)
		switch {
		case point && !comma:
			return decimalPoint, nil
		case comma && !point:
			return decimalComma, nil
		case point && doubtful == nil && strings.ContainsAny(row.time, ".,"):
			doubtful = &rows[i]
		}
	}
	if doubtful == nil {
		return decimalPoint, nil
	}
	asFraction, asThousands := decimalPoint, decimalComma
	if strings.Contains(doubtful.time, ",") {
		asFraction, asThousands = decimalComma, decimalPoint
	}
	switch {
	case short && !long:
		// Real fractions would not all have three digits while others have none.
		return asThousands, nil
	case separator == ',' && (!long || asFraction == decimalPoint):
		// Where the comma is the decimal mark, spreadsheets separate by semicolons.
		return decimalPoint, nil
	}
	return nil, fmt.Errorf("line %d: %s could have a fraction or a thousands separator; save the times as plain whole numbers",
		doubtful.line, excerpt(doubtful.time))
}

func parseMicroseconds(s string, n *notation) (time.Duration, bool) {
	if !allDigits(s) {
		if !n.syntax.MatchString(s) {
			return 0, false
		}
		s = n.plain.Replace(s)
	}
	us, err := strconv.ParseFloat(s, 64)
	ns := math.Round(us * 1000)
	return time.Duration(ns), err == nil && ns < math.MaxInt64
}
