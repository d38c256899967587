package main

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/store"
)

// A shape gives the proportions of an imaginary program.
type shape struct {
	// edges is the size of its map, and trunk how many of them every input covers.
	edges, trunk int
	// branchEdges is the mean number of edges in a branch.
	branchEdges int
	// goals is how many branches an input reaches, besides those on the way, and
	// stride the mean number of them that are new when a find has new edges.
	goals, stride int
}

var (
	// ordinary resembles the real sets: about 250 edges an input.
	ordinary = shape{edges: 30_000, trunk: 130, branchEdges: 4, goals: 30, stride: 1}
	// broad has about 5,000.
	broad = shape{edges: 300_000, trunk: 2450, branchEdges: 6, goals: 300, stride: 25}
)

const (
	initialEntries = 20
	inputSize      = 256
	// These are fitted to the real sets; see TestModelResemblesRealSets.
	newEdgeShare = 0.45 // of finds; the others only change hit counts
	mutatedShare = 0.3  // of a parent's goals
	hardness     = 4    // the time to find a branch grows with this power of its rank
)

// A model is a program and a fuzzer in outline. The program is a tree of
// branches, ranked from easy to hard. A campaign finds each after a random time
// that grows with its rank, so campaigns share the easy ones and differ in a
// long tail. A find is an earlier entry with some of its goals replaced.
type model struct {
	shape
	branches []branch // by rank; the first is the trunk
}

// A branch is consecutive edges that are covered together, and only after those
// of its parent.
type branch struct {
	parent      int
	first, size uint32
}

// A generated input is a queue entry with all that is known of it.
type generated struct {
	data  []byte
	entry store.Entry
	trace store.Trace
	goals []int
}

func newModel(s shape) *model {
	random := rand.New(rand.NewPCG(1, 0))
	m := &model{shape: s, branches: []branch{{size: uint32(s.trunk)}}}
	for left := s.edges - s.trunk; left > 0; {
		size := min(1+random.IntN(2*s.branchEdges-1), left)
		m.branches = append(m.branches, branch{parent: random.IntN(len(m.branches)), size: uint32(size)})
		left -= size
	}
	// A branch's place in the map says nothing of its rank.
	next := uint32(1)
	for _, i := range random.Perm(len(m.branches)) {
		m.branches[i].first = next
		next += m.branches[i].size
	}
	return m
}

// campaign returns a queue that depends only on the arguments. All campaigns
// have the same initial entries.
func (m *model) campaign(number, finds int) []generated {
	queue := make([]generated, 0, initialEntries+finds)
	hits := make([]int, len(m.branches))
	add := func(g generated, kind store.Kind, description string, random *rand.Rand) {
		id := len(queue)
		g.trace = m.trace(g.goals, hits)
		g.trace.Input, g.trace.Size = index.Sum(g.data), inputSize
		g.trace.Time = time.Duration(float64(len(g.trace.Edges))*(2+random.ExpFloat64())) * time.Microsecond
		g.entry.Input, g.entry.Size, g.entry.Kind, g.entry.QueueID = g.trace.Input, inputSize, kind, uint32(id)
		g.entry.Instance, g.entry.Name = "default", fmt.Sprintf("id:%06d,%s", id, description)
		queue = append(queue, g)
	}

	random := rand.New(rand.NewPCG(2, 0))
	easy := 5 * m.goals
	for i := range initialEntries {
		g := generated{data: make([]byte, inputSize), goals: make([]int, m.goals)}
		for range inputSize / 16 {
			scribble(g.data, random)
		}
		for j := range g.goals {
			g.goals[j] = early(easy, random)
		}
		add(g, store.Initial, fmt.Sprintf("time:0,execs:0,orig:seed%d", i), random)
	}

	random = rand.New(rand.NewPCG(3, uint64(number)))
	order, found := m.discoveries(random), easy
	var elapsed time.Duration
	for range finds {
		parent := random.IntN(len(queue))
		g := generated{data: slices.Clone(queue[parent].data), goals: slices.Clone(queue[parent].goals)}
		scribble(g.data, random)
		for j := range g.goals {
			if random.Float64() < mutatedShare {
				g.goals[j] = order[early(found, random)]
			}
		}
		flag := ""
		if random.Float64() < newEdgeShare {
			for range min(1+random.IntN(2*m.stride-1), len(order)-found) {
				g.goals[random.IntN(m.goals)], flag = order[found], ",+cov"
				found++
			}
		}
		elapsed += time.Duration(1+random.IntN(400)) * time.Millisecond
		g.entry.Time, g.entry.Mark = elapsed, random.Uint64()|1
		ms := elapsed.Milliseconds()
		add(g, store.Find, fmt.Sprintf("src:%06d,time:%d,execs:%d,op:havoc,rep:4%s", parent, ms, 3*ms, flag), random)
	}
	return queue
}

// discoveries returns the branches in the order in which a campaign finds them.
func (m *model) discoveries(random *rand.Rand) []int {
	order, when := make([]int, len(m.branches)), make([]float64, len(m.branches))
	for i, b := range m.branches {
		order[i], when[i] = i, when[b.parent]+random.ExpFloat64()*math.Pow(float64(i), hardness)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(when[a], when[b]), a-b) })
	return order
}

// trace returns the edges on the way to the goals. It needs a zero for each
// branch in hits, and leaves them so.
func (m *model) trace(goals, hits []int) store.Trace {
	reached, size := []int{0}, m.branches[0].size
	hits[0] = 1
	for _, i := range goals {
		for ; i != 0; i = m.branches[i].parent {
			if hits[i]++; hits[i] == 1 {
				reached, size = append(reached, i), size+m.branches[i].size
			}
		}
	}
	slices.SortFunc(reached, func(a, b int) int { return cmp.Compare(m.branches[a].first, m.branches[b].first) })
	t := store.Trace{Edges: make([]uint32, 0, size), Classes: make([]uint8, 0, size)}
	for _, i := range reached {
		class := uint8(min(bits.Len(uint(hits[i])), 8))
		for edge := range m.branches[i].size {
			t.Edges, t.Classes = append(t.Edges, m.branches[i].first+edge), append(t.Classes, class)
		}
		hits[i] = 0
	}
	return t
}

// early draws a number below n, and far more often a low one.
func early(n int, random *rand.Rand) int {
	return int(float64(n) * math.Pow(random.Float64(), 8))
}

// scribble changes enough of data to make it a new input.
func scribble(data []byte, random *rand.Rand) {
	binary.LittleEndian.PutUint64(data[random.IntN(len(data)-7):], random.Uint64())
}
