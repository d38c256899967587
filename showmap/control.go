package showmap

import (
	"bytes"
	"fmt"
)

// A recordKind is the first word of a line that libFuzzer appends to a merge
// control file.
type recordKind uint8

const (
	recordStarted  recordKind = iota // STARTED index size
	recordFeatures                   // FT index feature...
	recordCoverage                   // COV index edge...
)

// A record is one such line.
type record struct {
	kind   recordKind
	index  int
	values []uint64
}

// parse reads line, which has no line ending, into r, reusing its memory.
func (r *record) parse(line []byte) error {
	word, rest, _ := bytes.Cut(line, []byte(" "))
	switch string(word) {
	case "STARTED":
		r.kind = recordStarted
	case "FT":
		r.kind = recordFeatures
	case "COV":
		r.kind = recordCoverage
	default:
		return malformedRecord(line)
	}
	index, rest, ok := leadingNumber(rest)
	if !ok || index >= 1<<31 {
		return malformedRecord(line)
	}
	r.index, r.values = int(index), r.values[:0]
	for len(rest) > 0 {
		if rest[0] != ' ' {
			return malformedRecord(line)
		}
		var value uint64
		if value, rest, ok = leadingNumber(rest[1:]); !ok {
			return malformedRecord(line)
		}
		r.values = append(r.values, value)
	}
	if r.kind == recordStarted && len(r.values) != 1 {
		return malformedRecord(line)
	}
	return nil
}

func malformedRecord(line []byte) error {
	return fmt.Errorf("%w: its libFuzzer wrote %s to the control file, which is not a known record", ErrUnsupported, excerpt(line))
}

// setFeatures replaces h with the edges among ascending features. Each counter
// has eight, one per class; those beyond are stack depths and the like.
func (h *hits) setFeatures(features []uint64, counters int) error {
	h.reset()
	for _, feature := range features {
		if feature/8 >= uint64(counters) {
			continue
		}
		edge := uint32(feature / 8)
		if n := len(h.edges); n > 0 && edge <= h.edges[n-1] {
			return fmt.Errorf("%w: its libFuzzer lists features out of order", ErrUnsupported)
		}
		h.add(edge, uint8(feature%8)+1)
	}
	return nil
}
