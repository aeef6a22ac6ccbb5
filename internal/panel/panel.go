// Package panel holds the browser panel, as built from web/.
package panel

import (
	"bytes"
	"compress/gzip"
	"embed"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
)

//go:embed dist
var built embed.FS

var panel = site{files: built}

// mediaTypes is our own table, because the system's may call a script plain
// text, and a browser then refuses to run it. Files of other kinds are not served.
var mediaTypes = map[string]string{
	".html":  "text/html; charset=utf-8",
	".js":    "text/javascript; charset=utf-8",
	".css":   "text/css; charset=utf-8",
	".json":  "application/json",
	".svg":   "image/svg+xml",
	".txt":   "text/plain; charset=utf-8",
	".ico":   "image/x-icon",
	".png":   "image/png",
	".woff2": "font/woff2",
}

// Serve answers with the file that a request names, and reports whether there is one.
func Serve(w http.ResponseWriter, r *http.Request) bool { return panel.serve(w, r) }

// site is the folder dist of files.
type site struct {
	files  fs.FS
	zipped sync.Map // of a file's name to its gzip
}

func (s *site) serve(w http.ResponseWriter, r *http.Request) bool {
	name := "dist" + r.URL.Path
	if r.URL.Path == "/" {
		name += "index.html"
	}
	mediaType := mediaTypes[path.Ext(name)]
	if mediaType == "" || r.Method != http.MethodGet && r.Method != http.MethodHead {
		return false
	}
	content, err := fs.ReadFile(s.files, name)
	if err != nil {
		return false
	}
	h := w.Header()
	h.Set("Content-Type", mediaType)
	h.Add("Vary", "Accept-Encoding")
	if strings.HasPrefix(name, "dist/assets/") {
		// Their names change with their content.
		h.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if takesGzip(r) {
		if zipped := s.compressed(name, content); len(zipped) < len(content) {
			content = zipped
			h.Set("Content-Encoding", "gzip")
		}
	}
	h.Set("Content-Length", strconv.Itoa(len(content)))
	if r.Method == http.MethodHead {
		w.WriteHeader(http.StatusOK)
		return true
	}
	_, _ = w.Write(content) // nobody is left to tell
	return true
}

func takesGzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if coding, params, err := mime.ParseMediaType(offer); err == nil && coding == "gzip" {
			weight, err := strconv.ParseFloat(params["q"], 64)
			return err != nil || weight > 0
		}
	}
	return false
}

func (s *site) compressed(name string, content []byte) []byte {
	if known, ok := s.zipped.Load(name); ok {
		return known.([]byte)
	}
	var out bytes.Buffer
	z, _ := gzip.NewWriterLevel(&out, gzip.BestCompression) // the level is valid
	_, _ = z.Write(content)                                 // a buffer takes all
	_ = z.Close()
	s.zipped.Store(name, out.Bytes())
	return out.Bytes()
}
