package panel

import (
	"compress/gzip"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

var script = strings.Repeat("export const answer = 42;\n", 100)

func example() *site {
	return &site{files: fstest.MapFS{
		"dist/index.html":       {Data: []byte("<!doctype html>")},
		"dist/icon.svg":         {Data: []byte("<svg/>")},
		"dist/assets/a-1.js":    {Data: []byte(script)},
		"dist/assets/a-1.css":   {Data: []byte("a{}")},
		"dist/assets/a-1.woff2": {Data: []byte("wOF2")},
		"dist/assets/a-1.map":   {Data: []byte("{}")},
		"beside.txt":            {Data: []byte("not the panel's")},
	}}
}

// ask returns nil if the site has no answer.
func ask(t *testing.T, s *site, method, path, encodings string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), method, path, nil)
	r.Header.Set("Accept-Encoding", encodings)
	if !s.serve(w, r) {
		if len(w.Header()) > 0 || w.Body.Len() > 0 {
			t.Errorf("%s %s was passed over, but not untouched", method, path)
		}
		return nil
	}
	return w
}

func TestTypesAndCaching(t *testing.T) {
	const forever = "public, max-age=31536000, immutable"
	for path, want := range map[string][2]string{
		"/":                 {"text/html; charset=utf-8", ""},
		"/?x=1":             {"text/html; charset=utf-8", ""},
		"/icon.svg":         {"image/svg+xml", ""},
		"/assets/a-1.js":    {"text/javascript; charset=utf-8", forever},
		"/assets/a-1.css":   {"text/css; charset=utf-8", forever},
		"/assets/a-1.woff2": {"font/woff2", forever},
	} {
		h := ask(t, example(), http.MethodGet, path, "").Header()
		if got := [2]string{h.Get("Content-Type"), h.Get("Cache-Control")}; got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestGzipAndHead(t *testing.T) {
	s := example()
	for encodings, zipped := range map[string]bool{
		"": false, "br": false, "gzip;q=0": false, "br, gzip; q=0.0": false, "x-notgzip": false,
		"gzip": true, "deflate, GZIP, br": true, "gzip;q=0.5": true,
	} {
		got, head := ask(t, s, http.MethodGet, "/assets/a-1.js", encodings), ask(t, s, http.MethodHead, "/assets/a-1.js", encodings)
		size := strconv.Itoa(got.Body.Len())
		if got.Header().Get("Content-Length") != size || head.Header().Get("Content-Length") != size || head.Body.Len() > 0 {
			t.Errorf("%q: %s bytes came with %v, and HEAD gave %v", encodings, size, got.Header(), head.Header())
		}
		if h := got.Header(); (h.Get("Content-Encoding") == "gzip") != zipped || h.Get("Vary") != "Accept-Encoding" {
			t.Fatalf("%q: %v", encodings, h)
		}
		var body io.Reader = got.Body
		if zipped {
			var err error
			if body, err = gzip.NewReader(body); err != nil {
				t.Fatal(err)
			}
		}
		if text, err := io.ReadAll(body); err != nil || string(text) != script {
			t.Errorf("%q: got %.40q, %v", encodings, text, err)
		}
	}
	if got := ask(t, s, http.MethodGet, "/assets/a-1.woff2", "gzip"); got.Body.String() != "wOF2" {
		t.Errorf("what gzip cannot shrink came as %q", got.Body)
	}
}

func TestWhatIsNotServed(t *testing.T) {
	for _, path := range []string{"/nowhere", "/assets", "/assets/", "/assets/old.js", "/assets/a-1.map", "/../beside.txt", "/%2e%2e/beside.txt", "//index.html", "/index.html%00"} {
		if got := ask(t, example(), http.MethodGet, path, ""); got != nil {
			t.Errorf("%s: %s", path, got.Body)
		}
	}
	if ask(t, example(), http.MethodPost, "/", "") != nil {
		t.Error("a POST was answered")
	}
}

func TestTheBuiltPanelIsServedWhole(t *testing.T) {
	var paths []string
	err := fs.WalkDir(built, "dist", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, strings.TrimPrefix(name, "dist"))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range regexp.MustCompile(`(?:src|href)="(?:\.?/)?([^"#][^"]*)"`).FindAllStringSubmatch(ask(t, &panel, http.MethodGet, "/", "").Body.String(), -1) {
		paths = append(paths, "/"+link[1])
	}
	for _, path := range paths {
		if ask(t, &panel, http.MethodGet, path, "") == nil {
			t.Errorf("%s is not served: it is missing, or its kind is not in mediaTypes", path)
		}
	}
}
