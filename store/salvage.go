package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/mcmdb/mcmdb/index"
)

// strays names the collection of inputs whose campaigns were lost, and its
// target if they have no trace to tell theirs by.
const strays = "salvaged"

// Losses counts what [Archive.Salvage] could not copy.
type Losses struct {
	// Campaigns counts those whose entries were unreadable, and Entries the
	// entries of the others whose bytes were.
	Campaigns, Entries int
	// Blocks counts unreadable blocks, each of up to 256 inputs or traces.
	Blocks int
}

// Salvage copies all that is still readable into a new archive at path. It
// searches every page, so it works on files that nothing else opens. The inputs
// of a campaign that is lost become a collection named "salvaged".
func (a *Archive) Salvage(ctx context.Context, path string) (Losses, error) {
	if _, err := os.Lstat(path); err == nil {
		return Losses{}, &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	var s salvage
	err := a.scavenge(func(from *Snapshot) error {
		to, err := Create(path, a.options)
		if err != nil {
			return err
		}
		s.from = from
		if err = s.run(ctx, to); err != nil {
			err = errors.Join(err, os.Remove(path))
		}
		return err
	})
	return s.Losses, err
}

type salvage struct {
	Losses
	from *Snapshot
	// sizes holds the size of every readable input.
	sizes map[index.ID]int64
	// made holds the collections of strays.
	made map[*campaign]content
}

func (s *salvage) run(ctx context.Context, to *Archive) error {
	s.sizes, s.made = make(map[index.ID]int64), make(map[*campaign]content)
	for block := range s.from.catalog.inputBlocks {
		if inputs, _, err := s.from.readInputBlock(block); err == nil {
			for _, data := range inputs {
				s.sizes[index.Sum(data)] = int64(len(data))
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if unclaimed := s.survey(); s.Campaigns > 0 || len(unclaimed) == len(s.sizes) {
		s.collect(unclaimed)
	}

	t := newTransfer(s.from, to)
	t.add = (*Tx).mergeCampaign // freed pages may hold earlier views of a campaign
	t.load = func(c *campaign) (content, error) {
		if made, ok := s.made[c]; ok {
			return made, nil
		}
		loaded, err := s.from.readContent(c.number)
		if err != nil {
			loaded.entries = nil // survey has counted it
		}
		loaded.entries = slices.DeleteFunc(loaded.entries, func(e Entry) bool { return !s.readable(e.Input) })
		return loaded, nil
	}
	t.tolerate = func(error) error {
		s.Blocks++
		return nil
	}
	return t.run(ctx)
}

func (s *salvage) readable(id index.ID) bool {
	_, ok := s.sizes[id]
	return ok
}

// survey counts the lost campaigns and entries, and returns the readable inputs
// that no readable campaign has.
func (s *salvage) survey() map[index.ID]int64 {
	unclaimed := maps.Clone(s.sizes)
	for _, t := range s.from.catalog.targets {
		for _, c := range t.campaigns {
			loaded, err := s.from.readContent(c.number)
			if err != nil {
				s.Campaigns++
				continue
			}
			for _, e := range loaded.entries {
				if delete(unclaimed, e.Input); !s.readable(e.Input) {
					s.Entries++
				}
			}
		}
	}
	return unclaimed
}

// collect puts inputs into collections: in the target that has their trace, or
// else in a target of their own.
func (s *salvage) collect(unclaimed map[index.ID]int64) {
	byTarget := make(map[string][]Entry)
	claim := func(target string, id index.ID) {
		if size, ok := unclaimed[id]; ok {
			delete(unclaimed, id)
			byTarget[target] = append(byTarget[target], Entry{Input: id, Size: size, Kind: Find, Name: id.Short(), Key: true})
		}
	}
	targets := s.from.catalog.targets
	for _, t := range targets {
		for _, b := range t.builds {
			for block := range b.blocks {
				ids, _ := s.from.readIDs(b.number, block) // a lost block claims none
				for _, id := range ids {
					claim(t.name, id)
				}
			}
		}
	}
	home := ""
	if len(targets) == 1 {
		home = targets[0].name
	}
	for id := range unclaimed {
		claim(cmp.Or(home, strays), id)
	}

	for name, all := range byTarget {
		slices.SortFunc(all, compareEntries)
		for entries := range slices.Chunk(all, maxEntries) {
			c := content{Campaign{Target: name, Name: strays, Layout: "salvaged inputs", Collection: true, Start: time.Now().UTC()}, entries}
			c.ID = c.newID()
			header, t := c.header(), s.from.catalog.listTarget(name)
			t.campaigns, s.made[header] = append(t.campaigns, header), c
		}
	}
}
