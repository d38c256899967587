package campaign

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

func TestNames(t *testing.T) {
	const find = "id:000005,src:000002+000001,time:1205,execs:281,op:int16,pos:3,val:be:-128,+cov"
	for _, test := range []struct{ name, normal, original, safe, ext string }{
		{"a/x.png", "a/x.png", "x.png", "x.png", ".png"},
		{"id_000002", "id:000002", "id:000002", "id_000002", ""},
		{strings.ReplaceAll(find, ":", "-"), find, find, strings.ReplaceAll(find, ":", "_"), ""},
		{"id_000001,time_0,orig_my_op_1,time_2.png", "id:000001,time:0,orig:my_op_1,time_2.png", "my_op_1,time_2.png", "my_op_1,time_2.png", ".png"},
		{"q/id:000001,orig:id_000007,time_0,orig_a.tar.gz", "q/id:000001,orig:id:000007,time:0,orig:a.tar.gz", "a.tar.gz", "a.tar.gz", ".gz"},
		{"id%3A000001,sync%3Amy_main,src%3A000009", "id:000001,sync:my_main,src:000009", "id:000001,sync:my_main,src:000009", "id_000001,sync_my_main,src_000009", ""},
		{"id_123456.jpg", "id_123456.jpg", "id_123456.jpg", "id_123456.jpg", ".jpg"},
		{"cafe\u0301 1.txt", "café 1.txt", "café 1.txt", "café 1.txt", ".txt"},
		{"-rf $(x)\x1b\u202e.", "-rf $(x)\x1b\u202e.", "-rf $(x)\x1b\u202e.", "_rf _(x)___", ""},
		{"NUL.txt", "NUL.txt", "NUL.txt", "_NUL.txt", ".txt"},
		{"Thumbs.db", "Thumbs.db", "Thumbs.db", "_Thumbs.db", ".db"},
		{"..", "..", "..", "__", ""},
		{"", "", "", "_", ""},
		{"ab.00000001.honggfuzz.cov", "ab.00000001.honggfuzz.cov", "ab.00000001.honggfuzz.cov", "ab.00000001.honggfuzz.cov", ""},
	} {
		wantEqual(t, "NormalName", NormalName(test.name), test.normal)
		wantEqual(t, "OriginalName", OriginalName(test.name), test.original)
		wantEqual(t, "SafeName", SafeName(test.original), test.safe)
		wantEqual(t, "Extension", Extension(test.name), test.ext)
	}
}

func TestParseAFLName(t *testing.T) {
	const first = "id:000005,src:000002,time:1205,execs:281,op:havoc,rep:8"
	got, _ := parseAFLName("id:000000,time:0,execs:0,orig:" + first)
	wantEqual(t, "resumed", got, aflName{renamed: true, described: true, first: first, id: 5, time: 1205 * time.Millisecond, execs: 281})
}

// Archives store marks. These values must never change.
func TestMarksAreFrozen(t *testing.T) {
	wantEqual(t, "find", mark(Find, "id:000005,src:000002,time:1205,execs:281,op:havoc,rep:8,+cov"), 0x455dbaf519a2d030)
	wantEqual(t, "long crash", mark(Crash, "id:000000,sig:11,"+strings.Repeat("Ab", 100)), 0x8c079751b1253107)
}

func FuzzNames(f *testing.F) {
	for _, name := range []string{
		"id_000001,time_0,orig_id-000002,val-be-1,orig%3Ax.png", "a/../\\\x00\xff", "com1 .txt", "x:Zone.Identifier",
		strings.Repeat("é", 200) + ".png", "con" + strings.Repeat(" ", 130) + "x.txt",
	} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		normal := NormalName(name)
		wantEqual(t, "normal twice", NormalName(normal), normal)
		if n, ok := parseAFLName(normal); ok && (n.time < 0 || !strings.HasSuffix(normal, n.first)) {
			t.Errorf("parsed %q as %+v", normal, n)
		}
		if ext := Extension(name); len(ext) > 13 || ext != "" && SafeName("x"+ext) != "x"+ext {
			t.Errorf("extension %q", ext)
		}
		safe := SafeName(name)
		if !filepath.IsLocal(safe) || len(safe) > maxSafeName || !utf8.ValidString(safe) ||
			strings.ContainsAny(safe, `/\:*?"<>|~`) || strings.ContainsFunc(safe, func(r rune) bool { return !unicode.IsPrint(r) }) ||
			strings.Trim(safe, ". ") != safe || safe[0] == '-' || windowsDevice.MatchString(safe) || clutter(safe) != "" {
			t.Errorf("SafeName(%q) = %q", name, safe)
		}
	})
}
