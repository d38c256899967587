package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A target is one program of the plan file.
type target struct {
	Name    string   `json:"name"`
	Command []string `json:"command"`
	Seeds   string   `json:"seeds"` // folder of initial seeds

	// History lists campaigns already run. Without any, the experiment fuzzes
	// its own.
	History []string `json:"history"`
	// HistoryCommand runs the earlier version that the history belongs to, in
	// an experiment across versions.
	HistoryCommand []string `json:"history_command"`
	// SkipLoop leaves the target out of the nightly loop.
	SkipLoop bool `json:"skip_loop"`
}

// A target's name becomes a folder and a table cell.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

// readPlan reads a plan file, whose paths are relative to its own folder.
func readPlan(path string) ([]*target, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	targets, err := parsePlan(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	for _, t := range targets {
		if err := t.resolve(dir); err != nil {
			return nil, fmt.Errorf("%s: target %s: %w", path, t.Name, err)
		}
	}
	return targets, nil
}

func parsePlan(r io.Reader) ([]*target, error) {
	dec := json.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	dec.DisallowUnknownFields()
	var targets []*target
	if err := dec.Decode(&targets); err != nil {
		return nil, fmt.Errorf("not a JSON list of targets: %w", err)
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the list of targets")
	}
	if len(targets) == 0 {
		return nil, errors.New("the list of targets is empty")
	}
	seen := make(map[string]bool)
	for i, t := range targets {
		switch {
		case t == nil || !plainName.MatchString(t.Name):
			return nil, fmt.Errorf(`target %d needs a "name" of letters, digits, dots and dashes`, i+1)
		case seen[t.Name]:
			return nil, fmt.Errorf("two targets are called %s", t.Name)
		case len(t.Command) == 0 || t.Seeds == "":
			return nil, fmt.Errorf(`target %s needs a "command" and "seeds"`, t.Name)
		}
		seen[t.Name] = true
	}
	return targets, nil
}

// resolve makes t's paths absolute and checks them, so that a slip shows now
// and not after a day of fuzzing.
func (t *target) resolve(dir string) error {
	abs := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	for _, command := range [][]string{t.Command, t.HistoryCommand} {
		if len(command) == 0 {
			continue
		}
		command[0] = abs(command[0])
		if _, err := exec.LookPath(command[0]); err != nil {
			return err
		}
	}
	t.Seeds = abs(t.Seeds)
	for i, folder := range t.History {
		t.History[i] = abs(folder)
	}
	for _, folder := range append([]string{t.Seeds}, t.History...) {
		files, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		if len(files) == 0 {
			return fmt.Errorf("%s is empty", folder)
		}
	}
	return nil
}
