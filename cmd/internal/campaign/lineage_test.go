package campaign

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A model names files as afl-fuzz does.
type model struct {
	*rand.Rand
	queue []string
	execs int
	finds []string // by their first names
}

// load takes in files, as on a start or a resume.
func (m *model) load(names []string, reversed bool) {
	names = slices.Sorted(slices.Values(names))
	if reversed {
		slices.Reverse(names)
	}
	m.queue = nil
	for id, name := range names {
		if prefix := fmt.Sprintf("id:%06d,", id); !strings.HasPrefix(name, prefix) {
			if _, orig, ok := strings.Cut(name, ",orig:"); ok {
				name = orig
			}
			name = prefix + "time:0,execs:0,orig:" + name
		}
		m.queue = append(m.queue, name)
	}
}

func (m *model) fuzz(finds int) {
	for range finds {
		m.execs += 100 + m.IntN(100)
		name := fmt.Sprintf("id:%06d,src:000000,time:%d,execs:%d,op:havoc,rep:%d", len(m.queue), m.execs/10, m.execs, m.Uint32())
		m.queue, m.finds = append(m.queue, name), append(m.finds, name)
	}
}

// splits reports whether splitQueue gives exactly the model's finds.
func (m *model) splits(h history, unfound int) bool {
	var queue []*queued
	for _, name := range m.queue {
		n, _ := parseAFLName(name)
		queue = append(queue, &queued{aflName: n})
	}
	initial, own := splitQueue(queue, h, uint32(unfound))
	return len(initial)+len(own) == len(queue) &&
		slices.EqualFunc(own, m.finds, func(q *queued, name string) bool { return q.first == name })
}

func (m *model) wantSplit(t *testing.T, what string, h history, unfound int) {
	t.Helper()
	if !m.splits(h, unfound) {
		t.Fatalf("%s: want the last %d finds of\n%s", what, len(m.finds), strings.Join(m.queue, "\n"))
	}
}

// Each campaign is seeded with the queue of the one before, or a sample of it.
// A sample can hold a name whose id and clock fit just before the first find.
// With queues this short, that may happen once in a hundred campaigns.
func TestSplitQueueAgainstModel(t *testing.T) {
	var fromSamples, misread int
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		descending := r.IntN(2) == 0
		seeds := []string{"a", "b", "c"}[:1+r.IntN(3)]
		sampled := false
		for generation := range 3 {
			m := &model{Rand: r}
			m.load(seeds, descending)
			m.fuzz(10 + r.IntN(20))
			m.wantSplit(t, fmt.Sprint("seed ", seed), neverResumed, len(seeds))
			right := m.splits(maybeResumed, len(seeds)) && m.splits(maybeResumed, 0)
			for range r.IntN(4) {
				m.load(m.queue, true)
				m.fuzz(r.IntN(10))
				right = right && m.splits(resumed, len(seeds)) && m.splits(maybeResumed, 0)
			}
			switch {
			case !sampled && !right:
				t.Fatalf("seed %d, generation %d is misread", seed, generation)
			case !right:
				misread++
			case sampled:
				fromSamples++
			}
			if seeds = m.queue; r.IntN(2) == 0 {
				first, last := m.finds[0], m.finds[len(m.finds)-1]
				sampled, seeds = true, slices.DeleteFunc(seeds, func(name string) bool {
					return !strings.HasSuffix(name, last) && (strings.HasSuffix(name, first) || r.IntN(2) == 0)
				})
			}
		}
	}
	if t.Logf("%d misread, %d right", misread, fromSamples); misread*100 > fromSamples {
		t.Fail()
	}
}

// A killed afl-fuzz resumes from the counters and clock it last wrote down.
func TestSplitQueueAfterKill(t *testing.T) {
	for _, counted := range []int{0, 15} {
		m := &model{Rand: rand.New(rand.NewPCG(1, 0))}
		m.load([]string{"a", "b"}, false)
		m.fuzz(counted)
		written := m.execs
		m.fuzz(5)
		m.load(m.queue, true)
		m.execs = written
		m.fuzz(5)
		m.wantSplit(t, fmt.Sprint(counted, " finds counted"), resumed, 2+5)
	}
}

func TestSplitQueueOfRunningInstance(t *testing.T) {
	m := &model{Rand: rand.New(rand.NewPCG(1, 0))}
	m.load([]string{"a", "b"}, false)
	m.fuzz(5)
	m.wantSplit(t, "counters written during a calibration", neverResumed, 3)
}
