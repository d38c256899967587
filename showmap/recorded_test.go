package showmap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestReadTrace(t *testing.T) {
	const clean = "000003:1\n000021:7\n070000:32\n268435455:255\n"
	for name, text := range map[string]string{
		"clean":         clean,
		"index 0":       "000000:1\n" + clean,
		"count 0":       clean + "000005:0\n",
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":           "\ufeff" + clean,
		"UTF-16LE":      inUTF16(clean, binary.LittleEndian),
		"UTF-16BE":      inUTF16(clean, binary.BigEndian),
		"unterminated":  strings.TrimSpace(clean),
		"typed by hand": "\n 268435455 : 255\t\n\n3:1\n70000:32\n21: 7\n\n",
	} {
		got, err := ReadTrace(iotest.OneByteReader(strings.NewReader(text)))
		if err != nil || !slices.Equal(got.Edges.ToArray(), []uint32{3, 21, 70000, 268435455}) ||
			!slices.Equal(got.Classes, []uint8{1, 4, 7, 8}) || got.MaxCount != 255 || got.Outcome != Normal || got.Time != 0 {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if got, err := ReadTrace(strings.NewReader("")); err != nil || !got.Edges.IsEmpty() {
		t.Errorf("empty file: got %+v, %v", got, err)
	}
}

func TestReadTraceErrors(t *testing.T) {
	for text, want := range map[string]string{
		"1:1\n\n2:":                  `line 3: "2:" is not edge:count`,
		"1:1\n1000021\n":             "line 2",
		"1:1 2:1\n":                  "line 1",
		"-1:1\n":                     "line 1",
		"1:1.5\n":                    "line 1",
		"\x00\x01\x1b[0m":            `"\x00\x01\x1b[0m"`,
		"1:1\n268435456:1\n":         "line 2: edge 268435456 is above the limit",
		"18446744073709551617:1\n":   "line 1",
		"1:256\n":                    "line 1: count 256",
		"1:1\n2:1\n\n3:1\n2:4\n4:1":  "line 5: edge 2 is listed twice",
		"\xff\xfe1\x00:\x001\x002":   "line 1",
		strings.Repeat("x", 100_000): `xx"... is not`,
	} {
		_, err := ReadTrace(strings.NewReader(text))
		wantError(t, err, want)
	}
	_, err := ReadTrace(iotest.ErrReader(io.ErrClosedPipe))
	wantError(t, err, "closed pipe")
	_, err = readText(new(bytes.Buffer), bytes.NewReader(make([]byte, 1<<20+1)), 1<<20)
	wantError(t, err, "limit of 1 MiB")
}

func FuzzReadTrace(f *testing.F) {
	f.Add([]byte("000003:1\n000021:7\n"))
	f.Add([]byte("\ufeff9 : 200\r\n\r\n0:1\r\n4:4"))
	f.Add([]byte(inUTF16("1:1\n", binary.BigEndian)))
	firstCount := []int{0, 1, 2, 3, 4, 8, 16, 32, 128}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := ReadTrace(bytes.NewReader(data))
		if err != nil {
			return
		}
		if int(got.Edges.GetCardinality()) != len(got.Classes) {
			t.Fatalf("%d edges with %d classes", got.Edges.GetCardinality(), len(got.Classes))
		}
		var clean bytes.Buffer
		for i, edge := range got.Edges.ToArray() {
			fmt.Fprintf(&clean, "%06d:%d\n", edge, firstCount[got.Classes[i]])
		}
		if again, err := ReadTrace(&clean); err != nil || !sameCoverage(got.Trace, again.Trace) {
			t.Fatalf("%+v reads back as %+v, %v", got, again, err)
		}
	})
}

func BenchmarkReadTrace(b *testing.B) {
	var text []byte
	for i := range 500 {
		text = fmt.Appendf(text, "%06d:%d\n", 1+i*67, 1+i*i%23)
	}
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := ReadTrace(bytes.NewReader(text)); err != nil {
			b.Fatal(err)
		}
	}
}
