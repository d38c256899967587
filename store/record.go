package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A kind is the first byte of a record's key.
type kind byte

const (
	kindFormat  kind = 'A'
	kindCatalog kind = 'C'

	// Owned by a campaign.
	kindEntries kind = 'E'
	kindMarks   kind = 'M'
	kindMembers kind = 'N'

	// Owned by a build.
	kindBuild    kind = 'B'
	kindIndex    kind = 'I'
	kindCoverage kind = 'V' // numbered by campaign

	// The parts of a block, numbered by block. Blocks of inputs have owner 0;
	// blocks of traces belong to a build.
	kindTags    kind = 't'
	kindIDs     kind = 'i'
	kindData    kind = 'd'
	kindHeads   kind = 'h'
	kindEdges   kind = 'e'
	kindClasses kind = 'c'
)

var kindNames = map[kind]string{
	kindFormat: "format", kindCatalog: "catalog",
	kindEntries: "entries", kindMarks: "marks", kindMembers: "members",
	kindBuild: "build", kindIndex: "index", kindCoverage: "coverage",
	kindTags: "tags", kindIDs: "ids", kindData: "data", kindHeads: "heads", kindEdges: "edges", kindClasses: "classes",
}

// A key names a record.
type key struct {
	kind          kind
	owner, number uint32
}

const keySize = 9

func (k key) bytes() []byte {
	b := append(make([]byte, 0, keySize), byte(k.kind))
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(b, k.owner), k.number)
}

func parseKey(b []byte) (key, bool) {
	if len(b) != keySize {
		return key{}, false
	}
	return key{kind(b[0]), binary.BigEndian.Uint32(b[1:]), binary.BigEndian.Uint32(b[5:])}, true
}

func (k key) String() string {
	return fmt.Sprintf("record %s/%d/%d", kindNames[k.kind], k.owner, k.number)
}

// records is where a snapshot finds its records: an open file, or what could
// be scavenged from a damaged one.
type records interface {
	// get returns a record that has passed [verifySeal]. It must not be changed,
	// and lasts until the transaction ends.
	get(key) ([]byte, error)
	// size returns the length of the file.
	size() int64
}

// memory holds records that have passed [verifySeal], without a file.
type memory map[key][]byte

func (m memory) get(k key) ([]byte, error) {
	if record, ok := m[k]; ok {
		return record, nil
	}
	return nil, corrupt(k.String() + " is missing")
}

func (m memory) size() (total int64) {
	for _, record := range m {
		total += int64(len(record))
	}
	return total
}

// sealSize covers a record's checksum, generation and compression flag.
const sealSize = 4 + 8 + 1

var (
	castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

	// Constant options cannot fail. Records have their own checksums.
	compressor = sync.OnceValue(func() *zstd.Encoder {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(sealers()), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(1<<20), zstd.WithSingleSegment(true))
		return w
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		r, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxRecord), zstd.WithDecoderMaxWindow(maxRecord))
		return r
	})
)

// sealers is how many blocks are compressed at once. Each takes an encoder's
// memory, and past a few the rest of a commit takes longer.
func sealers() int { return min(runtime.GOMAXPROCS(0), 4) }

// seal frames a payload as a record. The checksum covers the key, so that a
// record cannot pass for another.
func seal(k key, generation uint64, payload []byte) []byte {
	record := binary.LittleEndian.AppendUint64(make([]byte, 4, sealSize), generation)
	if hashes := k.kind == kindTags || k.kind == kindIDs || k.kind == kindMarks; !hashes {
		record = compressor().EncodeAll(payload, append(record, 1))
	}
	if len(record) < sealSize || len(record) >= sealSize+len(payload) || len(payload) == 0 {
		record = append(append(record[:sealSize-1], 0), payload...)
	}
	binary.LittleEndian.PutUint32(record, checksum(k, record))
	return record
}

func checksum(k key, record []byte) uint32 {
	return crc32.Update(crc32.Checksum(k.bytes(), castagnoli()), castagnoli(), record[4:])
}

func verifySeal(k key, record []byte) error {
	switch {
	case record == nil:
		return corrupt(k.String() + " is missing")
	case len(record) < sealSize || binary.LittleEndian.Uint32(record) != checksum(k, record):
		return corrupt(k.String() + " fails its checksum")
	}
	return nil
}

// generation returns the number of the commit that wrote a record.
func generation(record []byte) uint64 { return binary.LittleEndian.Uint64(record[4:]) }

// unseal appends a record's payload to buffer.
func unseal(k key, record, buffer []byte) ([]byte, error) {
	body := record[sealSize:]
	if record[sealSize-1] == 0 {
		return append(buffer, body...), nil
	}
	var header zstd.Header
	if header.Decode(body) != nil || !header.HasFCS || header.FrameContentSize > uint64(k.kind.limit()) {
		return nil, corrupt(k.String() + " does not state a size within the limit")
	}
	// With this slack zstd may copy in whole words, which is much faster.
	const slack = 32
	payload, err := decompressor().DecodeAll(body, slices.Grow(buffer, int(header.FrameContentSize)+slack))
	if err == nil && uint64(len(payload)-len(buffer)) != header.FrameContentSize {
		err = errors.New("it is longer than it says")
	}
	if err != nil {
		return nil, corrupt(fmt.Sprintf("%s: %v", k, err))
	}
	return payload, nil
}

// read returns a record's payload. It must not be changed, and lasts until the
// transaction ends.
func (s *Snapshot) read(k key) ([]byte, error) {
	record, err := s.records.get(k)
	if err != nil {
		return nil, err
	}
	if record[sealSize-1] == 0 {
		return record[sealSize:], nil
	}
	return unseal(k, record, nil)
}

// decode reads a record with parse, which must use up its payload.
func (s *Snapshot) decode(k key, parse func(*decoder)) error {
	payload, err := s.read(k)
	if err != nil {
		return err
	}
	return decode(k, payload, parse)
}

// decodeInto is like [Snapshot.decode], but keeps the payload in buffer.
func (s *Snapshot) decodeInto(buffer *[]byte, k key, parse func(*decoder)) error {
	record, err := s.records.get(k)
	if err != nil {
		return err
	}
	if *buffer, err = unseal(k, record, (*buffer)[:0]); err != nil {
		return err
	}
	return decode(k, *buffer, parse)
}
