package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"os"
)

// bbolt's page layout. It uses the machine's byte order.
const (
	pageSize    = 4096
	pageHeader  = 16 // id, flags, element count, overflow pages
	elementSize = 16
	metaSize    = 64

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketFlag   = 0x01
	bucketHeader = 16 // root page, sequence

	boltMagic = 0xED0CDAED
	// maxDepth is far beyond any real tree, and ends the walk of a crafted one.
	maxDepth = 32
)

var native = binary.NativeEndian

// sniff refuses a file that bbolt would initialise or cannot open.
func sniff(f io.ReaderAt) error {
	head := make([]byte, 2*pageSize)
	n, err := f.ReadAt(head, 0)
	if err != nil && err != io.EOF {
		return err
	}
	first, second := parseMeta(head), parseMeta(head[pageSize:])
	switch {
	case n == 0:
		return fmt.Errorf("%w: the file is empty", ErrNotArchive)
	case first.magic != boltMagic && second.magic != boltMagic:
		return ErrNotArchive
	case first.valid && first.pageSize != pageSize || second.valid && second.pageSize != pageSize:
		return fmt.Errorf("%w: it is another program's bbolt database", ErrNotArchive)
	case n < len(head):
		return corrupt("the file is cut short")
	}
	return nil
}

type meta struct {
	magic, pageSize             uint32
	root, freelist, pages, txid uint64
	valid                       bool
}

func parseMeta(page []byte) meta {
	b := page[pageHeader : pageHeader+metaSize]
	sum := fnv.New64a()
	sum.Write(b[:metaSize-8])
	return meta{
		magic:    native.Uint32(b),
		pageSize: native.Uint32(b[8:]),
		root:     native.Uint64(b[16:]),
		freelist: native.Uint64(b[32:]),
		pages:    native.Uint64(b[40:]),
		txid:     native.Uint64(b[48:]),
		valid:    native.Uint64(b[metaSize-8:]) == sum.Sum64(),
	}
}

// A node is a page with its overflow pages, or a bucket's inline page.
type node struct {
	*io.SectionReader
	id           uint64
	flags, count uint16
	overflow     uint32
	elements     []byte
}

// readNode reads a page's header and elements from the start of r.
func readNode(r *io.SectionReader) (node, bool) {
	// Most nodes hold a few large records, so this is all of their elements.
	head := make([]byte, min(r.Size(), 16*elementSize))
	if _, err := r.ReadAt(head, 0); err != nil || len(head) < pageHeader {
		return node{}, false
	}
	n := node{SectionReader: r, id: native.Uint64(head), flags: native.Uint16(head[8:]), count: native.Uint16(head[10:]), overflow: native.Uint32(head[12:])}
	if n.flags != leafPage && n.flags != branchPage {
		return n, true
	}
	size := int(n.count) * elementSize
	if n.elements = head[pageHeader:]; size <= len(n.elements) {
		return n, true
	}
	var ok bool
	n.elements, ok = n.read(pageHeader, int64(size))
	return n, ok
}

func (n node) read(offset, size int64) ([]byte, bool) {
	if offset+size > n.Size() {
		return nil, false
	}
	b := make([]byte, size)
	_, err := n.ReadAt(b, offset)
	return b, err == nil
}

// An element locates a key and its value within a node.
type element struct {
	offset, keySize, valueSize int64
	bucket                     bool
	child                      uint64
}

func (n node) element(i int) element {
	b := n.elements[i*elementSize:]
	base := int64(pageHeader + i*elementSize)
	word := func(at int) int64 { return int64(native.Uint32(b[at:])) }
	if n.flags == branchPage {
		return element{offset: base + word(0), keySize: word(4), child: native.Uint64(b[8:])}
	}
	return element{bucket: word(0)&bucketFlag != 0, offset: base + word(4), keySize: word(8), valueSize: word(12)}
}

