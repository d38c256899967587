package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An arm is one way to choose a campaign's corpus. Every corpus includes the
// target's initial seeds.
type arm string

// The two baselines. Every other arm is named after the algorithm that fills
// its corpus up to n seeds.
const (
	initialArm arm = "initial"      // no history is used
	uncutArm   arm = "afl-cmin-all" // afl-cmin's whole answer, however large
)

var allArms = []arm{initialArm, "random", "afl-cmin", uncutArm, "optimin", "mcm-opt", "mcm-cmin", "mcm-max"}

// chooseArms returns the arms in a comma-separated list, or all for an empty one.
func chooseArms(list string) ([]arm, error) {
	if list == "" {
		return allArms, nil
	}
	var arms []arm
	for name := range strings.SplitSeq(list, ",") {
		a := arm(strings.TrimSpace(name))
		if !slices.Contains(allArms, a) {
			return nil, fmt.Errorf("no arm is called %q; choose from %v", name, allArms)
		}
		if !slices.Contains(arms, a) {
			arms = append(arms, a)
		}
	}
	return arms, nil
}

// selectFlags returns the arm's flags for a mcmdb select that keeps the given
// number of initial seeds.
func (a arm) selectFlags(n, initial int, randSeed uint32) []string {
	size, seed := strconv.Itoa(n), fmt.Sprint(randSeed)
	switch a {
	case initialArm:
		// No room is left to choose, but select still reports the coverage.
		return []string{"--algo", "mcm-cmin", "-n", strconv.Itoa(initial)}
	case uncutArm:
		return []string{"--algo", "afl-cmin", "--all"}
	case "random":
		return []string{"--algo", "random", "-n", size, "--rand-seed", seed}
	case "optimin", "mcm-opt":
		// These rank no seeds, so the paper draws from their answers at random.
		return []string{"--algo", string(a), "-n", size, "--trim", "random", "--rand-seed", seed}
	}
	return []string{"--algo", string(a), "-n", size}
}
