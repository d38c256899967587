package store

import (
	"fmt"
	"time"

	"github.com/mcmdb/mcmdb/index"
)

// A Build is one exact way to run a target. Edge ids mean something only
// within one build. Target and ID identify it; the other fields describe it.
type Build struct {
	Target string
	// ID is a hash of all that decides the build's edge ids.
	ID index.ID
	// Label is the user's name for a build known only from recorded traces. It
	// is empty for one that was measured.
	Label string
	// Command is the program's base name and its arguments, for display.
	Command []string
	// FirstSeen is when an archive first learned of the build. Writers may leave
	// it zero.
	FirstSeen time.Time
	// Unstable reports that an input's edges have been seen to vary between runs.
	Unstable bool

	// reference is the time of the reference input in the first measuring run.
	// All execution times are scaled to that run's speed.
	reference time.Duration
}

// RecordedBuild returns the build that a user calls label.
func RecordedBuild(target, label string) Build {
	return Build{Target: target, ID: index.Sum([]byte("label\x00" + label)), Label: label}
}

// A build is the catalog's entry for a Build.
type build struct {
	Build
	number  uint32
	blocks  uint32 // of traces
	indexed bool   // whether it has an index record
}

// scale corrects a trace's execution time for the speed of its measuring run.
func (b *Build) scale(t *Trace) time.Duration {
	if t.Time == 0 || t.Reference == 0 || b.reference == 0 {
		return t.Time
	}
	const longest = 1 << 60
	scaled := float64(t.Time) * float64(b.reference) / float64(t.Reference)
	return time.Duration(min(max(scaled, 1), longest))
}

// listBuild returns the catalog's entry for b, and adds one if there is none.
func (tx *Tx) listBuild(b Build) (*build, error) {
	if b.Target == "" || len(b.Command) > maxStrings {
		return nil, fmt.Errorf("a build needs a target, and at most %d arguments", maxStrings)
	}
	if found, err := tx.catalog.build(b); err == nil {
		if b.Unstable && !found.Unstable {
			found.Unstable = true
			err = tx.putBuild(found)
		}
		return found, err
	}
	t := tx.catalog.listTarget(b.Target)
	if b.FirstSeen.IsZero() {
		b.FirstSeen = time.Now().UTC()
		// It is the newest, whatever the clocks of other machines said.
		if n := len(t.builds); n > 0 && !b.FirstSeen.After(t.builds[n-1].FirstSeen) {
			b.FirstSeen = t.builds[n-1].FirstSeen.Add(time.Nanosecond)
		}
	}
	added := &build{Build: b, number: tx.catalog.newOwner()}
	t.builds = append(t.builds, added)
	return added, tx.putBuild(added)
}

// putBuild writes the copy of a build's catalog entry that outlives the catalog.
func (tx *Tx) putBuild(b *build) error {
	tx.catalog.target(b.Target).sort()
	var e encoder
	b.encode(&e)
	return tx.put(key{kind: kindBuild, owner: b.number}, e)
}

func (b *build) encode(e *encoder) {
	e.uint32(b.number)
	e.string(b.Target)
	e.raw(b.ID[:])
	e.string(b.Label)
	e.strings(b.Command)
	e.time(b.FirstSeen)
	e.bool(b.Unstable)
	e.duration(b.reference)
	e.uint32(b.blocks)
	e.bool(b.indexed)
}

func decodeBuild(d *decoder) *build {
	b := &build{number: d.uint32()}
	b.Build = Build{
		Target: d.string(), ID: d.id(), Label: d.string(), Command: d.strings(),
		FirstSeen: d.time(), Unstable: d.bool(), reference: d.duration(),
	}
	b.blocks, b.indexed = uint32(d.upTo(maxBlocks)), d.bool()
	return b
}
