package index

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// An ID names an input: it is the SHA-256 of the input's bytes.
type ID [sha256.Size]byte

// Sum returns the ID of the input with the given bytes.
func Sum(data []byte) ID { return sha256.Sum256(data) }

// String returns id as 64 hexadecimal digits.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Short returns the first 12 digits of [ID.String].
func (id ID) Short() string { return hex.EncodeToString(id[:6]) }

// Compare orders IDs as their strings sort.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// A Ref locates a trace in a [Source]. Refs follow the order of storage, so
// no result may depend on their values.
type Ref uint32

// An Input holds what selection knows of an input besides its edges.
type Input struct {
	ID   ID
	Size int64
	// Time is the execution time, corrected for the speed of the machine that
	// measured it. Zero means that the input is untimed.
	Time time.Duration
	Ref  Ref
}

// Faster orders inputs by execution time, then as [Smaller] does. Untimed
// inputs come last.
func Faster(a, b Input) int {
	// Subtracting one wraps an untimed input's zero around to the largest value.
	if c := cmp.Compare(uint64(a.Time)-1, uint64(b.Time)-1); c != 0 {
		return c
	}
	return Smaller(a, b)
}

// Smaller orders inputs by size, then by ID.
func Smaller(a, b Input) int {
	if c := cmp.Compare(a.Size, b.Size); c != 0 {
		return c
	}
	return a.ID.Compare(b.ID)
}

// A Candidate is an input that may be selected, with what it covers.
type Candidate struct {
	Input
	// Edges holds edge ids in ascending order.
	Edges []uint32
	// Classes holds each edge's hit-count class, from 1 to 8. A [Source] fills
	// it only on request.
	Classes []uint8
}

// Detail says how much of each candidate [Source.Scan] reads.
type Detail int

// Each detail includes those before it, and costs more.
const (
	InputsOnly Detail = iota
	WithEdges
	WithClasses
)

// A Source holds the traces of an index's candidates. It need not be safe for
// concurrent use.
type Source interface {
	// Scan calls visit for every candidate, in ascending order of Ref, and
	// stops at the first error. The candidate's slices last only until visit
	// returns.
	Scan(ctx context.Context, detail Detail, visit func(Candidate) error) error
	// Candidate returns one candidate with its edges and without its classes.
	// The caller owns the result. It may cost as much as scanning hundreds.
	Candidate(ref Ref) (Candidate, error)
}
