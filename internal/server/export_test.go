package server

import (
	"net/http"
	"sync"

	"github.com/superfarm/superfarm/api"
)

// MountedRoutes returns the scope of every pattern that a server mounts.
func MountedRoutes() map[string]api.Scope {
	scopes := map[string]api.Scope{}
	for pattern, r := range bare().routes {
		scopes[pattern] = r.scope
	}
	return scopes
}

// MountUndeclared tries to mount a handler whose route has no scope.
func MountUndeclared() { guardedMux{bare()}.HandleFunc("GET /api/backdoor", http.NotFound) }

func bare() *Server { return New(Options{Metrics: NewMetrics()}) }

// IsSocket reports whether a pattern is that of a WebSocket.
func IsSocket(pattern string) bool { return mounted().routes[pattern].socket }

// IsAudited reports whether a pattern is that of a reading which the audit log records.
func IsAudited(pattern string) bool { return mounted().routes[pattern].audited }

var mounted = sync.OnceValue(bare)

// Hears reports whether a caller is told of a topic.
var Hears = hears
