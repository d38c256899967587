package campaign

import (
	"path"
	"slices"
	"strings"
)

// An instance is one afl-fuzz process's folder, or a queue on its own.
type instance struct {
	dir       *folder
	bare      bool // dir holds the entries themselves
	uninvited bool // read only because it lies beside one that the user named

	// Set by read.
	records
	entries   []Entry
	skipped   []Skipped
	peers     []string // the instances it has imported from
	mainNode  bool     // AFL++ has marked it as the -M instance
	described bool
	timed     bool // names carry times, as only AFL++'s do
}

// aflRecords are the files that tell an instance from a folder that merely
// has a subfolder called queue.
var aflRecords = []string{"fuzzer_stats", "fuzzer_setup", "plot_data", "fuzz_bitmap"}

// isInstance reports whether the listed folder is an AFL instance's.
func isInstance(d *folder) bool {
	queue := d.sub("queue")
	if queue == nil {
		queue = d.sub("_resume")
	}
	if queue == nil || d.has(manifestName) {
		return false
	}
	return slices.ContainsFunc(aflRecords, d.has) || queue.list() == nil && isQueue(queue)
}

// isQueue reports whether the listed folder holds one AFL queue, or its
// crashes or hangs. A mixture of several queues repeats ids, and is not one.
func isQueue(d *folder) bool {
	if len(d.folders) > 0 && d.name != "queue" {
		return false
	}
	slots := map[uint32]bool{}
	strays := 0
	for _, f := range d.files {
		slot, _, ok := cutID(NormalName(f.name))
		switch {
		case f.name == aflReadme, ok && isCompanion(d, f.name):
		case !ok:
			strays++
		case slots[slot]:
			return false
		default:
			slots[slot] = true
		}
	}
	return len(slots) > strays*4
}

// aflReadme is the note that afl-fuzz leaves among its crashes.
const aflReadme = "README.txt"

// isCompanion reports whether name is a note or core dump beside a crash.
func isCompanion(d *folder, name string) bool {
	ext := path.Ext(name)
	return ext != "" && d.has(strings.TrimSuffix(name, ext))
}

// failureKind says what an AFL folder of that name holds, such as "crashes"
// or the "hangs.2020-02-19-13:01:45" that a resume has set aside.
func failureKind(name string) (Kind, bool) {
	switch strings.TrimRight(NormalName(name), "0123456789.:_- ") {
	case "crashes":
		return Crash, true
	case "hangs":
		return Hang, true
	}
	return Find, false
}

// queueOf returns the folder that holds a listed instance's whole queue. A
// resume moves the queue to _resume, links it back file by file, and then
// empties _resume; it can be caught at any point.
func queueOf(d *folder) (*folder, error) {
	var fullest *folder
	for _, name := range []string{"_resume", "queue"} {
		sub := d.sub(name)
		if sub == nil {
			continue
		}
		if err := sub.list(); err != nil {
			return nil, err
		}
		if fullest == nil || len(sub.files) > len(fullest.files) {
			fullest = sub
		}
	}
	return fullest, nil
}

func (in *instance) skip(path, reason string) {
	in.skipped = append(in.skipped, Skipped{path, reason})
}

// read lists the instance's entries. It touches only its own folder.
func (in *instance) read() error {
	d := in.dir
	if in.bare {
		return in.readBare()
	}
	var err error
	if in.records, err = readRecords(d); err != nil {
		return err
	}
	queue, err := queueOf(d)
	if err != nil {
		return err
	}
	in.mainNode = d.has("is_main_node")
	in.skipped = append(in.skipped, d.skipped...)
	for _, f := range d.files {
		in.skip(d.join(f.name), bookkeeping)
	}
	failures := map[Kind][]*folder{}
	leftovers := d.sub("_resume") != nil
	for _, sub := range d.folders {
		switch kind, ok := failureKind(sub.name); {
		case ok:
			failures[kind] = append(failures[kind], sub)
			leftovers = leftovers || strings.ContainsAny(sub.name, "._")
		case sub == queue:
		case sub.name == "queue" || sub.name == "_resume":
			in.skip(sub.path, "a partial copy of the queue, left by a resume")
		default:
			in.skip(sub.path, "not part of AFL's layout")
		}
	}
	in.readQueue(queue, in.history(leftovers))
	for _, kind := range []Kind{Crash, Hang} {
		sessions := failures[kind]
		if len(sessions) > 1 && !strings.ContainsAny(sessions[0].name, "._") {
			sessions = append(sessions[1:], sessions[0]) // the undated one is the latest
		}
		if err := in.readFailures(sessions, kind); err != nil {
			return err
		}
	}
	return nil
}

