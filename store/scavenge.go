package store

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
)

// A heap holds the records found by looking at every page of a file, with no
// trust in its tree. Freed pages keep old versions, so for each key it takes
// the one of the highest generation.
type heap struct {
	file  *io.SectionReader
	found map[key]find
	// wasted counts the bytes of records that failed their checksums.
	wasted int64
}

type find struct {
	offset, size int64
	generation   uint64
}

// scavenge calls read with what can be found in a damaged file. It takes no
// lock, since bbolt may be unable to open the file.
func (a *Archive) scavenge(read func(*Snapshot) error) error {
	f, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	h := &heap{file: io.NewSectionReader(f, 0, info.Size()), found: make(map[key]find)}
	for offset := int64(0); offset < info.Size(); offset += pageSize {
		if n, ok := readNode(io.NewSectionReader(f, offset, info.Size()-offset)); ok && n.flags == leafPage && n.id == uint64(offset/pageSize) {
			h.gather(n, offset, true)
		}
	}
	if len(h.found) == 0 {
		return a.named(ErrNotArchive)
	}
	h.dropMixedBlocks()

	s := &Snapshot{records: h, tables: new(tables)}
	s.tables.use(0)
	if err := s.checkFormat(); errors.Is(err, ErrNewerFormat) {
		return a.named(err)
	}
	s.catalog = h.catalog(s)
	return a.named(read(s))
}

// gather notes the sound records of a leaf that starts at base in the file.
func (h *heap) gather(n node, base int64, outer bool) {
	next := int64(0)
	for i := range int(n.count) {
		e := n.element(i)
		if e.bucket && outer {
			if page, ok := n.inline(e); ok {
				h.gather(page, base+e.offset+e.keySize+bucketHeader, false)
			}
		}
		if h.wasted+e.valueSize > 4*h.size() || e.bucket || e.keySize != keySize || e.valueSize > maxRecord+sealSize || e.offset < next {
			continue
		}
		b, ok := n.read(e.offset, keySize+e.valueSize)
		if !ok {
			continue
		}
		k, _ := parseKey(b[:keySize])
		record := b[keySize:]
		if verifySeal(k, record) != nil {
			// A wrong length must not hide the records after it, nor many wrong
			// lengths make the search read the file over and over.
			h.wasted += e.valueSize
			continue
		}
		next = e.offset + int64(len(b))
		if old, seen := h.found[k]; !seen || generation(record) > old.generation {
			h.found[k] = find{base + e.offset + keySize, e.valueSize, generation(record)}
		}
	}
}

// dropMixedBlocks forgets parts that are older than the rest of their block.
// Together they would make traces that never were.
func (h *heap) dropMixedBlocks() {
	parts := []kind{kindTags, kindIDs, kindData, kindHeads, kindEdges, kindClasses}
	maps.DeleteFunc(h.found, func(k key, f find) bool {
		return slices.Contains(parts, k.kind) && slices.ContainsFunc(parts, func(other kind) bool {
			return h.found[key{other, k.owner, k.number}].generation > f.generation
		})
	})
}

func (h *heap) size() int64 { return h.file.Size() }

func (h *heap) get(k key) ([]byte, error) {
	f, ok := h.found[k]
	if !ok {
		return nil, corrupt(k.String() + " is missing or fails its checksum")
	}
	record := make([]byte, f.size)
	if _, err := h.file.ReadAt(record, f.offset); err != nil {
		return nil, err
	}
	return record, verifySeal(k, record)
}

// catalog returns the newest readable catalog, if there is one, brought up to
// date with the records that are newer still.
func (h *heap) catalog(s *Snapshot) *catalog {
	c, err := s.readCatalog()
	since := h.found[key{kind: kindCatalog}].generation
	if err != nil {
		c, since = new(catalog), 0
	}
	newer := slices.SortedFunc(maps.Keys(h.found), func(a, b key) int { return cmp.Compare(a.owner, b.owner) })
	newer = slices.DeleteFunc(newer, func(k key) bool { return h.found[k].generation <= since })

	blocks := make(map[uint32]uint32) // by owner
	for _, k := range newer {
		switch k.kind {
		case kindData, kindEdges:
			// A number beyond all the records there are cannot be a real block's.
			if int64(k.number) < int64(len(h.found))+int64(c.inputBlocks) {
				blocks[k.owner] = max(blocks[k.owner], k.number+1)
			}
		case kindEntries:
			if found, err := s.readContent(k.owner); err == nil {
				header := found.header()
				header.number = k.owner
				t := c.listTarget(header.Target)
				t.campaigns = append(t.campaigns, header)
			}
		case kindBuild:
			var b *build
			if s.decode(k, func(d *decoder) { b = decodeBuild(d) }) != nil {
				continue
			}
			if listed, err := c.build(b.Build); err == nil && listed.number == b.number {
				listed.Build = b.Build
			} else {
				t := c.listTarget(b.Target)
				b.blocks = 0 // the search says how many there are
				t.builds = append(t.builds, b)
			}
		}
	}
	c.inputBlocks = max(c.inputBlocks, blocks[0])
	for _, t := range c.targets {
		for _, b := range t.builds {
			b.blocks, b.indexed = max(b.blocks, blocks[b.number]), b.indexed && len(newer) == 0
		}
	}
	return c
}
