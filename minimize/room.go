package minimize

import (
	"cmp"
	"math"
	"time"

	"github.com/mcmdb/mcmdb/index"
)

// A room is what a corpus may still take.
type room struct {
	seeds int64
	size  int64
	time  time.Duration
}

// vast stands for no limit. It is far enough from overflow to add to.
const vast = math.MaxInt64 / 2

var unlimited = room{vast, vast, vast}

func newRoom(o Options) room {
	return room{min(cmp.Or(int64(o.N), vast), vast), min(cmp.Or(o.MaxSize, vast), vast), min(cmp.Or(o.MaxTime, vast), vast)}
}

func (r room) fits(in index.Input) bool {
	return r.seeds > 0 && in.Size <= r.size && in.Time <= r.time
}

func (r room) less(in index.Input) room {
	return room{r.seeds - 1, r.size - in.Size, r.time - in.Time}
}

func (r room) plus(in index.Input) room {
	return room{r.seeds + 1, r.size + in.Size, r.time + in.Time}
}

// holds reports whether some rows of m fit all at once.
func (r room) holds(m *matrix, rows []int32) bool {
	for _, i := range rows {
		if !r.fits(m.rows[i].Input) {
			return false
		}
		r = r.less(m.rows[i].Input)
	}
	return true
}

// A tariff turns an input's place, bytes and nanoseconds into one cost.
type tariff struct{ seed, size, time float64 }

var perSeed = tariff{seed: 1}

func (t tariff) cost(in *index.Input) float64 {
	// Here and elsewhere, converting a product forbids a fused multiply-add,
	// whose rounding would let processors disagree on a selection.
	return t.seed + float64(t.size*float64(in.Size)) + float64(t.time*float64(in.Time))
}

// budget returns the most that inputs which fit in r together can cost.
func (t tariff) budget(r room) float64 {
	return float64(t.seed*float64(r.seeds)) + float64(t.size*float64(r.size)) + float64(t.time*float64(r.time))
}

// tariffs returns one tariff for each combination of the limits that are set,
// since it is not known beforehand which of them will bind.
func (s *selection) tariffs() []tariff {
	tariffs := []tariff{{}}
	combine := func(limit tariff) {
		for _, t := range tariffs {
			tariffs = append(tariffs, tariff{t.seed + limit.seed, t.size + limit.size, t.time + limit.time})
		}
	}
	// Each limit has the same share of the budget: the number of free places.
	share := 1.0
	if s.N > 0 {
		share = float64(max(s.room.seeds, 1))
		combine(perSeed)
	}
	if s.MaxSize > 0 {
		combine(tariff{size: share / float64(max(s.room.size, 1))})
	}
	if s.MaxTime > 0 {
		combine(tariff{time: share / float64(max(s.room.time, 1))})
	}
	return tariffs[1:]
}
