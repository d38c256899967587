package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/minimize"
)

// constraints holds the flags that shape a selection. Select, compare and
// explain share them.
type constraints struct {
	archiveOptions
	options minimize.Options

	all, keepInitial        bool
	keep, beyond, campaigns []string
	last                    int
	// corpus is explain's stand-in for keep.
	corpus string
}

const defaultSeeds = 100

// algorithmsOf lists, for each flag that only some algorithms heed, which.
var algorithmsOf = []struct {
	flag       string
	algorithms []minimize.Algorithm
}{
	{"weight", []minimize.Algorithm{minimize.OptiMin}},
	{"rare-weight", []minimize.Algorithm{minimize.MCMOpt}},
	{"common-weight", []minimize.Algorithm{minimize.MCMOpt}},
}

// selectionFlags returns a command's own flags, the constraints, and the flags
// that name a history.
func (o *constraints) selectionFlags(own ...cli.Flag) []cli.Flag {
	m := &o.options
	*m = minimize.Options{Algorithm: minimize.MCMMax, N: defaultSeeds, EdgeWeights: &minimize.EdgeWeights{Rare: 100, Common: 1}, TimeLimit: 30 * time.Second}
	return o.historyFlags(slices.Concat(
		[]cli.Flag{
			intFlag("n", "at most `N` seeds, kept ones included", 1, &m.N),
			switchFlag("all", "as many seeds as it takes to cover every edge (mcm-opt may drop some)", &o.all),
		},
		own,
		[]cli.Flag{
			listFlag("keep", "include the files in `DIR` (repeatable)", &o.keep),
			switchFlag("keep-initial", "include the first campaign's initial entries", &o.keepInitial),
			listFlag("beyond", "select only what adds to the files in `DIR` (repeatable)", &o.beyond),
			sizeFlag("max-size", "at most `SIZE` for all seeds together", &m.MaxSize),
			durationFlag("max-time", "at most `TIME` to run each seed once", &m.MaxTime),
			sizeFlag("max-seed-size", "choose no seed larger than `SIZE`", &m.MaxSeedSize),
			listFlag("campaign", "use only the campaign or collection of this `NAME` or id (repeatable)", &o.campaigns),
			intFlag("last", "use only the last `N` campaigns, and the collections", 1, &o.last),
			choiceFlag("weight", "optimin: `WHAT` to minimise", &m.Weight, []string{"count", "size", "time"}, minimize.ByCount, minimize.BySize, minimize.ByTime),
			intFlag("rare-weight", "mcm-opt: losing a rare edge costs as much as `N` seeds", 0, &m.EdgeWeights.Rare),
			intFlag("common-weight", "mcm-opt: losing any other edge costs as much as `N` seeds", 0, &m.EdgeWeights.Common),
			choiceFlag("trim", "mcm-opt, optimin: `HOW` to cut an answer down to the limits", &m.TrimRandom, []string{"greedy", "random"}, false, true),
			parsedFlag("rand-seed", "the `NUMBER` that decides random draws", "0", &m.RandSeed, parseRandSeed),
			durationFlag("time-limit", "mcm-opt, optimin: stop searching after `TIME`", &m.TimeLimit),
		},
	)...)
}

func (o *constraints) algorithmFlag() cli.Flag {
	return wordFlag("algo", "choose by `ALGORITHM`", &o.options.Algorithm, minimize.Algorithms())
}

// check refuses flags that contradict each other, or that none of the
// algorithms would heed.
func (o *constraints) check(cc *cli.Context, algorithms ...minimize.Algorithm) error {
	m := &o.options
	switch {
	case o.all && cc.IsSet("n"):
		return usagef("give -n or --all, not both")
	case o.last > 0 && len(o.campaigns) > 0:
		return usagef("give --campaign or --last, not both")
	case o.all:
		m.N = 0
	}
	for _, limit := range []struct {
		flag string
		zero bool
	}{
		{"max-size", m.MaxSize == 0}, {"max-time", m.MaxTime == 0}, {"max-seed-size", m.MaxSeedSize == 0}, {"time-limit", m.TimeLimit == 0},
	} {
		if limit.zero && cc.IsSet(limit.flag) { // package minimize would take it for no limit
			return usagef("--%s must be more than zero", limit.flag)
		}
	}
	for _, only := range algorithmsOf {
		if cc.IsSet(only.flag) && !slices.ContainsFunc(algorithms, func(a minimize.Algorithm) bool { return slices.Contains(only.algorithms, a) }) {
			return usagef("--%s needs --algo %s; %s would ignore it", only.flag, alternatives(only.algorithms), alternatives(algorithms))
		}
	}
	return nil
}

func parseRandSeed(s string) (uint64, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(s), 10, 64)
	if err != nil {
		return 0, errors.New("want a whole number from 0 up")
	}
	return n, nil
}
