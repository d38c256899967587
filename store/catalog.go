package store

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Target is a program under test.
type Target struct {
	Name string
	// Campaigns holds its campaigns and collections, oldest first.
	Campaigns []Campaign
	// Builds holds its builds, oldest first.
	Builds []Build
}

// Targets returns the archive's targets in order of name.
func (s *Snapshot) Targets() []Target {
	var targets []Target
	for _, t := range s.catalog.targets {
		target := Target{Name: t.name}
		for _, c := range t.campaigns {
			target.Campaigns = append(target.Campaigns, c.Campaign)
		}
		for _, b := range t.builds {
			target.Builds = append(target.Builds, b.Build)
		}
		targets = append(targets, target)
	}
	return targets
}

// Target returns the target of that name, or an error that wraps [ErrNotFound].
func (s *Snapshot) Target(name string) (Target, error) {
	for _, t := range s.Targets() {
		if t.Name == name {
			return t, nil
		}
	}
	return Target{}, fmt.Errorf("target %q is %w", name, ErrNotFound)
}

// The catalog accounts for every other record, so that a missing one is
// noticed. Each commit rewrites it.
type catalog struct {
	// epoch tells a file from its compacted successor, whose blocks differ.
	epoch uint64
	// lastOwner is the last number given to a campaign or build. None is reused.
	lastOwner   uint32
	inputBlocks uint32
	targets     []*target
}

type target struct {
	name      string
	campaigns []*campaign
	builds    []*build
}

func newCatalog() *catalog { return &catalog{epoch: rand.Uint64()} }

// count returns the number of campaigns and builds, and that of blocks.
func (c *catalog) count() (listed int, blocks int64) {
	blocks = int64(c.inputBlocks)
	for _, t := range c.targets {
		listed += len(t.campaigns) + len(t.builds)
		for _, b := range t.builds {
			blocks += int64(b.blocks)
		}
	}
	return listed, blocks
}

func (c *catalog) newOwner() uint32 {
	c.lastOwner++
	return c.lastOwner
}

// target returns the target of that name, or an empty one that is not listed.
func (c *catalog) target(name string) *target {
	if i, ok := c.search(name); ok {
		return c.targets[i]
	}
	return &target{name: name}
}

// listTarget is like target, but lists a new one.
func (c *catalog) listTarget(name string) *target {
	i, ok := c.search(name)
	if !ok {
		c.targets = slices.Insert(c.targets, i, &target{name: name})
	}
	return c.targets[i]
}

func (c *catalog) search(name string) (int, bool) {
	return slices.BinarySearchFunc(c.targets, name, func(t *target, name string) int { return strings.Compare(t.name, name) })
}

func (c *catalog) campaign(want Campaign) (*campaign, error) {
	for _, found := range c.target(want.Target).campaigns {
		if found.ID == want.ID {
			return found, nil
		}
	}
	return nil, fmt.Errorf("campaign %s is %w", want.ID.Short(), ErrNotFound)
}

func (c *catalog) build(want Build) (*build, error) {
	for _, found := range c.target(want.Target).builds {
		if found.ID == want.ID {
			return found, nil
		}
	}
	return nil, fmt.Errorf("build %s is %w", want.ID.Short(), ErrNotFound)
}

// sort puts campaigns and builds in order of (time, id).
func (t *target) sort() {
	slices.SortFunc(t.campaigns, func(a, b *campaign) int {
		return cmp.Or(a.Start.Compare(b.Start), a.ID.Compare(b.ID))
	})
	slices.SortFunc(t.builds, func(a, b *build) int {
		return cmp.Or(a.FirstSeen.Compare(b.FirstSeen), a.ID.Compare(b.ID))
	})
}

func (c *catalog) encode() []byte {
	var e encoder
	e.word(c.epoch)
	e.uint32(c.lastOwner)
	e.uint32(c.inputBlocks)
	e.int(len(c.targets))
	for _, t := range c.targets {
		e.string(t.name)
		e.int(len(t.campaigns))
		for _, c := range t.campaigns {
			c.encode(&e)
		}
		e.int(len(t.builds))
		for _, b := range t.builds {
			b.encode(&e)
		}
	}
	return e
}

func (s *Snapshot) readCatalog() (*catalog, error) {
	c := new(catalog)
	return c, s.decode(key{kind: kindCatalog}, func(d *decoder) {
		c.decode(d)
		_, blocks := c.count()
		d.require(blocks <= s.records.size()/minBlockBytes)
	})
}

func (c *catalog) decode(d *decoder) {
	c.epoch, c.lastOwner, c.inputBlocks = d.word(), d.uint32(), uint32(d.upTo(maxBlocks))
	owners := map[uint32]bool{0: true}
	own := func(number uint32, owner, target string) {
		d.require(owner == target && number <= c.lastOwner && !owners[number] && len(owners) <= maxListed)
		owners[number] = true
	}
	for i := range d.count(3, maxListed) {
		t := &target{name: d.string()}
		d.require(i == 0 || c.targets[i-1].name < t.name)
		for n := d.count(1, maxListed); n > 0 && !d.bad; n-- {
			found := decodeCampaign(d)
			own(found.number, found.Target, t.name)
			t.campaigns = append(t.campaigns, found)
		}
		for n := d.count(1, maxListed); n > 0 && !d.bad; n-- {
			found := decodeBuild(d)
			own(found.number, found.Target, t.name)
			t.builds = append(t.builds, found)
		}
		c.targets = append(c.targets, t)
	}
}
