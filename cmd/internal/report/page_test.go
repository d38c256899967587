package report

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcmdb/mcmdb/cmd/internal/text"
	"github.com/mcmdb/mcmdb/minimize"
)

func TestCurvesAreWhatSelectGives(t *testing.T) {
	target, x := invent(1, 20, 0, "run")
	page, err := NewPage(t.Context(), target, x)
	if err != nil {
		t.Fatal(err)
	}
	for _, curve := range page.Curves[1:] { // mcm-max is drawn before its swaps
		r, err := minimize.Select(t.Context(), x, minimize.Options{Algorithm: curve.Algorithm, N: 10})
		if got := curve.Values[slices.Index(page.Sizes, 10)]; err != nil || got != r.Value {
			t.Errorf("%s is drawn at %v for 10 seeds, but selects %+v: %v", curve.Algorithm, got, r, err)
		}
	}
	if last := page.Curves[0].Values[len(page.Sizes)-1]; last != page.Value {
		t.Errorf("the plot ends at %v of %v", last, page.Value)
	}
}

func TestOverlap(t *testing.T) {
	target, _ := invent(1, 2, 0, "a", "b")
	for i, first := range []uint64{0, 2} {
		m := &target.Campaigns[i]
		m.Covered.Clear()
		m.Covered.AddRange(first, first+6)
		m.Edges = 6
	}
	if cell := target.overlap().Boxes[0]; cell.Label != "50%" || !strings.HasSuffix(cell.Tip, "share 4 of 8 edges") {
		t.Errorf("the cell is %+v", cell)
	}
}

//go:embed testdata/inspect.html
var inspectHTML string

// A rendering is what testdata/inspect.html finds in one page on one screen.
type rendering struct {
	Page, Scheme, Title string
	Width, Plots        int
	Light               bool
	Names, Faults       []string
}

func TestPageInChromium(t *testing.T) {
	pages := map[string]struct {
		campaigns, collections, plots int
		names                         []string
	}{
		"five":        {5, 0, 4, []string{"run"}},
		"thousand":    {1000, 1, 4, []string{"out"}},
		"hostile":     {len(hostileNames), 0, 4, hostileNames},
		"long":        {2, 0, 4, []string{strings.Repeat("W", 300)}},
		"one":         {1, 0, 1, []string{"run"}},
		"collections": {0, 2, 1, []string{"samples"}},
	}
	dir, files := t.TempDir(), map[string][]byte{"inspect": []byte(inspectHTML)}
	var query []string
	for name, p := range pages {
		target, x := invent(1, p.campaigns, p.collections, p.names...)
		page, err := NewPage(t.Context(), target, x)
		if err != nil {
			t.Fatal(err)
		}
		var b bytes.Buffer
		if err := page.WriteHTML(&b); err != nil {
			t.Fatal(err)
		}
		if bad := regexp.MustCompile(`NaN|Inf|ZgotmplZ|https?:`).Find(b.Bytes()); bad != nil {
			t.Errorf("page %s contains %s", name, bad)
		}
		files[name], query = b.Bytes(), append(query, name)
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name+".html"), data, 0o666); err != nil {
			t.Fatal(err)
		}
	}

	renderings := inspect(t, "file://"+filepath.ToSlash(dir)+"/inspect.html?"+strings.Join(query, ","))
	if len(renderings) != 4*len(pages) {
		t.Fatalf("Chromium rendered %d pages, want %d", len(renderings), 4*len(pages))
	}
	for _, r := range renderings {
		p := pages[r.Page]
		var names []string
		for i := range p.campaigns + p.collections {
			names = append(names, text.Printable(p.names[i%len(p.names)]))
		}
		if !slices.Equal(r.Names, names) || r.Title != names[0]+" · mcmdb" {
			r.Faults = append(r.Faults, "the names are not shown as they are")
		}
		if len(r.Faults) > 0 || r.Plots != p.plots || r.Light != (r.Scheme == "light") {
			t.Errorf("page %s, %s, %d wide: %d plots, light %v, faults %q", r.Page, r.Scheme, r.Width, r.Plots, r.Light, r.Faults)
		}
	}
}

func inspect(t *testing.T, url string) (renderings []rendering) {
	t.Helper()
	args := []string{
		"--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--user-data-dir=" + t.TempDir(),
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--allow-file-access-from-files", "--dump-dom", url,
	}
	if os.Geteuid() == 0 { // Chromium does not start as root otherwise
		args = append(args, "--no-sandbox")
	}
	var log bytes.Buffer
	chromium := exec.CommandContext(t.Context(), "chromium", args...)
	chromium.Stderr = &log
	dom, err := chromium.Output()
	result := regexp.MustCompile(`<pre id="result">(.+)</pre>`).FindSubmatch(dom)
	if err != nil || result == nil {
		t.Fatalf("chromium gave no result: %v\n%s", err, &log)
	}
	if err := json.Unmarshal([]byte(html.UnescapeString(string(result[1]))), &renderings); err != nil {
		t.Fatal(err)
	}
	return renderings
}
