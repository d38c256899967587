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
	// A copy is over in a moment, or if large goes quickly through the names.
	const large = 20
	span := time.Duration(last.mtime - first.mtime)
	if span <= time.Second || len(finds) > large && span < time.Duration(len(finds))*time.Second/2 && slices.IsSortedFunc(finds, byTime) {
		return time.Time{}
	}
	rank(finds, (*dated).second)
	for i := range finds {
		finds[i].Time = time.Duration(finds[i].second()-first.second()) * time.Second
	}
	return time.Unix(first.second(), 0).UTC()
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
	if len(d.hidden) == 0 {
		return 0
	}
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
