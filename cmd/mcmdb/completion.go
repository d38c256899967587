package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/mcmdb/mcmdb/cmd/internal/corpus"
	"github.com/mcmdb/mcmdb/minimize"
)

func completionCommand(c *console) *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a script that completes commands and flags in a shell",
		UsageText: "mcmdb completion bash|zsh|fish",
		Description: `Example:
   source <(mcmdb completion bash)
   mcmdb completion zsh >"${fpath[1]}/_mcmdb"
   mcmdb completion fish >~/.config/fish/completions/mcmdb.fish`,
		Args: true,
		Action: func(ctx *cli.Context) error {
			writers := map[string]func(io.Writer, []*cli.Command){"bash": completeBash, "zsh": completeZsh, "fish": completeFish}
			write, ok := writers[ctx.Args().First()]
			if !ok || ctx.NArg() != 1 {
				return usagef("name the shell: bash, zsh or fish")
			}
			write(c.out, ctx.App.VisibleCommands())
			return nil
		},
	}
}

// flagChoices returns the words that a flag's value can be, if they are few.
func flagChoices(flag string) string {
	return strings.Join(map[string][]string{
		"--algo":   asStrings(minimize.Algorithms()),
		"--names":  asStrings(corpus.Namings()),
		"--weight": {"count", "size", "time"},
		"--trim":   {"greedy", "random"},
		"--kind":   {"initial", "find", "crash", "hang"},
	}[flag], " ")
}

// A completion is one spelling of a flag.
type completion struct {
	flag, usage string
	takesValue  bool
}

func completions(command *cli.Command) (all []completion) {
	for _, flag := range command.VisibleFlags() {
		documented, ok := flag.(cli.DocGenerationFlag)
		for _, name := range flag.Names() {
			if ok {
				usage := strings.NewReplacer("`", "", "'", "", "[", "(", "]", ")").Replace(documented.GetUsage())
				all = append(all, completion{dashed(name), usage, documented.TakesValue()})
			}
		}
	}
	return all
}

func completeBash(w io.Writer, commands []*cli.Command) {
	var names, flags, values []string
	for _, command := range commands {
		var own []string
		for _, c := range completions(command) {
			if own = append(own, c.flag); flagChoices(c.flag) != "" {
				values = append(values, fmt.Sprintf("    %s:%s) words='%s' ;;\n", command.Name, c.flag, flagChoices(c.flag)))
			}
		}
		names = append(names, command.Name)
		flags = append(flags, fmt.Sprintf("    %s:-*) words='%s' ;;\n", command.Name, strings.Join(own, " ")))
	}
	fmt.Fprintf(w, `_mcmdb() {
  local current=${COMP_WORDS[COMP_CWORD]} words=
  ((COMP_CWORD == 1)) && words='%s'
  case ${COMP_WORDS[1]}:$current in
%s  esac
  case ${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD - 1]} in
%s  esac
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _mcmdb mcmdb
`, strings.Join(names, " "), strings.Join(flags, ""), strings.Join(values, ""))
}

func completeZsh(w io.Writer, commands []*cli.Command) {
	fmt.Fprint(w, "#compdef mcmdb\n\n_mcmdb() {\n  if ((CURRENT == 2)); then\n    local -a names=(\n")
	for _, command := range commands {
		fmt.Fprintf(w, "      %q\n", command.Name+":"+command.Usage)
	}
	fmt.Fprint(w, "    )\n    _describe command names\n    return\n  fi\n  shift words\n  ((CURRENT--))\n  case $words[1] in\n")
	for _, command := range commands {
		fmt.Fprintf(w, "  %s) _arguments -S \\\n", command.Name)
		for _, c := range completions(command) {
			action := ""
			if choices := flagChoices(c.flag); choices != "" {
				action = ":value:(" + choices + ")"
			} else if c.takesValue {
				action = ":value:_files"
			}
			fmt.Fprintf(w, "    '*%s[%s]%s' \\\n", c.flag, c.usage, action)
		}
		fmt.Fprint(w, "    '*:file:_files' ;;\n")
	}
	fmt.Fprint(w, "  esac\n}\n\nif [[ $funcstack[1] == _mcmdb ]]; then _mcmdb; else compdef _mcmdb mcmdb; fi\n")
}

func completeFish(w io.Writer, commands []*cli.Command) {
	for _, command := range commands {
		fmt.Fprintf(w, "complete -c mcmdb -n __fish_use_subcommand -f -a %s -d %q\n", command.Name, command.Usage)
		for _, c := range completions(command) {
			option := "-s " + c.flag[1:]
			if long, ok := strings.CutPrefix(c.flag, "--"); ok {
				option = "-l " + long
			}
			if choices := flagChoices(c.flag); choices != "" {
				option += " -x -a '" + choices + "'"
			} else if c.takesValue {
				option += " -r"
			}
			fmt.Fprintf(w, "complete -c mcmdb -n '__fish_seen_subcommand_from %s' %s -d '%s'\n", command.Name, option, c.usage)
		}
	}
}
