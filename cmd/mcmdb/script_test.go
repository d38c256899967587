package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// repository is the root of the checkout.
var repository, _ = filepath.Abs("../..")

// TestMain puts this binary on PATH as mcmdb.
func TestMain(m *testing.M) {
	// The race detector would otherwise sleep for a second at each exit.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	testscript.Main(cleanedUp{m}, map[string]func(){"mcmdb": main})
}

type cleanedUp struct{ *testing.M }

func (m cleanedUp) Run() int {
	err := os.Unsetenv("MCMDB")
	if err == nil {
		scratch, err = os.MkdirTemp("", "mcmdb-test-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	return m.M.Run()
}

// TestScripts runs testdata/*.txtar. Scripts have $REPO, and these commands:
//
//	demo                    copy in campaigns/, traces/ and times/ of the demo
//	parser                  copy in ./parser, the demo's program, built by AFL++
//	program NAME [PATH]     copy in one of programs
//	inputs DIR TEXT...      write each text to a file of that name in DIR
//	exits CODE PROGRAM ...  like exec, for a given exit code
//	files DIR N             DIR holds exactly N names
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repository)
			env.Setenv("GORACE", os.Getenv("GORACE"))
			env.Setenv("AFL_QUIET", "1")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"demo": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Check(ts.Exec("tar", "-xzf", demoCampaigns, "--strip-components=1"))
			},
			"parser": func(ts *testscript.TestScript, _ bool, _ []string) {
				path, err := demoParser()
				ts.Check(err)
				ts.Check(ts.Exec("cp", path, "parser"))
			},
			"program": func(ts *testscript.TestScript, _ bool, args []string) {
				path, err := programs[args[0]]()
				ts.Check(err)
				ts.Check(ts.Exec("cp", path, args[len(args)-1]))
			},
			"inputs": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.MkdirAll(ts.MkAbs(args[0]), 0o777))
				for _, text := range args[1:] {
					ts.Check(os.WriteFile(filepath.Join(ts.MkAbs(args[0]), text), []byte(text), 0o666))
				}
			},
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if code := exitCode(ts.Exec(args[1], args[2:]...)); strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			"files": func(ts *testscript.TestScript, _ bool, args []string) {
				names, err := os.ReadDir(ts.MkAbs(args[0]))
				if ts.Check(err); strconv.Itoa(len(names)) != args[1] {
					ts.Fatalf("%s holds %d names, want %s", args[0], len(names), args[1])
				}
			},
		},
	})
}

var (
	// scratch holds what tests share. They must not change it.
	scratch       string
	demoCampaigns = filepath.Join(repository, "testdata", "demo", "campaigns.tar.gz")

	demoParser = compiled("parser", "afl-clang-fast -O1 demo/parser.c")
	// programs holds the builds that scripts can ask for. harness.c does what its
	// input's first word says.
	programs = map[string]func() (string, error){
		"parser":     demoParser,
		"parser-O0":  compiled("parser-O0", "AFL_DONT_OPTIMIZE=1 afl-clang-fast -O0 demo/parser.c"),
		"harness":    compiled("harness", "afl-clang-fast targets/harness.c targets/main.c -ldl"),
		"persistent": compiled("persistent", "afl-clang-fast -fsanitize=fuzzer targets/harness.c -ldl"),
		"libfuzzer":  compiled("libfuzzer", "clang -fsanitize=fuzzer targets/harness.c -ldl"),
	}
)

// compiled returns a function that runs a compiler in the repository's testdata,
// once, and returns the program's path.
func compiled(name, command string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		path := filepath.Join(scratch, name)
		cmd := exec.Command("bash", "-c", command+` -o "$0"`, path)
		cmd.Dir = filepath.Join(repository, "testdata")
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w: %s", command, err, out)
		}
		return path, nil
	})
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// A shell runs commands in a test's own folder.
type shell struct {
	t   *testing.T
	dir string
}

func newShell(t *testing.T) shell { return shell{t, t.TempDir()} }

func (sh shell) path(name string) string { return filepath.Join(sh.dir, name) }

func (sh shell) command(line string) *exec.Cmd {
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", line)
	cmd.Dir = sh.dir
	cmd.Env = append(os.Environ(), "REPO="+repository, "AFL_QUIET=1", "AFL_NO_UI=1", "AFL_NO_AFFINITY=1",
		"AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1")
	return cmd
}

// try runs a line of bash.
func (sh shell) try(line string) (stdout, stderr string, code int) {
	var out, errOut bytes.Buffer
	cmd := sh.command(line)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	code = exitCode(cmd.Run())
	return out.String(), errOut.String(), code
}

// run runs a line of bash that must succeed, and returns its trimmed output.
func (sh shell) run(line string) string {
	sh.t.Helper()
	stdout, stderr, code := sh.try(line)
	if code != 0 {
		sh.t.Fatalf("%s\nexit code %d\n%s%s", line, code, stdout, stderr)
	}
	return strings.TrimSpace(stdout)
}

// fails runs a line of bash that must exit with code and a matching error.
func (sh shell) fails(code int, pattern, line string) {
	sh.t.Helper()
	if _, stderr, got := sh.try(line); got != code || !regexp.MustCompile(pattern).MatchString(stderr) {
		sh.t.Fatalf("%s\nexit code %d, want %d and an error like %q\n%s", line, got, code, pattern, stderr)
	}
}

// demo copies in campaigns/, traces/ and times/ of the demo, and ./parser.
func (sh shell) demo() shell {
	sh.t.Helper()
	parser, err := demoParser()
	if err != nil {
		sh.t.Fatal(err)
	}
	sh.run(fmt.Sprintf("tar -xzf '%s' --strip-components=1 && cp '%s' parser", demoCampaigns, parser))
	return sh
}

// program copies in one of programs.
func (sh shell) program(name string) {
	sh.t.Helper()
	path, err := programs[name]()
	if err != nil {
		sh.t.Fatal(err)
	}
	sh.run(fmt.Sprintf("cp '%s' .", path))
}

// runJSON runs a line of bash that must succeed, and decodes its output.
func runJSON[T any](sh shell, line string) (result T) {
	sh.t.Helper()
	if err := json.Unmarshal([]byte(sh.run(line)), &result); err != nil {
		sh.t.Fatalf("%s: %v", line, err)
	}
	return result
}
