package showmap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"
)

func TestReadTimes(t *testing.T) {
	const afl = "id:000001,src:000000,op:havoc,rep:2,+cov"
	want := map[string]time.Duration{afl: 790 * time.Microsecond, "é": 1200 * time.Microsecond}
	// A stands for the name with commas.
	for name, text := range map[string]string{
		"clean":            "name,exec_us\n\"A\",790\né,1200\n",
		"unquoted":         "name,exec_us\nA,790\né,1200",
		"BOM and CRLF":     "\ufeffname,exec_us\r\n\"A\",790\r\né,1200\r\n",
		"CR":               "name,exec_us\r\"A\",790\ré,1200\r",
		"semicolons":       "sep=;\nname;exec_us\nA;790,0\né;1.200,0\n",
		"tabs":             "name\tnote\texec_us\nA\t\t790\né\tx\t1 200\n",
		"all quoted":       "\"name\",\"exec_us\"\n\"A\",\"790\"\n\"é\",\"1,200\"\n",
		"grouped by point": "name;exec_us\nA;790\né;1.200\n",
		"exponents":        "name,exec_us\n\"A\",7.90E+02\né,1.2E+03\n",
		"comma exponents":  "name;exec_us\nA;7,90E+02\né;1,2E+03\n",
		"three decimals":   "name,exec_us\n\"A\",790.000\né,1200.000\n",
		"reordered":        "size, Exec (us) ,Name\n3, 790, \"A\"\n4, 1200 , é \n",
		"title and blanks": "Times of run 1,,\n\nname,exec_us,\n,,\n\"A\",790,\n\nuntimed,,\né,1200,,\n",
		"joined files":     "name,exec_us\n\"A\",790\nname,exec_us\né,1200\né,1200\n",
		"queue_data":       "# filename, length, exec_us\n\"A\",12,790\n\"é\",3,1200\n",
	} {
		text = strings.ReplaceAll(text, "A", afl)
		for _, text := range []string{text, inUTF16(strings.TrimPrefix(text, "\ufeff"), binary.LittleEndian)} {
			if got, err := ReadTimes(strings.NewReader(text)); err != nil || !maps.Equal(got, want) {
				t.Errorf("%s: got %v, %v", name, got, err)
			}
		}
	}
}

func TestReadTimesSettlesNotationByTheOtherRows(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"name;exec_us\na;1,234\nb;5,5\n":       1234,
		"name;exec_us\na;1,234\nb;5.5\n":       1234000,
		"name;exec_us\na;1.234\nb;1.000.000\n": 1234000,
		"name,exec_us\na,1.234\n":              1234,
		"name,exec_us\na,\"1,234\"\n":          1234000,
		"name,exec_us\na,\"1,23,456\"\n":       123456000,
	} {
		if got, err := ReadTimes(strings.NewReader(text)); err != nil || got["a"] != want {
			t.Errorf("%q: got %v, %v; want %v", text, got["a"], err, want)
		}
	}
}

func TestReadTimesErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "no header",
		"a,1\n":                             "no header",
		"name,exec_ms\na,1\n":               "no header",
		"title\nname,exec_us\n\na,fast\n":   `line 4: "fast" is not a time`,
		"name,exec_us\na,-1\n":              "line 2",
		"name,exec_us\na,NaN\n":             "line 2",
		"name,exec_us\na,1e300\n":           "line 2",
		"name,exec_us\na\n":                 "line 2: the row does not fit",
		"name,exec_us\nid:1,op:x,1,200\n":   "line 2: the row does not fit",
		"name,exec_us\n\"a,1\nb,2\n":        "line 2",
		"name,exec_us\n\"a,1\n\"b\",2\n":    "line 2",
		"name,exec_us\n,5\n":                "line 2: the time \"5\" has no name",
		"name,exec_us\na,1\na,2\n":          `line 3: "a" already has another time`,
		"name;exec_us\na;1.234\n":           `line 2: "1.234" could have a fraction`,
		"name;exec_us\na;1.5\nb;1,5\nc;1\n": "line 3",
	} {
		_, err := ReadTimes(strings.NewReader(text))
		wantError(t, err, want)
	}
}

func FuzzReadTimes(f *testing.F) {
	f.Add([]byte("name,exec_us\n\"id:0,time:0\",790\nid:1,op:x,1.5e3\n"))
	f.Add([]byte("sep=;\r\nexec_us;x;name\r\n1.200,5;;a\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		times, _ := ReadTimes(bytes.NewReader(data))
		for name, d := range times {
			if name == "" || d < 0 {
				t.Fatalf("%q takes %v", name, d)
			}
		}
	})
}

func BenchmarkReadTimes(b *testing.B) {
	text := []byte("name,exec_us\n")
	for i := range 1000 {
		text = fmt.Appendf(text, "\"id:%06d,src:000000,time:%d,op:havoc,rep:2\",%d\n", i, i*97, 500+i)
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := ReadTimes(bytes.NewReader(text)); err != nil {
			b.Fatal(err)
		}
	}
}