// verifyPages checks that the file's pages form a tree, that each is used
// exactly once, and that nothing points outside its page. Without that, bbolt
// could loop, allocate without limit, or write over live data.
func verifyPages(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	head := make([]byte, 2*pageSize)
	if _, err := f.ReadAt(head, 0); err != nil {
		return err
	}
	m, other := parseMeta(head), parseMeta(head[pageSize:])
	if !m.valid || !other.valid {
		// bbolt would fall back on the other, and so undo a commit unnoticed.
		return corrupt("a header page fails its checksum")
	}
	if other.txid > m.txid {
		m = other
	}
	if m.pages < 2 || m.pages > uint64(info.Size()/pageSize) {
		return corrupt(fmt.Sprintf("the file is cut short: it has %d of its %d pages", info.Size()/pageSize, m.pages))
	}

	w := walk{file: f, seen: make([]byte, m.pages)}
	w.claim(0, 2)
	switch {
	case !w.tree(m.root, 0):
		return corrupt(fmt.Sprintf("page %d is malformed", w.at))
	case m.freelist == math.MaxUint64: // none is stored; mcmdb always stores one
		return nil
	case !w.freelist(m.freelist) || bytes.IndexByte(w.seen, 0) >= 0:
		return corrupt("the list of free pages is wrong")
	}
	return nil
}

type walk struct {
	file io.ReaderAt
	seen []byte
	at   uint64 // the page last visited
}

// claim marks pages as used, and reports whether they exist and were not.
func (w *walk) claim(first, count uint64) bool {
	if pages := uint64(len(w.seen)); first >= pages || count > pages-first {
		return false
	}
	for id := first; id < first+count; id++ {
		if w.seen[id] != 0 {
			return false
		}
		w.seen[id] = 1
	}
	return true
}

func (w *walk) node(id uint64) (node, bool) {
	if id >= uint64(len(w.seen)) {
		return node{}, false
	}
	w.at = id
	n, ok := readNode(io.NewSectionReader(w.file, int64(id)*pageSize, (int64(len(w.seen))-int64(id))*pageSize))
	if !ok || n.id != id || !w.claim(id, uint64(n.overflow)+1) {
		return node{}, false
	}
	n.SectionReader = io.NewSectionReader(w.file, int64(id)*pageSize, (int64(n.overflow)+1)*pageSize)
	return n, true
}

func (w *walk) tree(id uint64, depth int) bool {
	n, ok := w.node(id)
	return ok && w.children(n, depth)
}

func (w *walk) children(n node, depth int) bool {
	if depth > maxDepth || n.flags != leafPage && (n.flags != branchPage || n.count == 0) {
		return false
	}
	// bbolt packs keys and values tightly after the elements.
	next := int64(pageHeader + int(n.count)*elementSize)
	for i := range int(n.count) {
		e := n.element(i)
		if e.offset != next || e.keySize == 0 {
			return false
		}
		if next += e.keySize + e.valueSize; next > n.Size() {
			return false
		}
		if n.flags == branchPage && !w.tree(e.child, depth+1) || e.bucket && !w.bucket(n, e, depth+1) {
			return false
		}
	}
	return true
}

func (w *walk) bucket(parent node, e element, depth int) bool {
	header, ok := parent.read(e.offset+e.keySize, bucketHeader)
	if !ok || e.valueSize < bucketHeader {
		return false
	}
	if root := native.Uint64(header); root != 0 {
		return w.tree(root, depth)
	}
	n, ok := parent.inline(e)
	return ok && w.children(n, depth)
}

// inline returns the page that a small bucket keeps inside its own value.
func (n node) inline(e element) (node, bool) {
	if e.valueSize < bucketHeader {
		return node{}, false
	}
	page, ok := readNode(io.NewSectionReader(n, e.offset+e.keySize+bucketHeader, e.valueSize-bucketHeader))
	return page, ok && page.flags == leafPage
}

func (w *walk) freelist(id uint64) bool {
	n, ok := w.node(id)
	if !ok || n.flags != freelistPage {
		return false
	}
	offset, count := int64(pageHeader), uint64(n.count)
	if count == math.MaxUint16 { // the real count comes first
		first, ok := n.read(offset, 8)
		if !ok {
			return false
		}
		offset, count = offset+8, native.Uint64(first)
	}
	if count > uint64(len(w.seen)) {
		return false
	}
	ids, ok := n.read(offset, int64(count)*8)
	for ; ok && len(ids) > 0; ids = ids[8:] {
		ok = w.claim(native.Uint64(ids), 1)
	}
	return ok || count == 0
}
