package campaign

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"
	"strings"
	"time"
)

// aflKeys are the words that a colon follows in AFL's file names.
var aflKeys = []string{"id", "sig", "src", "time", "execs", "op", "pos", "val", "rep", "sync", "orig"}

// cutKey cuts key and its colon, or whatever replaced that, from s.
func cutKey(s, key string) (string, bool) {
	s, ok := strings.CutPrefix(s, key)
	if !ok || s == "" || !strings.ContainsRune(":_- ", rune(s[0])) {
		return "", false
	}
	return s[1:], true
}

// cutID splits an AFL name into its id and the fields that follow.
func cutID(name string) (id uint32, fields string, ok bool) {
	rest, ok := cutKey(name, "id")
	if !ok {
		return 0, "", false
	}
	digits, fields, _ := strings.Cut(rest, ",")
	if len(digits) > 3 && digits[len(digits)-3] == '_' {
		digits = digits[:len(digits)-3] // SIMPLE_FILES builds add a crash's signal
	}
	n, err := strconv.ParseUint(digits, 10, 31)
	return uint32(n), fields, err == nil && len(digits) >= 6
}

// restoreColons puts the colons back after the keys of an AFL name, and of
// the names nested in it.
func restoreColons(name string) string {
	var fixed []byte // nil while nothing has changed
	colonAt := func(i int) {
		if name[i] != ':' {
			if fixed == nil {
				fixed = []byte(name)
			}
			fixed[i] = ':'
		}
	}
	for at, nested := 0, true; at < len(name); {
		if nested {
			if _, _, ok := cutID(name[at:]); !ok {
				break
			}
		}
		field, _, _ := strings.Cut(name[at:], ",")
		next := at + len(field) + 1
		nested = false
		for _, key := range aflKeys {
			value, ok := cutKey(field, key)
			if !ok {
				continue
			}
			colonAt(at + len(key))
			if _, bigEndian := cutKey(value, "be"); bigEndian && key == "val" {
				colonAt(at + len("val:be"))
			}
			if key == "orig" {
				next, nested = at+len("orig:"), true
			}
			break
		}
		at = next
	}
	if fixed == nil {
		return name
	}
	return string(fixed)
}

// innermost strips the prefixes that AFL has put before a normal name.
func innermost(name string) string {
	for {
		if _, _, ok := cutID(name); !ok {
			return name
		}
		_, orig, _ := strings.Cut(name, ",orig:")
		if orig == "" {
			return name
		}
		name = orig
	}
}

// An aflName is what the name of a file in an AFL folder says.
//
// On a resume, and when it is seeded from another queue, afl-fuzz renumbers
// most files and nests their old names in the new ones. All but slot and
// renamed come from the innermost name, the one the file was first saved under.
type aflName struct {
	slot    uint32 // the id in front: the file's present place in the queue
	renamed bool

	seed      bool   // the innermost name is not AFL's
	described bool   // it tells how the input was found
	first     string // the innermost name
	id        uint32
	time      time.Duration
	execs     uint64
	signal    bool
	peer      string
	peerID    uint32
}

// parseAFLName reads a normal name. It reports false if that is not AFL's.
func parseAFLName(name string) (aflName, bool) {
	slot, _, ok := cutID(name)
	if !ok {
		return aflName{}, false
	}
	n := aflName{slot: slot, first: innermost(name)}
	n.renamed = n.first != name
	var fields string
	if n.id, fields, ok = cutID(n.first); !ok {
		n.seed = true
		return n, true
	}
	n.described = fields != ""
	for field := range strings.SplitSeq(fields, ",") {
		key, value, _ := strings.Cut(field, ":")
		switch key {
		case "time":
			n.time = time.Duration(number(value, 40)) * time.Millisecond
		case "execs":
			n.execs = number(value, 64)
		case "sig":
			n.signal = true
		case "sync":
			n.peer = value
		case "src":
			if n.peer != "" {
				n.peerID = uint32(number(value, 32))
			}
		}
	}
	return n, true
}

// number parses a decimal of at most that many bits. Anything else is 0.
func number(s string, bits int) uint64 {
	n, err := strconv.ParseUint(s, 10, bits)
	if err != nil {
		return 0
	}
	return n
}

// describe fills in what the name says of an entry that its campaign found.
func (n *aflName) describe(e *Entry) {
	e.Time, e.Peer, e.PeerID = n.time, n.peer, n.peerID
	if n.described && n.peer == "" {
		e.Mark = mark(e.Kind, n.first)
	}
}

// mark implements the frozen definition at [Entry.Mark]. Punctuation is left
// out because travel changes it, and the end of a long name because a resume
// may cut it off.
func mark(kind Kind, name string) uint64 {
	const kept = 96
	text := make([]byte, 0, 128)
	text = append(append(text, kind.String()...), ':')
	end := len(text) + kept
	for i := 0; i < len(name) && len(text) < end; i++ {
		switch c := name[i]; {
		case '0' <= c && c <= '9', 'a' <= c && c <= 'z':
			text = append(text, c)
		case 'A' <= c && c <= 'Z':
			text = append(text, c-'A'+'a')
		}
	}
	sum := sha256.Sum256(text)
	return max(1, binary.BigEndian.Uint64(sum[:]))
}
