package showmap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"testing"
)

func words(values ...uint32) (data []byte) {
	for _, v := range values {
		data = binary.NativeEndian.AppendUint32(data, v)
	}
	return data
}

// greet plays back what a forkserver says. unread is what the handshake left.
func greet(says []byte) (h hello, reply []byte, unread int, err error) {
	in, out := bytes.NewReader(says), new(bytes.Buffer)
	h, err = handshake(struct {
		io.Reader
		io.Writer
	}{in, out})
	return h, out.Bytes(), in.Len(), err
}

const version1 = 0x41464c01

var handshakes = []struct {
	says, reply []byte
	want        hello
}{
	{words(0), nil, hello{head: 1}},
	{words(0xc2000019), nil, hello{protocol: optionProtocol, mapSize: 13, head: 1}},
	{words(0xd3000021, 4, 0x63626103), words(0x91000001), hello{protocol: optionProtocol, mapSize: 17, head: 1, sharedInput: true}},
	{words(0xdf000021, 0), words(0x9f000001), hello{protocol: optionProtocol, mapSize: 17, head: 1}},
	{words(version1, 0x803, 99, 4, 0x63626103, version1), words(0xbeb9b3fe), hello{protocol: versionedProtocol, mapSize: 99, head: 1, sharedInput: true}},
	{words(version1, 0x24000019, 200000, version1), words(0xbeb9b3fe), hello{protocol: versionedProtocol, mapSize: 200000, head: 5, tail: 135168}},
}

func TestHandshake(t *testing.T) {
	for _, c := range handshakes {
		got, reply, unread, err := greet(c.says)
		if err != nil || got != c.want || !bytes.Equal(reply, c.reply) || unread != 0 {
			t.Errorf("%x: got %+v, reply %x, %d bytes unread, error %v", c.says, got, reply, unread, err)
		}
		for n := range len(c.says) {
			if _, _, _, err := greet(c.says[:n]); err == nil {
				t.Errorf("%x: no error when cut to %d bytes", c.says, n)
			}
		}
	}
	for want, says := range map[string][]byte{
		"larger coverage map":  words(0xf800018f),
		"cannot attach":        words(0xeffe0008),
		"version 2":            words(0x41464c02),
		"limit is 268435456":   words(version1, 1, 1<<28+1, version1),
		"no room for edges":    words(version1, 0x11, 100, version1),
		"offers a dictionary":  words(version1, 0x800, 1<<31),
		"unexpected word 0x2a": words(version1, 0, 42),
	} {
		_, _, _, err := greet(says)
		wantError(t, err, want)
	}
}

func FuzzHandshake(f *testing.F) {
	for _, c := range handshakes {
		f.Add(c.says)
	}
	f.Fuzz(func(t *testing.T, says []byte) {
		h, reply, _, err := greet(says)
		if len(reply) > 4 || err == nil && (h.mapSize < 0 || h.mapSize > edgeLimit || h.mapSize != 0 && h.mapSize <= h.tail) {
			t.Fatalf("got %+v, reply %x", h, reply)
		}
	})
}

func TestControlRecords(t *testing.T) {
	var r record
	var h hits
	check(t, r.parse([]byte("FT 12 0 15 27 32 9000")))
	check(t, h.setFeatures(r.values, 4))
	if r.kind != recordFeatures || r.index != 12 || !slices.Equal(h.edges, []uint32{0, 1, 3}) || !slices.Equal(h.classes, []uint8{1, 8, 4}) {
		t.Errorf("got %+v and %+v", r, h)
	}
	wantError(t, h.setFeatures([]uint64{9, 8}, 4), "out of order")
	for _, line := range []string{"", "FT", "STARTED 1", "DONE 0 1f", "FT 0 1f", "FT 0  1", "COV -1"} {
		wantError(t, r.parse([]byte(line)), "not a known record")
	}
}

func FuzzControlRecord(f *testing.F) {
	for _, line := range []string{"STARTED 0 12", "FT 0 1 9 800", "COV 3"} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var r, again record
		if r.parse(line) != nil {
			return
		}
		clean := fmt.Append(nil, []string{"STARTED", "FT", "COV"}[r.kind], " ", r.index)
		for _, v := range r.values {
			clean = fmt.Append(clean, " ", v)
		}
		if err := again.parse(clean); err != nil || again.index != r.index || !slices.Equal(again.values, r.values) {
			t.Fatalf("%q reads as %+v, but %q as %+v, %v", line, r, clean, again, err)
		}
		var h hits
		if h.setFeatures(r.values, 100) == nil && int(h.trace().Edges.Rank(99)) != len(h.classes) {
			t.Fatalf("%q gives %+v", line, h)
		}
	})
}
