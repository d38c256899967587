package campaign

import (
	"bytes"
	"fmt"
	"strconv"
	"testing"
)

func TestRecords(t *testing.T) {
	for _, test := range []struct{ name, stats, setup, cmdline, want string }{
		{"nothing", "", "", "", `0001-01-01 00:00:00 0s [] "" "" "" 0`},
		{"classic",
			"start_time : 86400\npaths_total : 9\npaths_found : 5\npaths_imported : 1\ncommand_line : afl-fuzz -Qt 50+ -f /tmp/x -Sb ./t -f y\n", "", "",
			`1970-01-02 00:00:00 50ms ["./t" "-f" "y"] "/tmp/x" "qemu" "b" 3`},
		{"resumed after a pause",
			"start_time : 86400\nlast_update : 86460\nrun_time : 120\nexec_timeout : 20\ntarget_mode : frida persistent\n", "", "./t\r\n\r\n a \r\n@@\r\n",
			`1970-01-01 23:59:00 20ms ["./t" "" " a " "@@"] "" "frida" "" 0`},
		{"quoted",
			"command_line : afl-fuzz -f a b", "# environment variables:\n# command line:\n'afl-fuzz' '-f' 'a b' '-M' 'm:1/2' '--' 'it'\"'\"'s' ''\n", "",
			`0001-01-01 00:00:00 0s ["it's" ""] "a b" "" "m" 0`},
		{"padded by an editor",
			"", "# command line:\n'afl-fuzz' '--' './t' '@@'", "./t \n@@ \n  \n",
			`0001-01-01 00:00:00 0s ["./t" "@@"] "" "" "" 0`},
		{"cut off while being written",
			"start_time : 99999999999999999999\ncorpus_count : 50\ncorpus_found : 4", "", "",
			`0001-01-01 00:00:00 0s [] "" "" "" 0`},
	} {
		r := parseRecords(test.stats, test.setup, test.cmdline)
		got := fmt.Sprintf("%s %v %q %q %q %q %d",
			r.start.Format("2006-01-02 15:04:05"), r.timeout, r.command, r.options['f'], r.mode, r.syncName(), r.unfound)
		wantEqual(t, test.name, got, test.want)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add("start_time : 1\nexec_timeout : 20\ncommand_line : afl-fuzz -t", "# command line:\n'afl-fuzz' '-Mx' \"", "./t\n@@")
	f.Fuzz(func(t *testing.T, stats, setup, cmdline string) {
		if r := parseRecords(stats, setup, cmdline); r.timeout < 0 || r.start.Year() > 2242 {
			t.Errorf("timeout %v, start %v", r.timeout, r.start)
		}
	})
}

func TestGoCorpus(t *testing.T) {
	for file, want := range map[string]string{
		"go test fuzz v1\n[]byte(\"a\\x00\\xff)\")\n":              "a\x00\xff)",
		"\ufeffgo test fuzz v1\r\n\r\n string ( `a\\n` ) \r\n\r\n": `a\n`,
		"go test fuzz v1\rstring(\"é\")":                           "é",
	} {
		wantEqual(t, "decoded", string(decodeGoCorpus([]byte(file))), want)
	}
	for _, rest := range []string{
		"", "\nint(3)\n", "\nstring('a')\n", "\nstring()\n", "\nstring(\"a\")\nstring(\"b\")\n", "\nstring(`a`)\nstring(`b`)\n", "0\nstring(\"a\")\n",
	} {
		wantEqual(t, "kept whole", string(decodeGoCorpus([]byte(goCorpusHeader+rest))), goCorpusHeader+rest)
	}
}

func FuzzGoCorpus(f *testing.F) {
	f.Add([]byte("[]byte(\"a\")\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file := goCorpusHeader + "\n[]byte(" + strconv.Quote(string(data)) + ")\n"
		if got := decodeGoCorpus([]byte(file)); !bytes.Equal(got, data) {
			t.Errorf("%q decodes to %q", file, got)
		}
		decodeGoCorpus(append([]byte(goCorpusHeader+"\n"), data...))
	})
}
