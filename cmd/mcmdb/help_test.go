package main

import (
	"strings"
	"testing"
)

func TestEveryCommandHasAnExampleAndAManualEntry(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	manual, warnings, code := sh.try("mcmdb man | LC_ALL=C MANWIDTH=200 man --warnings -l -")
	if code != 0 || warnings != "" || !strings.Contains(manual, "Exit codes") {
		t.Fatalf("man: exit code %d: %s\n%s", code, warnings, manual)
	}
	for _, command := range newApp(new(console)).Commands {
		_, example, _ := strings.Cut(sh.run("mcmdb "+command.Name+" --help"), "Example:\n")
		example, _, _ = strings.Cut(strings.TrimSpace(example), "\n")
		if !strings.Contains(example, "mcmdb "+command.Name) || !strings.Contains(manual, example) {
			t.Errorf("%s: the example is %q, or is not in the manual", command.Name, example)
		}
	}
}

func TestCompletionInRealShells(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.run("mkdir campaigns; for shell in bash zsh fish; do mcmdb completion $shell >mcmdb.$shell; done; cp mcmdb.zsh _mcmdb")
	// zsh completes only at a prompt, so type into one.
	const zsh = `zmodload zsh/zpty; zpty z zsh -fi
		zpty -w z 'fpath=($PWD $fpath); autoload compinit; compinit -uD; mcmdb() { echo "got $* $((6*7))"; }; echo ready $((6*7))'
		zpty -r z line '*ready 42*'; zpty -w z "$1"$'\t'; zpty -r z line '*got * 42*'; zpty -d z; print -r -- got${line##*got}`
	for typed, want := range map[string]string{"mcmdb sel": "select", "mcmdb select --kee": "--keep", "mcmdb select --algo opt": "optimin"} {
		for _, line := range []string{
			`source mcmdb.bash; COMP_WORDS=(` + typed + `); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); set +e; _mcmdb; echo "${COMPREPLY[@]}"`,
			`HOME=$PWD fish --no-config -c 'source mcmdb.fish; complete -C "` + typed + `"'`,
			"timeout 60 zsh -f -s '" + typed + "' <<'END'\n" + zsh + "\nEND",
		} {
			if got := sh.run(line); !strings.Contains(got, want) {
				t.Errorf("%s\ngot %q, want %s", line, got, want)
			}
		}
	}
	sh.fails(exitUsage, "bash, zsh or fish", "mcmdb completion csh")
}
