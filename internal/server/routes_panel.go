package server

import (
	"net/http"

	"github.com/superfarm/superfarm/internal/panel"
)

// servePanel answers a request for one of the panel's files, which hold nothing
// of the farm and so need no token. It reports whether it was one.
func servePanel(x *exchange) bool {
	if x.r.Method != http.MethodGet && x.r.Method != http.MethodHead {
		return false
	}
	return panel.Serve(x.w, x.r)
}
