package showmap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
)

// readText reads at most limit bytes of text into buf. It returns UTF-8
// without a byte order mark and with lines that end in LF or CRLF.
func readText(buf *bytes.Buffer, r io.Reader, limit int64) ([]byte, error) {
	buf.Reset()
	if n, err := buf.ReadFrom(io.LimitReader(r, limit+1)); err != nil {
		return nil, err
	} else if n > limit {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", limit>>20)
	}
	text := buf.Bytes()
	if rest, ok := bytes.CutPrefix(text, []byte("\xff\xfe")); ok {
		text = fromUTF16(rest, binary.LittleEndian)
	} else if rest, ok := bytes.CutPrefix(text, []byte("\xfe\xff")); ok {
		text = fromUTF16(rest, binary.BigEndian)
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if bytes.IndexByte(text, '\n') < 0 {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text, nil
}

// fromUTF16 keeps half a unit at the end visible, as a replacement character.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, 0, len(data)/2+1)
	for ; len(data) >= 2; data = data[2:] {
		units = append(units, order.Uint16(data))
	}
	if len(data) > 0 {
		units = append(units, '\ufffd')
	}
	return []byte(string(utf16.Decode(units)))
}

// leadingNumber reads the decimal number, of up to 18 digits, that text starts with.
func leadingNumber(text []byte) (n uint64, rest []byte, ok bool) {
	i := 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		n = n*10 + uint64(text[i]-'0')
	}
	return n, text[i:], 0 < i && i <= 18
}

// excerpt quotes the start of a line for an error message.
func excerpt[T string | []byte](line T) string {
	const most = 60
	if len(line) > most {
		return strconv.Quote(string(line[:most])) + "..."
	}
	return strconv.Quote(string(line))
}
