package store

import "fmt"

// A Snapshot reads an archive. It lasts until its transaction ends and is not
// safe for concurrent use. The caller owns all that its methods return, unless
// they say otherwise.
type Snapshot struct {
	records records
	catalog *catalog
	tables  *tables

	inputBlocks cache[[][]byte]
}

func newSnapshot(r records, t *tables) (*Snapshot, error) {
	s := &Snapshot{records: r, tables: t}
	if err := s.checkFormat(); err != nil {
		return nil, err
	}
	var err error
	if s.catalog, err = s.readCatalog(); err != nil {
		return nil, err
	}
	t.use(s.catalog.epoch)
	return s, nil
}

func (s *Snapshot) checkFormat() error {
	var version uint64
	err := s.decode(key{kind: kindFormat}, func(d *decoder) { version = d.uint() })
	switch {
	case err != nil:
		return err
	case version > Format:
		return fmt.Errorf("%w: it has format %d, and this release reads up to %d", ErrNewerFormat, version, Format)
	case version == 0:
		return corrupt("format 0 does not exist")
	}
	return nil
}

// A Tx changes an archive. As a [Snapshot] it sees its own changes. After one
// of its methods fails, the transaction must fail too.
type Tx struct {
	*Snapshot
	file  *file
	dirty bool
}

// put stores a record, compressed if that is worth it.
func (tx *Tx) put(k key, payload []byte) error {
	if len(payload) > k.kind.limit() {
		return fmt.Errorf("%s would take %d bytes, over the limit of %d", k, len(payload), k.kind.limit())
	}
	tx.dirty = true
	return tx.file.put(k, seal(k, tx.file.generation(), payload))
}

func (tx *Tx) delete(k key) error {
	tx.dirty = true
	return tx.file.delete(k)
}

// deleteAll deletes an owner's records of the given kinds.
func (tx *Tx) deleteAll(owner uint32, kinds ...kind) error {
	for _, kind := range kinds {
		keys, err := tx.file.keys(kind, owner)
		if err != nil {
			return err
		}
		for _, k := range keys {
			if err := tx.delete(k); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tx *Tx) commit() error {
	if !tx.dirty {
		return nil
	}
	if listed, _ := tx.catalog.count(); listed > maxListed {
		return fmt.Errorf("an archive holds at most %d campaigns and builds; remove some, or start another", maxListed)
	}
	if err := tx.put(key{kind: kindCatalog}, tx.catalog.encode()); err != nil {
		return err
	}
	return tx.file.commit()
}

// A cache keeps some decoded blocks by number. Its zero value is empty.
type cache[T any] struct {
	blocks map[uint32]T
	bytes  int
}

// cacheBytes holds the whole of a small archive, and little of a large one.
const cacheBytes = 32 << 20

// get returns a block, calling load for it and its size if it is not cached.
func (c *cache[T]) get(n uint32, load func() (T, int, error)) (T, error) {
	if block, ok := c.blocks[n]; ok {
		return block, nil
	}
	block, size, err := load()
	if err != nil {
		return block, err
	}
	if c.bytes += size; c.blocks == nil || c.bytes > cacheBytes {
		c.blocks, c.bytes = make(map[uint32]T), size
	}
	c.blocks[n] = block
	return block, nil
}
