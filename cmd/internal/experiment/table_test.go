package main

import (
	"strings"
	"testing"
	"time"
)

func TestTabulate(t *testing.T) {
	e := &experiment{
		settings: settings{TrialTime: 8 * time.Second, GenerationTime: 4 * time.Second},
		targets:  []*target{{Name: "png"}, {Name: "xml"}},
		arms:     []arm{initialArm, "mcm-max"},
		trials:   3, loops: 2, generations: 2,
	}
	var results []result
	for i, edges := range []int{110, 90, 100} {
		results = append(results,
			result{Target: "png", Arm: initialArm, Seeds: 2, HistoryEdges: 200, SeedEdges: 50, Edges: edges},
			result{Target: "png", Arm: "mcm-max", Seeds: 9, SeedEdges: 120, Edges: edges + 50, NewEdges: i, Crashes: i / 2})
	}
	for generation := 1; generation <= 2; generation++ {
		for repeat := 1; repeat <= 2; repeat++ {
			results = append(results,
				result{Target: "xml", Arm: initialArm, Repeat: repeat, Generation: generation, NewEdges: 1},
				result{Target: "xml", Arm: "mcm-max", Repeat: repeat, Generation: generation, NewEdges: generation * repeat})
		}
	}

	const want = `### png: 3 trials of 8s, from a history of 200 edges

| Arm | Seeds | Carried in | Reached | Gain | p | New | p | Crashes |
|---|--:|--:|--:|--:|--:|--:|--:|--:|
| initial | 2 | 50 | 100 (90–110) |  | – / – | 0 | – / – | 0 |
| mcm-max | 9 | 120 | 150 (140–160) | +50% | 0.1 / – | 1 (0–2) | 0.4 / – | 0 (0–1) |

### Edges added to the history in 2 generations of 4s

| Arm | xml | p |
|---|--:|--:|
| initial | 2 | – / – |
| mcm-max | 4.5 (3–6) | 0.33 / – |

Medians, with ranges. p: Mann-Whitney against initial / against afl-cmin-all.
`
	var got strings.Builder
	e.tabulate(&got, results)
	if got.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}
