package minimize_test

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/mcmdb/mcmdb/index"
	"github.com/mcmdb/mcmdb/minimize"
)

func benchmarkAlgorithms(b *testing.B, x *index.Index) {
	for _, c := range []struct {
		name    string
		options minimize.Options
	}{
		{"mcm-max", minimize.Options{N: 100}},
		{"mcm-max-all", minimize.Options{}},
		{"mcm-max-4kB", minimize.Options{N: 100, MaxSize: 4000}},
		{"mcm-cmin", minimize.Options{Algorithm: minimize.MCMCmin, N: 100}},
		{"mcm-opt", minimize.Options{Algorithm: minimize.MCMOpt, N: 100}},
		{"optimin", minimize.Options{Algorithm: minimize.OptiMin}},
		{"optimin-size", minimize.Options{Algorithm: minimize.OptiMin, Weight: minimize.BySize}},
		{"optimin-time", minimize.Options{Algorithm: minimize.OptiMin, Weight: minimize.ByTime}},
		{"optimin-classes", minimize.Options{Algorithm: minimize.OptiMin, Classes: true}},
		{"afl-cmin", minimize.Options{Algorithm: minimize.AFLCmin, N: 100}},
		{"afl-cmin-e", minimize.Options{Algorithm: minimize.AFLCminE, N: 100}},
		{"random", minimize.Options{Algorithm: minimize.Random, N: 100}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var r *minimize.Result
			peak := watchHeap()
			for b.Loop() {
				r = mustSelect(b, x, c.options)
			}
			b.ReportMetric(float64(peak())/1e6, "peak-MB")
			b.ReportMetric(float64(len(r.Seeds)), "seeds")
			if r.Proof != nil {
				b.ReportMetric(100*math.Abs(r.Proof.Bound-r.Proof.Objective)/r.Proof.Objective, "gap-%")
			}
		})
	}
}

// watchHeap samples the heap until its result is called for the largest sample.
func watchHeap() (peak func() uint64) {
	runtime.GC()
	result := make(chan uint64)
	go func() {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		var largest uint64
		for tick := time.Tick(10 * time.Millisecond); ; {
			metrics.Read(sample)
			largest = max(largest, sample[0].Value.Uint64())
			select {
			case result <- largest:
				return
			case <-tick:
			}
		}
	}()
	return func() uint64 { return <-result }
}

func BenchmarkGenerated(b *testing.B) {
	for _, c := range []struct {
		name  string
		shape shape
	}{
		{"89k", shape{inputs: 89_132, campaigns: 90, edges: 30_000, perInput: 400}},
		{"million", shape{inputs: 1_000_000, campaigns: 1000, edges: 65_000, perInput: 400}},
		{"wide", shape{inputs: 100_000, campaigns: 100, edges: 300_000, perInput: 5000}},
	} {
		b.Run(c.name, func(b *testing.B) {
			x := generate(b, c.shape)
			b.Run("scan", func(b *testing.B) {
				var edges int
				for b.Loop() {
					edges = 0
					must(b, x.Source.Scan(b.Context(), index.WithEdges, func(c index.Candidate) error {
						edges += len(c.Edges)
						return nil
					}))
				}
				b.ReportMetric(float64(edges)/float64(x.Candidates), "edges/input")
				b.ReportMetric(float64(len(x.Edges)), "edges")
			})
			benchmarkAlgorithms(b, x)
		})
	}
}

type shape struct{ inputs, campaigns, edges, perInput int }

// generated is a history that is computed as it is read, and so takes little
// memory. The program is a tree of blocks of edges, in which few branches are
// likely. A trace is a bundle of paths from the root: most are shared with a
// family of neighbouring inputs, and two are the input's own.
type generated struct {
	shape
	parent   []int32   // of each block; it comes before the block
	families [][]int32 // the blocks of each, ascending
	blocks   []int32   // scratch
}

const (
	blockEdges = 4
	familySize = 32
)

func generate(tb testing.TB, s shape) *index.Index {
	g := &generated{shape: s, parent: make([]int32, s.edges/blockEdges)}
	random := rand.New(rand.NewPCG(1, 1))
	for block := range g.parent {
		g.parent[block] = int32(float64(block) * math.Pow(random.Float64(), 2))
	}
	for range s.inputs/familySize + 1 {
		blocks := []int32{0}
		for len(blocks) < s.perInput/blockEdges {
			blocks = g.addPath(blocks, random)
		}
		g.families = append(g.families, blocks)
	}

	var b index.Builder
	var tally index.Tally
	perCampaign := (s.inputs + s.campaigns - 1) / s.campaigns
	must(tb, g.Scan(tb.Context(), index.WithEdges, func(c index.Candidate) error {
		b.AddCandidate(c)
		id := int(c.Ref) % perCampaign
		tally.Add(uint32(id), false, c.Edges)
		if id == perCampaign-1 || int(c.Ref) == s.inputs-1 {
			b.AddCampaign(tally.Coverage())
			tally = index.Tally{}
		}
		return nil
	}))
	return b.Index(g)
}

// addPath adds a path to an ascending list of blocks. The chance that it ends
// at a block falls as a power of the block's number, which gives a long tail.
func (g *generated) addPath(blocks []int32, random *rand.Rand) []int32 {
	block := len(g.parent)
	for block >= len(g.parent) {
		block = int(float64(g.perInput) / 16 * (math.Pow(random.Float64(), -0.7) - 1))
	}
	for b := int32(block); ; b = g.parent[b] {
		at, found := slices.BinarySearch(blocks, b)
		if found {
			return blocks
		}
		blocks = slices.Insert(blocks, at, b)
	}
}

func (g *generated) read(ref index.Ref, detail index.Detail, c *index.Candidate) {
	random := rand.New(rand.NewPCG(uint64(ref), 2))
	c.Input = index.Input{
		ID:   index.Sum(binary.BigEndian.AppendUint32(nil, uint32(ref))),
		Size: int64(8 + 200*random.ExpFloat64()),
		Time: time.Duration(100+200*random.ExpFloat64()) * time.Microsecond,
		Ref:  ref,
	}
	c.Edges, c.Classes = c.Edges[:0], c.Classes[:0]
	if detail == index.InputsOnly {
		return
	}
	g.blocks = append(g.blocks[:0], g.families[ref/familySize]...)
	g.blocks = g.addPath(g.addPath(g.blocks, random), random)
	for _, block := range g.blocks {
		first := uint32(block) * blockEdges
		c.Edges = append(c.Edges, first, first+1, first+2, first+3)
		if detail == index.WithClasses {
			loops := uint8(1)
			if block%8 == 0 {
				loops = uint8(min(8, 1+random.ExpFloat64()))
			}
			c.Classes = append(c.Classes, 1, loops, loops, 1)
		}
	}
}

func (g *generated) Scan(ctx context.Context, detail index.Detail, visit func(index.Candidate) error) error {
	var c index.Candidate
	for ref := range index.Ref(g.inputs) {
		g.read(ref, detail, &c)
		if err := visit(c); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (g *generated) Candidate(ref index.Ref) (index.Candidate, error) {
	var c index.Candidate
	g.read(ref, index.WithEdges, &c)
	return c, nil
}
