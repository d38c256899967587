package store

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/mcmdb/mcmdb/index"
)

// Inputs and traces are kept in blocks, in order of arrival, because neighbours
// in a queue are nearly equal and compress well together.
const (
	blockSlots = 256
	idSize     = len(index.ID{})
	tagSize    = 4
)

func makeRef(block uint32, slot int) index.Ref { return index.Ref(block*blockSlots + uint32(slot)) }
func blockOf(ref index.Ref) uint32             { return uint32(ref) / blockSlots }
func slotOf(ref index.Ref) int                 { return int(ref % blockSlots) }
func tagOf(id []byte) uint32                   { return binary.LittleEndian.Uint32(id) }

// A shelf is a series of blocks: the inputs, or one build's traces.
type shelf struct{ owner, blocks uint32 }

func (c *catalog) inputs() shelf { return shelf{0, c.inputBlocks} }
func (b *build) traces() shelf   { return shelf{b.number, b.blocks} }

// A table finds the refs of a shelf by tag, the first bytes of an ID. It lives in
// memory: a tree of IDs in the file would cost every commit a page for every
// input it adds.
//
// Most processes look up a few batches, and for those it is quickest to scan all
// the tags. After that the table makes itself a chained hash table.
type table struct {
	tags  [][]byte // of each block
	scans int

	linked int // how many blocks are in the hash table
	heads  []uint32
	slots  []tableSlot
}

type tableSlot struct {
	tag  uint32
	ref  index.Ref
	next uint32 // a position in slots plus one, as in heads
}

// maxScans take about as long as making the hash table.
const maxScans = 16

// tables holds the tables of one file between transactions. Blocks keep their
// IDs for as long as the file's epoch lasts, so a table only ever grows.
type tables struct {
	epoch   uint64
	byOwner map[uint32]*table
}

// maxTables keeps a pass over many builds from holding a table for each.
const maxTables = 4

func (t *tables) use(epoch uint64) {
	if t.epoch != epoch || t.byOwner == nil {
		*t = tables{epoch, make(map[uint32]*table)}
	}
}

// table returns the shelf's table, brought up to date.
func (s *Snapshot) table(sh shelf) (*table, error) {
	t := s.tables.byOwner[sh.owner]
	if t == nil || len(t.tags) > int(sh.blocks) {
		if len(s.tables.byOwner) >= maxTables {
			clear(s.tables.byOwner)
		}
		t = new(table)
		s.tables.byOwner[sh.owner] = t
	}
	for n := uint32(len(t.tags)); n < sh.blocks; n++ {
		tags, err := s.readList(key{kindTags, sh.owner, n}, tagSize)
		if err != nil {
			return nil, err
		}
		t.tags = append(t.tags, slices.Clone(tags))
	}
	return t, nil
}

// match returns a hit for every slot that has the tag of one of ids.
func (t *table) match(ids []index.ID) (hits []hit) {
	if t.scans++; t.scans <= maxScans {
		return t.scan(ids)
	}
	t.link()
	for i := range ids {
		tag := tagOf(ids[i][:])
		for at := *t.head(tag); at != 0; at = t.slots[at-1].next {
			if slot := t.slots[at-1]; slot.tag == tag {
				hits = append(hits, hit{i, slot.ref})
			}
		}
	}
	return hits
}

func (t *table) scan(ids []index.ID) (hits []hit) {
	wanted, positions := new(filter), make(map[uint32][]int, len(ids))
	for i := range ids {
		tag := tagOf(ids[i][:])
		wanted.add(uint64(tag))
		positions[tag] = append(positions[tag], i)
	}
	for block, tags := range t.tags {
		for slot := range len(tags) / tagSize {
			if tag := tagOf(tags[slot*tagSize:]); wanted.mayHave(uint64(tag)) {
				for _, i := range positions[tag] {
					hits = append(hits, hit{i, makeRef(uint32(block), slot)})
				}
			}
		}
	}
	return hits
}

// A filter rules out, by one bit, most hashes that a small set does not have.
type filter [1 << 12]uint64

func (f *filter) add(hash uint64)          { f[hash/64%uint64(len(f))] |= 1 << (hash % 64) }
func (f *filter) mayHave(hash uint64) bool { return f[hash/64%uint64(len(f))]>>(hash%64)&1 == 1 }

// link brings the hash table up to date.
func (t *table) link() {
	from := len(t.slots)
	for ; t.linked < len(t.tags); t.linked++ {
		tags := t.tags[t.linked]
		for slot := range len(tags) / tagSize {
			t.slots = append(t.slots, tableSlot{tag: tagOf(tags[slot*tagSize:]), ref: makeRef(uint32(t.linked), slot)})
		}
	}
	if want := 1 << bits.Len(uint(len(t.slots)/2)); want > len(t.heads) {
		t.heads, from = make([]uint32, want), 0
	}
	for i := from; i < len(t.slots); i++ {
		head := t.head(t.slots[i].tag)
		t.slots[i].next, *head = *head, uint32(i+1)
	}
}

func (t *table) head(tag uint32) *uint32 { return &t.heads[tag&uint32(len(t.heads)-1)] }

// readList reads a block's part that holds an item of fixed size for each slot.
func (s *Snapshot) readList(k key, itemSize int) ([]byte, error) {
	list, err := s.read(k)
	if err == nil && (len(list)%itemSize != 0 || len(list) > blockSlots*itemSize) {
		return nil, corrupt(k.String() + " is malformed")
	}
	return list, err
}

// readIDs returns the ID of each slot of a block.
func (s *Snapshot) readIDs(owner, block uint32) (ids []index.ID, err error) {
	list, err := s.readList(key{kindIDs, owner, block}, idSize)
	for id := range slices.Chunk(list, idSize) {
		ids = append(ids, index.ID(id))
	}
	return ids, err
}

// A hit says where the ID at some position of a list is stored.
type hit struct {
	position int
	ref      index.Ref
}

// find looks ids up on a shelf. It returns the hits in order of storage.
func (s *Snapshot) find(sh shelf, ids []index.ID) ([]hit, error) {
	t, err := s.table(sh)
	if err != nil {
		return nil, err
	}
	likely := t.match(ids)
	slices.SortFunc(likely, func(a, b hit) int { return cmp.Or(cmp.Compare(a.ref, b.ref), a.position-b.position) })

	hits := likely[:0]
	for block, group := range byBlock(likely) {
		stored, err := s.readList(key{kindIDs, sh.owner, block}, idSize)
		if err != nil {
			return nil, err
		}
		for _, h := range group {
			at := slotOf(h.ref) * idSize
			if at >= len(stored) {
				return nil, corrupt(key{kindIDs, sh.owner, block}.String() + " is too short")
			}
			if index.ID(stored[at:]) == ids[h.position] {
				hits = append(hits, h)
			}
		}
	}
	return hits, nil
}

// byBlock yields each block's run of hits, which are in order of storage.
func byBlock(hits []hit) func(yield func(uint32, []hit) bool) {
	return func(yield func(uint32, []hit) bool) {
		for len(hits) > 0 {
			block, n := blockOf(hits[0].ref), 1
			for n < len(hits) && blockOf(hits[n].ref) == block {
				n++
			}
			if !yield(block, hits[:n]) {
				return
			}
			hits = hits[n:]
		}
	}
}
