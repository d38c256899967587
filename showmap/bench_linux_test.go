package showmap

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// measure does what an ingest does, from start to close.
func measure(b *testing.B, set dataSet) {
	p, err := Start(b.Context(), Options{Command: set.command})
	check(b, err)
	_, err = p.Calibrate(b.Context(), set.sample(32))
	check(b, err)
	for batch := range slices.Chunk(set.inputs, 4096) {
		_, err := p.Trace(b.Context(), batch, nil)
		check(b, err)
	}
	check(b, p.Close())
}

// bareLoop runs each input once on as many forkservers, with no timeout, and
// never looks at the map.
func bareLoop(b *testing.B, set dataSet) {
	p, err := Start(b.Context(), Options{Command: set.command})
	check(b, err)
	var next atomic.Int64
	var group errgroup.Group
	for _, w := range p.engine.workers {
		group.Go(func() (err error) {
			f := w.(*forkserver)
			if f.process == nil {
				_, err = f.launch(b.Context())
			}
			for err == nil {
				i := int(next.Add(1)) - 1
				if i >= len(set.inputs) {
					break
				}
				clear(f.counters())
				if err = f.deliver(set.inputs[i]); err == nil {
					err = binary.Write(f.control, binary.NativeEndian, uint32(0))
				}
				var word [4]byte
				for range 2 {
					if err == nil {
						_, err = unix.Read(f.statusFD, word[:])
					}
				}
			}
			return err
		})
	}
	check(b, group.Wait())
	check(b, p.Close())
}

// compare times measure and a peer in turn, and reports their ratio.
func compare(b *testing.B, set dataSet, unit string, peer func()) {
	var ours, theirs time.Duration
	for b.Loop() {
		start := time.Now()
		measure(b, set)
		ours += time.Since(start)
		b.StopTimer()
		start = time.Now()
		peer()
		theirs += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(float64(ours)/float64(theirs), unit)
}

func BenchmarkForkserver(b *testing.B) {
	for _, name := range []string{"tcpdump", "readelf", "cxxfilt", "xmlread"} {
		b.Run(name, func(b *testing.B) {
			set := loadDataSet(b, name, "run*")
			compare(b, set, "x-bare-loop", func() { bareLoop(b, set) })
		})
	}
}

func BenchmarkLibFuzzer(b *testing.B) {
	set := loadDataSet(b, "xmlread-libfuzzer", "run*")
	corpus := b.TempDir()
	for i, input := range set.inputs {
		check(b, os.WriteFile(filepath.Join(corpus, fmt.Sprint(i)), input, 0o644))
	}
	compare(b, set, "x-merge", func() { runTool(b, set.command[0], "-merge=1", b.TempDir(), corpus) })
}
