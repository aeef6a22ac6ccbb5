package promises_test

import (
	"slices"
	"strings"
	"testing"
)

type content map[string]struct{ Schema *schema }

type operation struct {
	OperationID string
	Scope       string    `json:"x-scope"`
	Messages    []*schema `json:"x-messages"`
	Parameters  []struct {
		Name, In string
		Required bool
		Schema   *schema
	}
	RequestBody struct {
		Required bool
		Content  content
	}
	Responses map[string]struct{ Content content }
}

// scopes runs from the one that anybody has to the rarest.
var scopes = []string{"public", "any", "read", "operate", "admin"}

// routeSurface has each route of an OpenAPI document, with all that it takes and gives.
func routeSurface(t *testing.T, document []byte) surface {
	doc := decode[struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]*schema }
	}](t, document)
	r := reader{surface{}, doc.Components.Schemas}
	for path, methods := range doc.Paths {
		for method, op := range methods {
			r.readOperation(strings.ToUpper(method)+" "+path, op)
		}
	}
	return r.surface
}

func (r reader) readOperation(route string, op operation) {
	r.add(route, "named "+op.OperationID)
	for _, scope := range scopes[slices.Index(scopes, op.Scope):] {
		r.add(route, "for "+scope)
	}
	for _, p := range op.Parameters {
		r.read(sent, route+" "+p.In+" "+p.Name, p.Schema)
		if p.Required {
			r.add(route, needs+p.Name)
		}
	}
	if op.RequestBody.Required {
		r.add(route, needs+"a body")
	}
	for kind, body := range op.RequestBody.Content {
		r.add(route, "takes "+kind)
		r.read(sent, route+" body", body.Schema)
	}
	for status, response := range op.Responses {
		r.add(route, "answers "+status)
		for kind, body := range response.Content {
			r.read(received, route+" "+status+" "+kind, body.Schema)
		}
	}
	for _, message := range op.Messages {
		r.read(received, route+" messages", message)
	}
}

func TestAChangedRouteIsJudged(t *testing.T) {
	const before = `{"paths":{"/a":{"get":{"x-scope":"operate","parameters":[{"name":"q","in":"query","required":false,"schema":{"type":"string"}}],
		"responses":{"200":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/A"}}}}}}}},
		"components":{"schemas":{"A":{"properties":{"id":{"type":"integer"},"next":{"$ref":"#/components/schemas/A"}}}}}}`
	for _, c := range []struct{ old, now, words string }{
		{`"get"`, `"post"`, "GET /a is gone"},
		{`"operate"`, `"admin"`, `GET /a lost "for operate"`},
		{`"q"`, `"query"`, "GET /a query q is gone"},
		{`false`, `true`, "GET /a now needs q"},
		{`"200"`, `"202"`, `GET /a lost "answers 200"`},
		{`"id"`, `"key"`, "received A.id is gone"},

		{`"operate"`, `"read"`, ""},
		{`"id"`, `"key":{},"id"`, ""},
	} {
		wantBreaks(t, routeSurface(t, []byte(before)), routeSurface(t, []byte(strings.Replace(before, c.old, c.now, 1))), c.words)
	}
}
