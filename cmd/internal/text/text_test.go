package text

import (
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

func TestFormats(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Printable("naïve 名前"), "naïve 名前"},
		{Printable("a\x1b[2Jb\n\xff\u202e"), `a\x1b[2Jb\n\xff\u202e`},
		{Shell("./t", "-a", "@@", "", "a b", "it's"), `./t -a @@ '' 'a b' 'it'\''s'`},
		{Count(1, "entry"), "1 entry"},
		{Count(0, "entry"), "0 entries"},
		{Count(2000, "crash"), "2,000 crashes"},
		{Bytes(1536), "1.5 KiB"},
		{Duration(1234567 * time.Nanosecond), "1.23ms"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func FuzzShell(f *testing.F) {
	for _, word := range []string{"", "a b", "$(id)", "it's", "\n", "\x1b]0;x\a", "\xff1", "~", "*", `\`, "é\t'"} {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		line := Shell("printf", "%s", word)
		if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("%q is not printable", line)
		}
		if strings.Contains(word, "\x00") {
			return // no argument can hold one
		}
		if out, err := exec.Command("bash", "-c", line).Output(); err != nil || string(out) != word {
			t.Errorf("bash read %s as %q (%v), want %q", line, out, err, word)
		}
	})
}