// readBare reads a queue, or a folder of crashes or hangs, that stands alone.
func (in *instance) readBare() error {
	kind, _ := failureKind(in.dir.name)
	for _, f := range in.dir.files {
		if n, ok := parseAFLName(NormalName(f.name)); ok {
			if n.signal && !n.renamed {
				kind = Crash
			}
			break
		}
	}
	if kind != Find {
		return in.readFailures([]*folder{in.dir}, kind)
	}
	in.readQueue(in.dir, maybeResumed)
	return nil
}

// readQueue adds the entries of a listed queue.
func (in *instance) readQueue(d *folder, h history) {
	defer d.release()
	in.skipUnread(d)
	all := make([]queued, 0, len(d.files))
	queue := make([]*queued, 0, len(d.files))
	var unnumbered []dated
	for _, f := range d.files {
		e := d.entry(f, "")
		if n, ok := parseAFLName(e.Name); ok {
			all = append(all, queued{n, e})
			queue = append(queue, &all[len(all)-1])
			in.described = in.described || n.described || n.seed
			in.timed = in.timed || strings.Contains(e.Name, ",time:")
		} else {
			unnumbered = append(unnumbered, dated{Entry: e, mtime: f.mtime})
		}
	}
	slices.SortStableFunc(queue, bySlot)
	initial, own := splitQueue(queue, h, in.unfound)

	// Seeds keep their ids unless a resume has moved them among the finds.
	moved := len(initial) > 0 && len(own) > 0 && initial[0].slot > own[0].slot ||
		slices.ContainsFunc(own, func(q *queued) bool { return q.renamed })
	in.entries = make([]Entry, 0, len(d.files))
	for i, q := range initial {
		q.entry.Kind, q.entry.QueueID = Initial, q.slot
		if moved {
			q.entry.QueueID = uint32(i)
		}
		in.entries = append(in.entries, q.entry)
	}
	for _, q := range own {
		q.entry.QueueID = q.id
		q.describe(&q.entry)
		in.entries = append(in.entries, q.entry)
		if q.peer != "" {
			in.peers = append(in.peers, q.peer)
		}
	}
	// An instance may have read a peer's queue and found nothing to import.
	if synced := in.dir.child(".synced"); synced.archive == nil && synced.list() == nil {
		for _, f := range synced.files {
			in.peers = append(in.peers, f.name)
		}
	}
	slices.Sort(in.peers)
	in.peers = slices.Compact(in.peers)

	// With AFL_SHA1_FILENAMES no name has an id. Otherwise someone has added
	// these, and they come last.
	orderByTime(unnumbered)
	for _, u := range unnumbered {
		if len(queue) > 0 {
			u.QueueID, u.Time = queue[len(queue)-1].slot+1, 0
		}
		in.entries = append(in.entries, u.Entry)
	}
}

// readFailures adds the crashes or hangs of several sessions, oldest first.
// Each session counts from 0, so they are numbered on.
func (in *instance) readFailures(sessions []*folder, kind Kind) error {
	var next uint32
	for _, d := range sessions {
		if err := d.list(); err != nil {
			return err
		}
		in.skipUnread(d)
		base := next
		for _, f := range d.files {
			e := d.entry(f, "")
			e.Kind = kind
			n, numbered := parseAFLName(e.Name)
			if isCompanion(d, f.name) || !numbered && !isHex(f.name, 40) {
				in.skip(e.File, "a note about the "+kind.String()+" files, not one of them")
				continue
			}
			if numbered {
				e.QueueID = base + n.slot
				next = max(next, e.QueueID+1)
				n.describe(&e)
			}
			in.entries = append(in.entries, e)
		}
		d.release()
	}
	return nil
}

// skipUnread lists all that a folder of entries holds besides files.
func (in *instance) skipUnread(d *folder) {
	in.skipped = append(in.skipped, d.skipped...)
	for _, sub := range d.folders {
		in.skip(sub.path, "not part of AFL's layout")
	}
}
