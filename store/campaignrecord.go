package store

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

func (c *campaign) encode(e *encoder) {
	e.uint32(c.number)
	e.string(c.Target)
	e.raw(c.ID[:])
	e.string(c.Name)
	e.string(c.Layout)
	e.bool(c.Collection)
	e.bool(c.Described)
	e.time(c.Start)
	e.duration(c.Timeout)
	e.int(c.Entries)
	e.int(c.Crashes)
	e.int(c.Hangs)
	e.strings(c.instances)
	e.strings(c.absent)
}

func decodeCampaign(d *decoder) *campaign {
	c := &campaign{number: d.uint32()}
	c.Campaign = Campaign{
		Target: d.string(), ID: d.id(), Name: d.string(), Layout: d.string(),
		Collection: d.bool(), Described: d.bool(), Start: d.time(), Timeout: d.duration(),
		Entries: d.int(), Crashes: d.int(), Hangs: d.int(),
	}
	c.instances, c.absent = d.strings(), d.strings()
	return c
}

// encodeContent repeats the catalog's entry before the entries, so that a
// campaign outlives the catalog. Hashes go apart from what compresses.
func encodeContent(c *campaign, entries []Entry) []byte {
	var e encoder
	c.encode(&e)
	e.int(len(entries))
	for i := range entries {
		e.raw(entries[i].Input[:])
		e.word(entries[i].Mark)
	}
	for _, entry := range entries {
		e.size(entry.Size)
		e.uint32(entry.QueueID)
		e.duration(entry.Time)
	}
	for _, entry := range entries {
		e.int(int(entry.Kind))
		e.bool(entry.Key)
		e.string(entry.Instance)
		e.string(entry.Peer)
		e.uint32(entry.PeerID)
		e.string(entry.Name)
	}
	return e
}

func (s *Snapshot) readContent(number uint32) (content, error) {
	return new(contentReader).read(s, number)
}

// A contentReader reads one campaign after another into the same memory.
type contentReader struct {
	payload []byte
	entries []Entry
}

// read returns a campaign whose slice of entries lasts until the next call.
func (r *contentReader) read(s *Snapshot, number uint32) (c content, err error) {
	err = s.decodeInto(&r.payload, key{kind: kindEntries, owner: number}, func(d *decoder) {
		c.Campaign = decodeCampaign(d).Campaign
		n := d.count(idSize, maxEntries)
		r.entries = slices.Grow(r.entries[:0], n)[:n]
		c.entries = r.entries
		for i := range c.entries {
			c.entries[i].Input, c.entries[i].Mark = d.id(), d.word()
		}
		for i := range c.entries {
			e := &c.entries[i]
			e.Size, e.QueueID, e.Time = int64(d.upTo(maxInputSize)), d.uint32(), d.duration()
		}
		// One copy of the rest holds all the strings.
		text := string(d.rest)
		next := func() string {
			n := len(d.raw(d.int()))
			return text[len(text)-len(d.rest)-n:][:n]
		}
		for i := range c.entries {
			e := &c.entries[i]
			e.Kind, e.Key = Kind(d.upTo(uint64(Hang))), d.bool()
			e.Instance, e.Peer, e.PeerID, e.Name = next(), next(), d.uint32(), next()
			d.require(i == 0 || max(c.entries[i-1].Kind, Find) <= max(e.Kind, Find))
		}
	})
	return c, err
}

// encodeMembers lists the refs of a campaign's inputs: those in its queues,
// then its crashes and hangs.
func (s *Snapshot) encodeMembers(entries []Entry) ([]byte, error) {
	hits, err := s.findInputs(inputsOf(entries))
	if err != nil {
		return nil, err
	}
	members, failures := roaring.New(), roaring.New()
	for _, h := range hits {
		if entries[h.position].Kind.Queued() {
			members.Add(uint32(h.ref))
		} else {
			failures.Add(uint32(h.ref))
		}
	}
	var e encoder
	e.refs(members)
	e.refs(failures)
	return e, nil
}

func (s *Snapshot) readMembers(c *campaign) (members, failures *roaring.Bitmap, err error) {
	err = s.decode(key{kind: kindMembers, owner: c.number}, func(d *decoder) {
		members, failures = d.bitmap(maxEntries), d.bitmap(maxEntries)
	})
	return members, failures, err
}
