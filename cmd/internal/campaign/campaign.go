// Package campaign turns fuzzers' folders into entries.
//
// [Open] recognises what a folder or an archive of one holds and lists its
// entries; [Entry.Read] fetches their bytes later. [Export] writes a campaign
// out again. Nothing here writes to a source folder or runs a program.
//
// docs/folders.md describes the layouts and limits for users.
package campaign

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// A Campaign is one fuzzer run, all of its parallel instances together.
type Campaign struct {
	Name   string // the output folder's base name, without an archive's suffix
	Path   string // the output folder; inside an archive, ARCHIVE/MEMBER
	Layout string // for people: "AFL++", "libFuzzer", "plain folder", ...

	// Described says that the campaign's finds carry marks that identify it.
	// Otherwise it is known only by its inputs.
	Described bool
	// Collection is set only by an export's manifest.
	Collection bool

	// Start is zero if unknown. It moves when an AFL campaign is resumed. In
	// a layout without queue ids it is the time of the oldest find, which may
	// have been inherited from an earlier campaign.
	Start time.Time

	Timeout   time.Duration // per run; 0 if not recorded
	Command   []string      // the recorded target and arguments: suggest it, never run it
	InputFile string        // the recorded -f
	Mode      string        // "qemu", "frida", ... or "" for a compiled-in forkserver

	// Entries holds each instance's queue in order of discovery, then its
	// crashes and hangs.
	Entries []Entry
	// Skipped lists what was passed over. What lies between several campaigns
	// is listed with one of them.
	Skipped []Skipped
}

// Skipped is a file or folder that holds no entries.
type Skipped struct{ Path, Reason string }

// MayBeInput reports whether the user may have meant it as an input: it is
// hidden, or a symbolic link.
func (s Skipped) MayBeInput() bool {
	return s.Reason == hiddenFile || s.Reason == irregular(fs.ModeSymlink)
}

// Kind is an entry's role in its campaign.
type Kind uint8

// The kinds of entry.
const (
	Initial Kind = iota // handed to the campaign
	Find                // found by it, or synced between its instances
	Crash
	Hang
)

var kindNames = [...]string{"initial", "find", "crash", "hang"}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// An Entry is an input's place in a campaign.
type Entry struct {
	Instance string // "" where there is none

	// Name is the file's name after [NormalName]; in a plain folder, its
	// slash-separated relative path. Crashes of two sessions may share one.
	Name string
	// File says where the entry is. Its last element is the name on disk.
	// Inside an archive it is ARCHIVE/MEMBER, which cannot be opened.
	File string

	Kind Kind
	// QueueID is the order of discovery within the instance, with AFL's
	// renumbering on a resume undone. Crashes and hangs are numbered apart.
	// Where the order comes from modification times, entries of one second
	// share an id; where the folder shows no order, all are 0.
	QueueID uint32
	Time    time.Duration // since the campaign's start; 0 if unknown
	Size    int64         // when listed: a running fuzzer may trim the file later

	// Mark identifies a find, crash or hang by the description that AFL gave
	// it. It survives copying, trimming, resuming and the replacement of
	// colons. It is 0 for initial entries, imports and undescribed layouts.
	//
	// Archives store marks, so the definition is frozen. Take the name that
	// the entry was first saved under, from "id:" on, after [NormalName]. Keep
	// its first 96 ASCII letters and digits, in lower case. The mark is the
	// first eight bytes, big-endian, of the SHA-256 of the kind's name, a
	// colon and that text; 1 stands in for 0.
	Mark uint64

	// Peer and PeerID say where an import was synced from. PeerID is in the
	// numbering that the peer had then, which a resume changes.
	Peer   string
	PeerID uint32

	member   *member            // the bytes, if File is inside an archive
	sum      *[sha256.Size]byte // what a manifest says they hash to
	goCorpus bool               // the file is in Go's corpus encoding
}

// rewriteDelay is ample for afl-fuzz to put back a file that it is trimming,
// which it does by removing the file and writing a new one.
const rewriteDelay = 5 * time.Millisecond

// Read returns the input's bytes, which the caller owns. It refuses more than
// 256 MiB. The error wraps [fs.ErrNotExist] if a running fuzzer has removed
// the file. Read is safe for concurrent use until the entry's [Set] is closed.
func (e Entry) Read() ([]byte, error) {
	data, err := readFile(e.File, e.member, maxInput)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 && e.Size > 0 {
		time.Sleep(rewriteDelay)
		data, err = readFile(e.File, e.member, maxInput)
	}
	switch {
	case err != nil:
		return nil, err
	case e.sum != nil && sha256.Sum256(data) != *e.sum:
		return nil, changedExport(e.File, "was changed after")
	case e.goCorpus:
		return decodeGoCorpus(data), nil
	}
	return data, nil
}
