package corpus

import (
	"crypto/sha1"
	"fmt"
	"path"
	"strconv"
	"strings"

	"golang.org/x/text/cases"

	"github.com/mcmdb/mcmdb/cmd/internal/campaign"
)

// A Naming is a rule for naming seeds' files. Each keeps the source's extension.
type Naming string

const (
	// Rank names sort best first, and end in the start of the seed's SHA-256.
	Rank Naming = "rank"
	// Original names are the sources' own, made safe.
	Original Naming = "original"
	// SHA1 is libFuzzer's convention.
	SHA1 Naming = "sha1"
)

// Namings lists every naming, the default first.
func Namings() []Naming { return []Naming{Rank, Original, SHA1} }

// A namer hands out names that are distinct on any file system.
type namer struct {
	naming Naming
	digits int
	taken  map[string]int // how often each folded name has been asked for
}

func newNamer(naming Naming, seeds int) *namer {
	return &namer{naming, max(3, len(strconv.Itoa(seeds))), make(map[string]int, seeds)}
}

// name returns the name of the seed at a position. Only [SHA1] needs its data.
func (n *namer) name(position int, seed Seed, data []byte) string {
	switch n.naming {
	case Original:
		return n.distinct(campaign.SafeName(campaign.OriginalName(seed.Source)))
	case SHA1:
		return n.distinct(fmt.Sprintf("%x%s", sha1.Sum(data), campaign.Extension(seed.Source)))
	default:
		return n.distinct(fmt.Sprintf("%0*d-%s%s", n.digits, position+1, seed.ID.Short(), campaign.Extension(seed.Source)))
	}
}

// distinct takes name if it is free, or else the first of name~2, name~3, ...
func (n *namer) distinct(name string) string {
	count := n.take(name)
	if count == 1 {
		return name
	}
	ext := path.Ext(name)
	for {
		numbered := fmt.Sprintf("%s~%d%s", strings.TrimSuffix(name, ext), count, ext)
		if n.take(numbered) == 1 {
			return numbered
		}
		count = n.take(name)
	}
}

func (n *namer) take(name string) (count int) {
	key := cases.Fold().String(name)
	n.taken[key]++
	return n.taken[key]
}
