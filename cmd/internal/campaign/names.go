package campaign

import (
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// colons undoes the replacements of a colon that cannot be mistaken for
// anything else: URL escapes, the private characters of Cygwin, WSL and macOS
// file sharing, and the look-alikes that rclone and others use.
var colons = strings.NewReplacer("%3A", ":", "%3a", ":", "\uf03a", ":", "\uf022", ":", "\uff1a", ":", "\ua789", ":")

// NormalName returns the name that a file had before it travelled: with
// replaced colons restored, and accents composed again after macOS. An
// underscore, dash or space is taken for a colon only after the keys of an AFL
// name. The name may be a slash-separated path.
func NormalName(name string) string {
	if !isPlainASCII(name) {
		name = norm.NFC.String(colons.Replace(name))
	}
	dir, base := path.Split(name)
	if restored := restoreColons(base); restored != base {
		return dir + restored
	}
	return name
}

func isPlainASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf || s[i] == '%' {
			return false
		}
	}
	return true
}

// OriginalName returns what a user would call the entry of that name: its
// base name, less the prefixes that AFL adds each time it takes a file in. So
// names do not grow over rounds of selecting and fuzzing. The result still
// needs [SafeName].
func OriginalName(name string) string {
	name = NormalName(name)
	return innermost(name[strings.LastIndexByte(name, '/')+1:])
}

var extension = regexp.MustCompile(`.(\.[A-Za-z0-9]{1,12})$`)

// Extension returns the extension of an entry's name, such as ".png", or "".
// It holds only a dot and up to twelve ASCII letters and digits.
func Extension(name string) string {
	name = OriginalName(name)
	if style, _ := styleOf(name); style == honggfuzz {
		return "" // .cov and .fuzz say nothing about the format
	}
	return rawExtension(name)
}

func rawExtension(name string) string {
	if m := extension.FindStringSubmatch(name); m != nil {
		return m[1]
	}
	return ""
}

// maxSafeName leaves room, within the usual 255 bytes, for the prefixes that
// AFL and selection add.
const maxSafeName = 128

var windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|(com|lpt)[0-9]) *(\.|$)`)

// SafeName returns a file name like name that is harmless on Linux, macOS and
// Windows, and that [Open] does not skip. It has at most 128 bytes and keeps
// the extension. Different names may give the same result.
func SafeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) || strings.ContainsRune(" ._,+-=@()", r) {
			return r
		}
		return '_'
	}, norm.NFC.String(name))
	if name == "" || strings.ContainsAny(name[:1], " .-") {
		name = "_" + name[min(1, len(name)):]
	}
	name = strings.ReplaceAll(name, "Zone.Identifier", "Zone_Identifier")
	if name = shorten(name); windowsDevice.MatchString(name) || clutter(name) != "" {
		name = shorten("_" + name)
	}
	if last := len(name) - 1; name[last] == '.' || name[last] == ' ' {
		name = name[:last] + "_" // Windows would drop it
	}
	return name
}

func shorten(name string) string {
	if len(name) <= maxSafeName {
		return name
	}
	ext := rawExtension(name)
	return strings.ToValidUTF8(name[:maxSafeName-len(ext)], "") + ext
}
