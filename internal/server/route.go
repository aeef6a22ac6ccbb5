package server

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Besides a scope, a route can declare one of these.
const (
	// scopePublic needs no token.
	scopePublic api.Scope = "public"
	// scopeAny needs a token, of whatever scope.
	scopeAny api.Scope = "any"
)

// route declares one operation.
type route struct {
	id      string
	pattern string // as for http.ServeMux: "GET /api/tasks/{id}"
	scope   api.Scope
	summary string
	// status is that of a success; 0 means 200.
	status int

	// upload routes stream their body, instead of taking JSON.
	upload bool
	// bulky routes take JSON that may hold a whole file.
	bulky bool
	// signed routes read their body byte for byte, to check a signature of it.
	signed bool
	// socket routes may authenticate after the upgrade.
	socket bool
	// messages has a value of each type of a socket's JSON messages.
	messages []any
	// secret routes answer with a credential, which must not be stored for a replay.
	secret bool
	// audited marks a read that is recorded as changes are.
	audited bool
	// produces is the media type of an answer that is not JSON.
	produces string
	// ranged routes answer a Range header, as http.ServeContent does.
	ranged bool
	// yields marks a route that gives way to another which some of its paths match too.
	yields bool
}

// guardedMux is the only way to mount a handler, and takes none whose route has
// not declared a scope.
type guardedMux struct{ s *Server }

func (m guardedMux) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	declared := m.s.routes[pattern]
	if declared.scope == "" {
		panic("server: the route " + pattern + " declares no scope")
	}
	guarded := m.s.guard(declared, http.HandlerFunc(handler))
	if !declared.yields {
		m.s.mux.Handle(pattern, guarded)
		return
	}
	// With a wildcard for its last word it is the less specific of the two.
	folder, last := path.Split(pattern)
	m.s.mux.HandleFunc(folder+"{last}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("last") == last {
			guarded.ServeHTTP(w, r)
		} else {
			exchangeOf(r.Context()).fail(errNoRoute)
		}
	})
}

func (m guardedMux) ServeHTTP(w http.ResponseWriter, r *http.Request) { m.s.ServeHTTP(w, r) }

// none is the input of a route that takes none.
type none struct{}

// body is an input or an output that is a JSON body alone.
type body[T any] struct{ Body T }

// handle mounts a route that answers with JSON. I is a huma input.
func handle[I, O any](s *Server, r route, do func(context.Context, *auth.Caller, *I) (O, error)) {
	huma.Register(s.api, s.declare(r), func(ctx context.Context, in *I) (*body[O], error) {
		x := exchangeOf(ctx)
		answer, err := do(ctx, x.caller, in)
		if err != nil {
			return nil, x.humaError(err)
		}
		x.noteAnswer(answer)
		s.tellPassedOver(x, in, answer)
		return &body[O]{answer}, nil
	})
	if r.upload {
		// Only now: told beforehand, huma would read the whole body itself.
		_, path, _ := strings.Cut(r.pattern, " ")
		file := &huma.Schema{Type: huma.TypeString, Format: "binary"}
		s.api.OpenAPI().Paths[path].Post.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
			"application/octet-stream": {Schema: file},
			"multipart/form-data":      {Schema: &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{"file": file}}},
		}}
	}
}

// post mounts a route that hands its JSON body to a service method as it is.
func post[I, O any](s *Server, r route, do func(context.Context, *auth.Caller, I) (O, error)) {
	handle(s, r, func(ctx context.Context, caller *auth.Caller, in *body[I]) (O, error) {
		answer, err := do(ctx, caller, in.Body)
		if err == nil {
			exchangeOf(ctx).noteRequest(in.Body)
		}
		return answer, err
	})
}

// postTask is post for a method that starts a task.
func postTask[I any](s *Server, r route, do func(context.Context, *auth.Caller, I) (api.Task, error)) {
	r.status = http.StatusAccepted
	post(s, r, func(ctx context.Context, caller *auth.Caller, in I) (api.TaskAnswer, error) {
		return taskAnswer(do(ctx, caller, in))
	})
}

func taskAnswer(t api.Task, err error) (api.TaskAnswer, error) { return api.TaskAnswer{Task: t}, err }

// stream mounts a route that writes its own answer.
func stream[I any](s *Server, r route, do func(*exchange, *I) error) {
	op := s.declare(r)
	op.Responses = map[string]*huma.Response{"default": errorResponse(s.api)}
	if r.socket {
		op.DefaultStatus = http.StatusSwitchingProtocols
		// OpenAPI has no word for these, and huma drops a schema that nothing refers to.
		var messages []*huma.Schema
		for _, m := range r.messages {
			messages = append(messages, s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(m), true, ""))
		}
		op.Extensions["x-messages"] = messages
	} else {
		op.Responses["200"] = &huma.Response{Description: "OK", Content: map[string]*huma.MediaType{r.produces: {}}}
	}
	if r.ranged {
		op.Responses["206"] = &huma.Response{Description: "The range that was asked for", Content: op.Responses["200"].Content}
		op.Responses["416"] = &huma.Response{Description: "There is no such range", Content: map[string]*huma.MediaType{"text/plain": {}}}
	}
	huma.Register(s.api, op, func(ctx context.Context, in *I) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(huma.Context) {
			x := exchangeOf(ctx)
			if r.produces != "" {
				x.w.Header().Set("Content-Type", r.produces)
			}
			if err := do(x, in); err != nil {
				x.fail(err)
			}
		}}, nil
	})
}

func (s *Server) declare(r route) huma.Operation {
	s.routes[r.pattern] = r
	method, path, _ := strings.Cut(r.pattern, " ")
	tag, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, "/api"), "/"), "/")
	op := huma.Operation{
		OperationID: r.id, Method: method, Path: path, Summary: r.summary, Tags: []string{tag},
		DefaultStatus: cmp.Or(r.status, http.StatusOK),
		Extensions:    map[string]any{"x-scope": r.scope},
		// The guard has applied the limits on size and time by then.
		MaxBodyBytes: -1, BodyReadTimeout: -1,
	}
	if r.scope != scopePublic {
		op.Security = []map[string][]string{{"token": {}}, {"session": {}}}
	}
	if r.replayable() {
		op.Parameters = []*huma.Param{{
			Name: idempotencyHeader, In: "header", Description: "A repeat with the same key gets the first answer, and does nothing.",
			Schema: &huma.Schema{Type: huma.TypeString, MaxLength: new(maxIdempotencyKey)},
		}}
	}
	return op
}

// purpose is the summary, to follow "to".
func (r route) purpose() string { return strings.ToLower(r.summary[:1]) + r.summary[1:] }

func (r route) replayable() bool {
	return strings.HasPrefix(r.pattern, "POST ") && !r.secret && r.scope != api.ScopeRead
}
