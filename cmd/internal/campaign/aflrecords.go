package campaign

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// records is what afl-fuzz wrote down about the last session of an instance.
// Any of it may be missing.
type records struct {
	version string
	start   time.Time
	timeout time.Duration
	mode    string
	command []string // the target and its arguments

	// unfound counts the queue entries that afl-fuzz does not claim to have
	// found or imported; 0 if unknown. It exceeds the number of initial
	// entries where a resume has lost count of earlier finds.
	unfound uint32

	options    map[byte]string // afl-fuzz's own, by letter
	hasSetup   bool
	autoresume bool
}

// readRecords reads the records in an instance's listed folder.
func readRecords(d *folder) (records, error) {
	var texts [3]string
	for i, name := range [...]string{"fuzzer_stats", "fuzzer_setup", "cmdline"} {
		f, ok := findFile(d.files, name)
		if !ok {
			continue
		}
		text, err := d.text(f, maxRecord)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a starting fuzzer replaces them
			return records{}, err
		}
		texts[i] = string(text)
	}
	return parseRecords(texts[0], texts[1], texts[2]), nil
}

// parseRecords reads the text of fuzzer_stats, fuzzer_setup and cmdline.
func parseRecords(statsText, setup, cmdline string) records {
	stats := parseStats(statsText)
	r := records{
		version: stats["afl_version"],
		start:   stats.start(),
		timeout: time.Duration(number(stats["exec_timeout"], 32)) * time.Millisecond,
		unfound: stats.unfound(),
	}

	// fuzzer_setup keeps quoting, and is written first when a session starts.
	argv := strings.Fields(stats["command_line"])
	if env, command, ok := strings.Cut(strings.Join(lines(setup), "\n"), "# command line:"); ok {
		r.hasSetup = true
		r.autoresume = strings.Contains(env, "AFL_AUTORESUME=")
		argv = splitQuoted(command)
	}
	r.options, r.command = parseOptions(argv)
	// Where cmdline differs from that only in white space, an editor has added it.
	if words := strings.Fields(cmdline); len(words) > 0 && (!r.hasSetup || !slices.Equal(words, r.command)) {
		r.command = lines(cmdline)
	}
	if r.timeout == 0 {
		r.timeout = time.Duration(number(strings.TrimSuffix(r.options['t'], "+"), 32)) * time.Millisecond
	}
	for _, m := range aflModes {
		if _, ok := r.options[m.option]; ok || strings.Contains(stats["target_mode"], m.name) {
			r.mode = m.name
			break
		}
	}
	return r
}

var aflModes = []struct {
	option byte
	name   string
}{{'Q', "qemu"}, {'O', "frida"}, {'U', "unicorn"}, {'W', "wine"}, {'X', "nyx"}, {'Y', "nyx"}, {'A', "coresight"}}

// syncName returns the instance's -M or -S name, or "".
func (r *records) syncName() string {
	if main, ok := r.options['M']; ok {
		name, _, _ := strings.Cut(main, ":") // NAME:1/3 shares out the deterministic stages
		return name
	}
	return r.options['S']
}

// classic reports whether the fuzzer is known not to be AFL++.
func (r *records) classic() bool {
	return r.version != "" && !strings.HasPrefix(r.version, "++")
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// lines splits text at any system's line ends, less blank lines at either end.
func lines(text string) []string {
	text = strings.Trim(lineEnds.Replace(text), "\n")
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// stats holds the "key : value" lines of fuzzer_stats.
type stats map[string]string

func parseStats(text string) stats {
	s := make(stats, 64)
	for _, line := range lines(text) {
		if key, value, ok := strings.Cut(line, ":"); ok {
			s[strings.TrimSpace(key)] = strings.Clone(strings.TrimSpace(value))
		}
	}
	return s
}

// start estimates when the first session began. Some versions give the last
// session's start_time, but run_time covers all sessions.
func (s stats) start() time.Time {
	const bits = 33 // until the year 2242
	start := number(s["start_time"], bits)
	if start == 0 {
		return time.Time{}
	}
	updated, ran := number(s["last_update"], bits), number(s["run_time"], bits)
	if ran < updated {
		start = min(start, updated-ran)
	}
	return time.Unix(int64(start), 0).UTC()
}

func (s stats) unfound() uint32 {
	for _, keys := range [...][3]string{
		{"corpus_count", "corpus_found", "corpus_imported"},
		{"paths_total", "paths_found", "paths_imported"}, // before AFL++ 4.00c
	} {
		total, own := number(s[keys[0]], 31), number(s[keys[1]], 31)+number(s[keys[2]], 31)
		if s[keys[1]] != "" && s[keys[2]] != "" && total > own {
			return uint32(total - own)
		}
	}
	return 0
}

// splitQuoted splits a command line whose words are in shell quotes.
func splitQuoted(line string) []string {
	var words []string
	var word []byte
	var quote byte
	inWord := false
	for _, c := range []byte(line + " ") {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote, inWord = c, true
		case quote != 0 || c > ' ':
			word, inWord = append(word, c), true
		case inWord:
			words = append(words, string(word))
			word, inWord = word[:0], false
		}
	}
	return words
}

// parseOptions splits afl-fuzz's command line as its getopt does.
func parseOptions(argv []string) (options map[byte]string, command []string) {
	const withValue = "abBceEfFgGiIlLmMopPsStTVwx"
	options = map[byte]string{}
	for i := 1; i < len(argv); i++ {
		arg := argv[i]
		if arg == "--" {
			return options, append(command, argv[i+1:]...)
		}
		if !strings.HasPrefix(arg, "-") {
			return options, argv[i:]
		}
		for arg = arg[1:]; arg != ""; {
			letter, value := arg[0], ""
			arg = arg[1:]
			if strings.IndexByte(withValue, letter) >= 0 {
				value, arg = arg, ""
				if value == "" && i+1 < len(argv) {
					i++
					value = argv[i]
				}
			}
			options[letter] = value
		}
	}
	return options, nil
}
