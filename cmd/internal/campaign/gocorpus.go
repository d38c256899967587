package campaign

import (
	"bytes"
	"strconv"
	"strings"
)

const (
	goCorpusHeader = "go test fuzz v1"
	utf8BOM        = "\ufeff"
)

func isGoCorpus(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimPrefix(data, []byte(utf8BOM)), []byte(goCorpusHeader))
}

// decodeGoCorpus returns the argument in a Go corpus file, if it has only one
// and that is a []byte or a string. Any other file is returned as it is, since
// no bytes but its own stand for it.
func decodeGoCorpus(data []byte) []byte {
	header, arg, ok := strings.Cut(lineEnds.Replace(strings.TrimPrefix(string(data), utf8BOM)), "\n")
	if !ok || strings.TrimSpace(header) != goCorpusHeader {
		return data
	}
	conversion, arg, _ := strings.Cut(arg, "(")
	arg, closed := strings.CutSuffix(strings.TrimSpace(arg), ")")
	if conversion = strings.TrimSpace(conversion); !closed || conversion != "[]byte" && conversion != "string" {
		return data
	}
	arg = strings.TrimSpace(arg)
	value, err := strconv.Unquote(arg)
	if err != nil || arg[0] == '\'' || strings.Contains(arg, "\n") {
		return data
	}
	return []byte(value)
}

// holdsGoCorpus judges a listed folder by its first and last files, unless
// another fuzzer has named them.
func holdsGoCorpus(d *folder) bool {
	if len(d.files) == 0 {
		return false
	}
	for _, f := range []file{d.files[0], d.files[len(d.files)-1]} {
		style, _ := styleOf(f.name)
		if _, _, afl := cutID(NormalName(f.name)); afl || style == libFuzzer || style == honggfuzz {
			return false
		}
		c, err := openFile(d.join(f.name), f.member)
		if err != nil {
			continue // reported when the entry is read
		}
		head := c.head(len(utf8BOM + goCorpusHeader))
		c.close()
		if isGoCorpus(head) {
			return true
		}
	}
	return false
}
