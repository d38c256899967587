package main

import (
	"path/filepath"
	"strings"
	"testing"
)

const smallPlan = `[{"name": "png", "command": ["readpng", "@@"], "seeds": "in"}]`

func TestParsePlanAcceptsWindowsText(t *testing.T) {
	targets, err := parsePlan(strings.NewReader("\ufeff" + smallPlan + "\r\n"))
	if err != nil || len(targets) != 1 || targets[0].Name != "png" {
		t.Errorf("got %v, %v; want the target png", targets, err)
	}
}

func TestParsePlanRefuses(t *testing.T) {
	for plan, want := range map[string]string{
		``:                    "not a JSON list",
		`[]`:                  "empty",
		`[null]`:              `needs a "name"`,
		`[{"name": "../up"}]`: `needs a "name"`,
		`[{"name": "png"}]`:   `needs a "command"`,
		`[{"seed": "in"}]`:    `unknown field "seed"`,
		smallPlan + smallPlan: "text follows",
		strings.Replace(smallPlan, "}", `}, {"name": "png"}`, 1): "two targets",
	} {
		if _, err := parsePlan(strings.NewReader(plan)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("parsePlan(%s): got %v, want an error with %q", plan, err, want)
		}
	}
}

func FuzzParsePlan(f *testing.F) {
	f.Add(smallPlan)
	f.Fuzz(func(t *testing.T, plan string) {
		targets, _ := parsePlan(strings.NewReader(plan))
		for _, target := range targets {
			if !filepath.IsLocal(target.Name) || len(target.Command) == 0 {
				t.Errorf("accepted %+v", target)
			}
		}
	})
}
