package store

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/mcmdb/mcmdb/index"
)

// An encoder builds a record's payload.
type encoder []byte

func (e *encoder) uint(v uint64)            { *e = binary.AppendUvarint(*e, v) }
func (e *encoder) int(v int)                { e.uint(uint64(v)) }
func (e *encoder) uint32(v uint32)          { e.uint(uint64(v)) }
func (e *encoder) size(v int64)             { e.uint(uint64(max(v, 0))) }
func (e *encoder) duration(v time.Duration) { e.size(int64(v)) }
func (e *encoder) word(v uint64)            { *e = binary.LittleEndian.AppendUint64(*e, v) }
func (e *encoder) raw(b []byte)             { *e = append(*e, b...) }

func (e *encoder) bool(v bool) {
	if v {
		e.uint(1)
	} else {
		e.uint(0)
	}
}

func (e *encoder) string(s string) {
	e.int(len(s))
	*e = append(*e, s...)
}

func (e *encoder) strings(list []string) {
	e.int(len(list))
	for _, s := range list {
		e.string(s)
	}
}

func (e *encoder) time(t time.Time) {
	*e = binary.AppendVarint(*e, t.Unix())
	e.int(t.Nanosecond())
}

func (e *encoder) bitmap(b *roaring.Bitmap) {
	e.uint(b.GetSerializedSizeInBytes())
	_, _ = b.WriteTo(e) // Write cannot fail
}

// refs writes a set that is mostly long runs.
func (e *encoder) refs(b *roaring.Bitmap) {
	b.RunOptimize()
	e.bitmap(b)
}

func (e *encoder) Write(b []byte) (int, error) {
	e.raw(b)
	return len(b), nil
}

// A decoder takes a payload apart. After the first fault it returns zeros, so
// callers check once, at the end.
type decoder struct {
	rest []byte
	bad  bool
}

// decode runs parse, which must use up the payload.
func decode(k key, payload []byte, parse func(*decoder)) error {
	d := decoder{rest: payload}
	if parse(&d); d.bad || len(d.rest) > 0 {
		return corrupt(k.String() + " is malformed")
	}
	return nil
}

// require marks the payload as malformed unless ok.
func (d *decoder) require(ok bool) {
	if !ok {
		d.rest, d.bad = nil, true
	}
}

func (d *decoder) uint() uint64 {
	v, n := binary.Uvarint(d.rest)
	if d.require(n > 0); d.bad {
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

func (d *decoder) upTo(limit uint64) uint64 {
	v := d.uint()
	if d.require(v <= limit); d.bad {
		return 0
	}
	return v
}

func (d *decoder) int() int                { return int(d.upTo(math.MaxInt32)) }
func (d *decoder) uint32() uint32          { return uint32(d.upTo(math.MaxUint32)) }
func (d *decoder) size() int64             { return int64(d.upTo(math.MaxInt64)) }
func (d *decoder) duration() time.Duration { return time.Duration(d.size()) }
func (d *decoder) bool() bool              { return d.upTo(1) == 1 }
func (d *decoder) string() string          { return string(d.raw(d.int())) }

// count reads the length of a list of at most limit items, each of which takes
// at least itemSize bytes of the payload.
func (d *decoder) count(itemSize, limit int) int {
	return int(d.upTo(uint64(min(len(d.rest)/itemSize, limit))))
}

// raw returns the next n bytes without copying them.
func (d *decoder) raw(n int) []byte {
	if d.require(n <= len(d.rest)); d.bad {
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) word() uint64 {
	var b [8]byte
	copy(b[:], d.raw(len(b)))
	return binary.LittleEndian.Uint64(b[:])
}

func (d *decoder) id() (id index.ID) {
	copy(id[:], d.raw(len(id)))
	return id
}

func (d *decoder) strings() []string {
	var list []string
	for range d.count(1, maxStrings) {
		list = append(list, d.string())
	}
	return list
}

func (d *decoder) time() time.Time {
	seconds, n := binary.Varint(d.rest)
	d.require(n > 0)
	d.raw(max(n, 0))
	return time.Unix(seconds, int64(d.upTo(uint64(time.Second)-1))).UTC()
}

// bitmap reads a bitmap of at most limit values.
func (d *decoder) bitmap(limit uint64) *roaring.Bitmap {
	b, data := roaring.New(), d.raw(d.int())
	d.require(guard(func() error {
		if err := b.UnmarshalBinary(data); err != nil {
			return err
		}
		return b.Validate()
	}) == nil && b.GetCardinality() <= limit)
	if d.bad {
		return roaring.New()
	}
	return b
}
