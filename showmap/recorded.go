package showmap

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"
)

// traceFileLimit holds some twenty million edges.
const traceFileLimit = 256 << 20

// A Recorded trace was read from afl-showmap's output. That format holds no
// outcome and no time, so it is normal and untimed.
type Recorded struct {
	Trace

	// MaxCount is the highest count in the file. See [LooksClassed].
	MaxCount int
}

// LooksClassed reports whether a set of files seems to come from afl-showmap
// without -r or -e, given the highest [Recorded.MaxCount] among them. Such
// files hold classes, 1 to 8, in place of counts. With -e every count is 1,
// and with -r some edge of any real program is hit more than eight times.
//
// That deserves a warning: AFL++ 4.00c to 4.07c leave out of such files most
// edges that were hit more than four times, and [ReadTrace], which takes the
// classes for counts, cannot tell classes 4 to 7 apart.
func LooksClassed(maxCount int) bool {
	return 1 < maxCount && maxCount <= 8
}

// A traceReader holds buffers that serve one file after another.
type traceReader struct {
	text bytes.Buffer
	hits hits
}

var traceReaders = sync.Pool{New: func() any { return new(traceReader) }}

// ReadTrace reads the edge:count lines that afl-showmap -r or -e wrote for one
// input. Lines may come in any order, with any line ending, in UTF-8 or in
// UTF-16 with a byte order mark. Index 0, which is no edge, is ignored, and so
// are blank lines and counts of 0. An empty file is an empty trace.
//
// Edges must be below 1<<28, counts at most 255, and the file at most 256 MiB.
// It is safe to read many files concurrently.
func ReadTrace(r io.Reader) (Recorded, error) {
	reader := traceReaders.Get().(*traceReader)
	defer traceReaders.Put(reader)
	text, err := readText(&reader.text, r, traceFileLimit)
	if err != nil {
		return Recorded{}, err
	}

	h := &reader.hits
	h.reset()
	var maxCount, previous uint64
	ascending := true
	for line, rest := 1, text; len(rest) > 0; line++ {
		var edge, count uint64
		if edge, count, rest, err = nextHit(rest); err != nil {
			return Recorded{}, fmt.Errorf("line %d: %w", line, err)
		}
		if edge != 0 && count != 0 {
			h.add(uint32(edge), classOf[count])
			ascending = ascending && edge > previous
			maxCount, previous = max(maxCount, count), edge
		}
	}
	if !ascending {
		if edge := h.sort(); edge != 0 {
			return Recorded{}, fmt.Errorf("line %d: edge %d is listed twice; a file must hold the trace of one input", secondListing(text, edge), edge)
		}
	}
	return Recorded{Trace: h.trace(), MaxCount: int(maxCount)}, nil
}

// nextHit reads the first line of text. A blank one gives zeros.
func nextHit(text []byte) (edge, count uint64, rest []byte, err error) {
	// Lines as afl-showmap writes them take the short way.
	edge, rest, ok := leadingNumber(text)
	if ok = ok && len(rest) > 0 && rest[0] == ':'; ok {
		count, rest, ok = leadingNumber(rest[1:])
	}
	if ok && len(rest) > 0 && rest[0] == '\n' {
		rest = rest[1:]
	} else {
		var line []byte
		line, rest, _ = bytes.Cut(text, []byte("\n"))
		if line = bytes.TrimSpace(line); len(line) == 0 {
			return 0, 0, rest, nil
		}
		left, right, _ := bytes.Cut(line, []byte(":"))
		var afterEdge, afterCount []byte
		var countOK bool
		edge, afterEdge, ok = leadingNumber(bytes.TrimSpace(left))
		count, afterCount, countOK = leadingNumber(bytes.TrimSpace(right))
		if !ok || !countOK || len(afterEdge)+len(afterCount) > 0 {
			return 0, 0, nil, fmt.Errorf("%s is not edge:count, as afl-showmap -r writes it", excerpt(line))
		}
	}
	if edge >= edgeLimit {
		return 0, 0, nil, fmt.Errorf("edge %d is above the limit of %d", edge, edgeLimit-1)
	}
	if count >= uint64(len(classOf)) {
		return 0, 0, nil, fmt.Errorf("count %d is above 255, the most that afl-showmap writes", count)
	}
	return edge, count, rest, nil
}

// sort orders h by edge. It returns an edge that occurs twice, or 0.
func (h *hits) sort() (repeated uint32) {
	packed := make([]uint64, len(h.edges))
	for i, edge := range h.edges {
		packed[i] = uint64(edge)<<8 | uint64(h.classes[i])
	}
	slices.Sort(packed)
	for i, hit := range packed {
		h.edges[i], h.classes[i] = uint32(hit>>8), uint8(hit)
		if i > 0 && h.edges[i] == h.edges[i-1] {
			return h.edges[i]
		}
	}
	return 0
}

// secondListing returns the line on which well-formed text repeats an edge.
func secondListing(text []byte, repeated uint32) (line int) {
	for seen := 0; seen < 2 && len(text) > 0; line++ {
		var edge, count uint64
		if edge, count, text, _ = nextHit(text); edge == uint64(repeated) && count != 0 {
			seen++
		}
	}
	return line
}
