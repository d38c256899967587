package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/index"
)

// A subject is what explain is asked about: an edge, or else an input.
type subject struct {
	edge   *index.Edge
	input  index.Input
	isFile bool
}

// findSubject takes the operand for a file if there is one, then for an edge if
// there is one, and then for the start of a hash.
func (o *explainOptions) findSubject(ctx context.Context, sel *selector, operand string) (subject, error) {
	if o.edge >= 0 {
		return sel.findEdge(uint32(o.edge))
	}
	info, statErr := os.Stat(operand)
	if statErr == nil && !info.IsDir() {
		return hashSubject(ctx, operand)
	}
	word := strings.ToLower(strings.TrimSpace(operand))
	isPrefix := len(word) >= minPrefix && strings.Trim(word, "0123456789abcdef") == ""
	notFound := fmt.Errorf("%s has no input whose SHA-256 starts with %s", sel.history.Build.Target, word)
	if number, err := strconv.ParseUint(word, 10, 32); err == nil {
		found, err := sel.findEdge(uint32(number))
		if err == nil || !isPrefix {
			return found, err
		}
		notFound = fmt.Errorf("%w, and no input's SHA-256 starts with %s", err, word)
	}
	switch {
	case !isPrefix && statErr == nil:
		return subject{}, usagef("%s is a folder; name one file in it", text.Shell(operand))
	case !isPrefix:
		return subject{}, fmt.Errorf("%s is no file, no edge's number, and not %d or more digits of a SHA-256", text.Shell(operand), minPrefix)
	}
	inputs, err := sel.findInputs(ctx, word)
	switch {
	case err != nil:
		return subject{}, err
	case len(inputs) == 0:
		return subject{}, notFound
	case len(inputs) == 1:
		return subject{input: inputs[0]}, nil
	}
	var ids []string
	for _, in := range inputs[:min(len(inputs), 5)] {
		ids = append(ids, in.ID.Short())
	}
	return subject{}, advise(usagef("%s could be any of %s", word, text.Count(len(inputs), "input")), "Give more digits, such as "+alternatives(ids)+".")
}

func (sel *selector) findEdge(id uint32) (subject, error) {
	h := sel.history
	if at := h.Index.Find(id); at >= 0 {
		return subject{edge: &h.Index.Edges[at]}, nil
	}
	return subject{}, fmt.Errorf("no candidate covers edge %d on build %s", id, label(h.Build.Label, h.Build.ID))
}

// hashSubject reads a file as ingest does, which decodes Go's corpus files.
func hashSubject(ctx context.Context, path string) (subject, error) {
	own, err := openOwned(ctx, []string{path})
	if err != nil {
		return subject{}, err
	}
	if len(own.files) == 1 && isSameFile(own.files[0].File, path) {
		return subject{input: own.files[0].input, isFile: true}, own.Close()
	}
	// The seed is itself a tar or zip archive, or has a name that ingest skips.
	data, err := os.ReadFile(path)
	return subject{input: index.Input{ID: index.Sum(data), Size: int64(len(data))}, isFile: true}, errors.Join(err, own.Close())
}

// findInputs returns the target's inputs, crashes too, whose ID has a prefix.
func (sel *selector) findInputs(ctx context.Context, prefix string) ([]index.Input, error) {
	// Comparing two bytes first spares nearly every entry its conversion to text.
	start, err := strconv.ParseUint(prefix[:minPrefix], 16, 16)
	if err != nil {
		return nil, err
	}
	var found []index.Input
	for _, c := range sel.target.Campaigns {
		entries, err := sel.snapshot.Entries(c)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		for _, e := range entries {
			if binary.BigEndian.Uint16(e.Input[:]) == uint16(start) && strings.HasPrefix(e.Input.String(), prefix) {
				found = append(found, index.Input{ID: e.Input, Size: e.Size})
			}
		}
	}
	slices.SortFunc(found, func(a, b index.Input) int { return a.ID.Compare(b.ID) })
	return slices.Compact(found), nil
}
