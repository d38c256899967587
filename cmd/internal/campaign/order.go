package campaign

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// A dated entry has only hints of when it was found.
type dated struct {
	Entry
	mtime int64  // Unix nanoseconds
	execs uint64 // from LibAFL's metadata; 0 if unknown
}

// second is as much of a modification time as tar and zip keep.
func (d *dated) second() int64 { return d.mtime / int64(time.Second) }

// orderByTime sorts finds, which come in name order, by modification time,
// and numbers them. It returns the earliest time. If the times are those of a
// copy it changes nothing and returns zero.
func orderByTime(finds []dated) time.Time {
	if len(finds) == 0 {
		return time.Time{}
	}
	byTime := func(a, b dated) int { return cmp.Compare(a.mtime, b.mtime) }
	first, last := slices.MinFunc(finds, byTime), slices.MaxFunc(finds, byTime)
	if last.mtime-first.mtime <= int64(time.Second) {
		return time.Time{}
	}
	// No fuzzer finds this many inputs in the order of their hashes.
	const coincidence = 8
	if style, _ := styleOf(first.Name[strings.LastIndexByte(first.Name, '/')+1:]); style != plain &&
		len(finds) > coincidence && slices.IsSortedFunc(finds, byTime) && !isCounter(finds) {
		return time.Time{}
	}
	rank(finds, (*dated).second)
	for i := range finds {
		finds[i].Time = time.Duration(finds[i].second()-first.second()) * time.Second
	}
	return time.Unix(first.second(), 0).UTC()
}

// isCounter reports whether names that look like hashes merely count up.
func isCounter(finds []dated) bool {
	return strings.HasPrefix(finds[len(finds)-1].Name, "0000")
}

// rank sorts finds by key. Each one's id is the number that come strictly before.
func rank(finds []dated, key func(*dated) int64) {
	slices.SortFunc(finds, func(a, b dated) int {
		return cmp.Or(cmp.Compare(key(&a), key(&b)), strings.Compare(a.File, b.File))
	})
	for i := range finds {
		finds[i].QueueID = uint32(i)
		if i > 0 && key(&finds[i]) == key(&finds[i-1]) {
			finds[i].QueueID = finds[i-1].QueueID
		}
	}
}

// libAFLExecs returns the executions that LibAFL's metadata records for the
// input of that name, plus one; or 0. Metadata is optional and need not be
// JSON, so what cannot be read is no error.
func libAFLExecs(d *folder, name string) uint64 {
	for _, suffix := range []string{".metadata", "_1.metadata"} {
		f, ok := findFile(d.hidden, "."+name+suffix)
		if !ok {
			continue
		}
		var metadata struct{ Executions *uint64 }
		if text, err := d.text(f, maxRecord); err == nil && json.Unmarshal(text, &metadata) == nil && metadata.Executions != nil {
			return *metadata.Executions + 1
		}
	}
	return 0
}
