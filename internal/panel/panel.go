// Package panel holds the browser panel, as built from web/.
package panel

import (
	"bytes"
	"compress/gzip"
	"embed"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
)

//go:embed dist
var files embed.FS

// mediaTypes is our own table, because the system's may call a script plain
// text, and a browser then refuses to run it.
var mediaTypes = map[string]string{
	".html":  "text/html; charset=utf-8",
	".js":    "text/javascript; charset=utf-8",
	".css":   "text/css; charset=utf-8",
	".svg":   "image/svg+xml",
	".txt":   "text/plain; charset=utf-8",
	".woff2": "font/woff2",
}

// Serve answers with the file that a request names, and reports whether there is one.
func Serve(w http.ResponseWriter, r *http.Request) bool {
	name := "dist" + r.URL.Path
	if r.URL.Path == "/" {
		name += "index.html"
	}
	content, err := files.ReadFile(name)
	if err != nil {
		return false
	}
	h := w.Header()
	h.Set("Content-Type", mediaTypes[path.Ext(name)])
	h.Set("Vary", "Accept-Encoding")
	if strings.HasPrefix(name, "dist/assets/") {
		// Their names change with their content.
		h.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if path.Ext(name) != ".woff2" && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		content = compressed(name, content)
		h.Set("Content-Encoding", "gzip")
	}
	h.Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content) // nobody is left to tell
	return true
}

var zipped sync.Map // of a file's name to its gzip

func compressed(name string, content []byte) []byte {
	if known, ok := zipped.Load(name); ok {
		return known.([]byte)
	}
	var out bytes.Buffer
	z, _ := gzip.NewWriterLevel(&out, gzip.BestCompression) // the level is valid
	_, _ = z.Write(content)                                 // a buffer takes all
	_ = z.Close()
	zipped.Store(name, out.Bytes())
	return out.Bytes()
}
