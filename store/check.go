package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/mcmdb/mcmdb/index"
)

// A Problem is one piece of damage.
type Problem struct {
	// Cause says what is wrong with the file.
	Cause string
	// Affected says what that spoils, such as "3 inputs of campaign ...". Names in
	// it are quoted.
	Affected []string
}

// Check verifies the pages, every record's checksum, every input's hash, and
// the indexes against the traces. It goes on after a problem, and returns none
// for a sound archive. It fails only if it cannot look: for instance, the file
// is no archive.
func (a *Archive) Check(ctx context.Context) ([]Problem, error) {
	a.mu.Lock()
	a.verified, a.tables = nil, tables{}
	a.mu.Unlock()

	c := &checker{ctx: ctx}
	run := func(s *Snapshot) error {
		c.Snapshot = s
		return c.run()
	}
	err := a.View(ctx, run)
	if errors.Is(err, ErrCorrupt) || errors.Is(err, ErrNotArchive) {
		// The tree is no guide, so see what the pages still hold.
		c.report(err, "every command but check")
		if scavengeErr := a.scavenge(run); !errors.Is(scavengeErr, ErrNotArchive) {
			err = scavengeErr
		} else if errors.Is(err, ErrCorrupt) {
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	return c.problems, nil
}

type checker struct {
	*Snapshot
	ctx      context.Context
	problems []Problem
}

// report notes a problem, and returns its position.
func (c *checker) report(err error, affected ...string) int {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	cause := strings.TrimPrefix(err.Error(), ErrCorrupt.Error()+": ")
	c.problems = append(c.problems, Problem{Cause: cause, Affected: affected})
	return len(c.problems) - 1
}

func (c *checker) run() error {
	lost := c.inputs()
	for _, t := range c.catalog.targets {
		before := len(c.problems)
		for _, campaign := range t.campaigns {
			c.campaign(campaign, lost)
		}
		campaignsSound := len(c.problems) == before
		for _, b := range t.builds {
			if c.traces(b) && campaignsSound && b.indexed {
				if err := c.index(t, b); err != nil {
					c.report(err, fmt.Sprintf("the index of build %s of target %q, which salvage rebuilds", b.ID.Short(), t.name))
				}
			}
		}
	}
	return c.ctx.Err()
}

// inputs checks the blocks of inputs. It returns the position of the problem
// that each lost input is due to.
func (c *checker) inputs() (lost map[index.ID]int) {
	lost = make(map[index.ID]int)
	for block := uint32(0); block < c.catalog.inputBlocks && c.ctx.Err() == nil; block++ {
		ids, idsErr := c.ids(0, block)
		inputs, _, err := c.readInputBlock(block)
		if err == nil && idsErr == nil && !slices.EqualFunc(inputs, ids, func(data []byte, id index.ID) bool { return index.Sum(data) == id }) {
			err = fmt.Errorf("the inputs of %s do not match their hashes", key{kind: kindData, number: block})
		}
		if idsErr != nil {
			c.report(idsErr, "looking up inputs, which salvage repairs")
		}
		if err != nil {
			problem := c.report(err)
			for _, id := range ids {
				lost[id] = problem
			}
		}
	}
	return lost
}

// ids returns a block's IDs, as far as they are readable, and checks its tags.
func (c *checker) ids(owner, block uint32) ([]index.ID, error) {
	ids, err := c.readIDs(owner, block)
	if err != nil {
		return nil, err
	}
	var want []byte
	for _, id := range ids {
		want = append(want, id[:tagSize]...)
	}
	return ids, c.expect(key{kindTags, owner, block}, want)
}

// expect checks a record that is derived from others.
func (c *checker) expect(k key, want []byte) error {
	got, err := c.read(k)
	if err == nil && !bytes.Equal(got, want) {
		return fmt.Errorf("%s disagrees with the records it was made from", k)
	}
	return err
}

func (c *checker) campaign(header *campaign, lost map[index.ID]int) {
	if c.ctx.Err() != nil {
		return
	}
	name := fmt.Sprintf("campaign %q (%s) of target %q", header.Name, header.ID.Short(), header.Target)
	stored, err := c.readContent(header.number)
	if err == nil && (stored.Campaign != header.Campaign || stored.header().Campaign != header.Campaign || !slices.IsSortedFunc(stored.entries, compareEntries)) {
		err = fmt.Errorf("%s disagrees with the catalog", key{kind: kindEntries, owner: header.number})
	}
	if err != nil {
		c.report(err, "the entries of "+name)
		return
	}

	losses := make(map[int]int)
	for _, e := range stored.entries {
		if problem, ok := lost[e.Input]; ok {
			losses[problem]++
		}
	}
	for problem, n := range losses {
		c.problems[problem].Affected = append(c.problems[problem].Affected, fmt.Sprintf("%d of the inputs of %s", n, name))
	}

	derived := "the summary of " + name + ", which salvage rebuilds"
	if err := c.expect(key{kind: kindMarks, owner: header.number}, stored.marks().encode()); err != nil {
		c.report(err, derived)
	}
	switch members, err := c.encodeMembers(stored.entries); {
	case errors.Is(err, ErrCorrupt): // reported with the block
	case err != nil:
		c.report(err, "an input of "+name)
	default:
		if err := c.expect(key{kind: kindMembers, owner: header.number}, members); err != nil {
			c.report(err, derived)
		}
	}
}

// traces checks a build's blocks, and reports whether all are sound.
func (c *checker) traces(b *build) bool {
	name, before := fmt.Sprintf("build %s of target %q", b.ID.Short(), b.Target), len(c.problems)
	if err := c.decode(key{kind: kindBuild, owner: b.number}, func(d *decoder) { d.require(decodeBuild(d).ID == b.ID) }); err != nil {
		c.report(err, "the spare description of "+name+", which salvage rebuilds")
	}
	var block traceBlock
	for number := uint32(0); number < b.blocks && c.ctx.Err() == nil; number++ {
		_, err := c.ids(b.number, number)
		if err == nil {
			err = c.readTraceBlock(&block, b, number, index.WithClasses)
		}
		if err == nil {
			err = block.each(func(*Trace) error { return nil })
		}
		if err != nil {
			c.report(err, fmt.Sprintf("up to %d traces on %s, which can be measured again", blockSlots, name))
		}
	}
	return len(c.problems) == before
}

// index compares what readers make of b's persisted index with one built from
// the traces alone.
func (c *checker) index(t *target, b *build) error {
	stored, err := c.readState(b)
	if err != nil {
		return err
	}
	for number := range stored.standings {
		if _, err := stored.coverage(number); err != nil {
			return err
		}
	}
	rebuilt := c.emptyState(b)
	if err := errors.Join(stored.refresh(c.ctx, t.campaigns), rebuilt.refresh(c.ctx, t.campaigns)); err != nil {
		return err
	}
	sameCandidates := stored.candidates.Equals(rebuilt.candidates)
	stored.blocks, stored.candidates = rebuilt.blocks, rebuilt.candidates
	if !sameCandidates || !bytes.Equal(stored.encode(), rebuilt.encode()) {
		return fmt.Errorf("%s disagrees with the traces", key{kind: kindIndex, owner: b.number})
	}
	for number, want := range rebuilt.fresh {
		got, err := stored.coverage(number)
		if err != nil {
			return err
		}
		if !got.candidates.Equals(want.candidates) || !got.Edges.Equals(want.Edges) || !got.Handed.Equals(want.Handed) || !slices.Equal(got.Debuts, want.Debuts) {
			return fmt.Errorf("%s disagrees with the traces", stored.coverageKey(number))
		}
	}
	return nil
}
