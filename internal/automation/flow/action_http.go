package flow

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

const maxHeaders = 50

var (
	methods  = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
	saveKeys = []string{"var", "json", "header", "regex"}
	// ownHeaders say where a request goes and where it ends.
	ownHeaders = []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade"}
	pastHost   = regexp.MustCompile(`^[^/?#]*://[^/?#]*[/?#]`)
)

// HTTP sends a request from the farm's machine.
type HTTP struct {
	Method  string
	URL     Text
	Headers []Header
	Body    Text
	// Statuses are those that pass. With none, any from 200 to 299 does.
	Statuses []int
	Save     *Saving // may be nil
}

// Header is one header of a request.
type Header struct {
	Name  string
	Value Text
}

// Saving says which part of an answer goes in a variable: a header, a place in its JSON, or else its body.
type Saving struct {
	Variable string
	Header   string
	Path     []string
	// Pattern is as a Set's.
	Pattern Text
}

func readHTTP(m mapping) Action {
	p, a := m.p, HTTP{Method: "GET"}
	if n := m.required("url", `a url, as in "http: https://example.com/reset"`); n != nil {
		if s, ok := p.scalar(n, "url"); ok {
			a.URL = p.withSecrets(n, splitRequest(s))
			p.checkURL(n, a)
		}
	}
	a.Headers = p.headers(m.given("headers"))
	if n := m.get("body"); n != nil {
		a.Method, a.Body = "POST", p.body(n)
	}
	a.Method = value(m, "method", a.Method, "one of "+listed(methods), func(n *yamldoc.Node) (string, bool) {
		method := strings.ToUpper(n.Value)
		return method, slices.Contains(methods, method)
	})
	if n := m.get("body"); n != nil && (a.Method == http.MethodGet || a.Method == http.MethodHead) {
		p.problem(n, "%s sends no body; use the method POST, or put the values in the url", a.Method)
	}
	for _, n := range p.list(m.get("status"), "status", 20) {
		if status, ok := n.Int(); ok && 200 <= status && status <= 599 {
			a.Statuses = append(a.Statuses, status)
		} else {
			p.problem(n, "status must be a number from 200 to 599, or a list of them")
		}
	}
	if n := m.get("save"); n != nil {
		a.Save = p.saving(n)
	}
	return a
}

func (p *parser) checkURL(at *yamldoc.Node, a HTTP) {
	sample := Values{}
	for _, name := range a.URL.Variables() {
		sample[name] = "1"
	}
	// One that begins with a variable may get its scheme and host from it.
	if len(a.URL.parts) > 0 && a.URL.parts[0].variable {
		if a.URL.parts = slices.Clone(a.URL.parts); len(a.URL.parts) > 1 && strings.HasPrefix(a.URL.parts[1].text, "://") {
			a.URL.parts[0] = part{text: "https"}
		} else {
			a.URL.parts[0] = part{text: "https://host"}
		}
	}
	if _, err := a.Address(sample, nil); err != nil {
		p.problem(at, "%v", err)
	}
}

func (p *parser) headers(n *yamldoc.Node) (headers []Header) {
	switch {
	case n == nil:
		return nil
	case n.Kind != yamldoc.Map:
		p.problem(n, "headers takes a mapping, not %s; write {Name: VALUE}", n.Kind)
	case len(n.Fields) > maxHeaders:
		p.problem(n, "there are too many headers: the limit is %d", maxHeaders)
		return nil
	}
	for _, f := range n.Fields {
		if name := f.Key.Value; p.checkHeader(f.Key, name) && slices.Contains(ownHeaders, http.CanonicalHeaderKey(name)) {
			p.problem(f.Key, "the farm sets the header %s itself; remove it", name)
		}
		s, _ := p.scalar(f.Value, "the header")
		headers = append(headers, Header{f.Key.Value, p.withSecrets(f.Value, splitRequest(strings.TrimSpace(s)))})
	}
	return headers
}

func (p *parser) checkHeader(at *yamldoc.Node, name string) bool {
	if !httpguts.ValidHeaderFieldName(name) {
		p.problem(at, "%.40q cannot name a header; use letters, digits and dashes, as in X-Api-Key", name)
		return false
	}
	return true
}

// body reads a text, or a mapping or a list as JSON.
func (p *parser) body(n *yamldoc.Node) (t Text) {
	if n.Kind == yamldoc.Map || n.Kind == yamldoc.List {
		p.appendJSON(&t, n)
		return t
	}
	s, _ := p.scalar(n, "body")
	return p.withSecrets(n, splitBody(s))
}

// splitBody is splitRequest where }} closes two objects of JSON, unless it closes a {{.
func splitBody(s string) (t Text) {
	for s != "" {
		plain, rest, doubled := strings.Cut(s, "{{")
		for piece := range strings.SplitAfterSeq(plain, "}") {
			t.parts = append(t.parts, splitRequest(piece).parts...)
		}
		inside, after, closed := strings.Cut(rest, "}}")
		if s = after; closed {
			t.parts = append(t.parts, part{text: "{" + inside + "}"})
		} else if doubled {
			t.parts, s = append(t.parts, part{text: "{"}), rest
		}
	}
	return t
}

func (p *parser) appendJSON(t *Text, n *yamldoc.Node) {
	write := func(s string) { t.parts = append(t.parts, part{text: s}) }
	switch {
	case p.bareVariable(n):
	case n.Kind == yamldoc.Null:
		write("null")
	case n.Kind == yamldoc.List:
		write("[")
		for i, item := range n.Items {
			write(strings.Repeat(",", min(i, 1)))
			p.appendJSON(t, item)
		}
		write("]")
	case n.Kind == yamldoc.Map:
		write("{")
		for i, f := range n.Fields {
			if names := splitRequest(f.Key.Value).Secrets(); len(names) > 0 {
				p.problem(f.Key, misplaced, names[0])
			}
			write(strings.Repeat(",", min(i, 1)) + `"` + inJSON(f.Key.Value) + `":`)
			p.appendJSON(t, f.Value)
		}
		write("}")
	case !n.Quoted && json.Valid([]byte(n.Value)):
		write(n.Value) // a number, true or false
	default:
		s, _ := p.scalar(n, "a value of body")
		write(`"`)
		for _, piece := range p.withSecrets(n, splitRequest(s)).parts {
			if !piece.variable {
				piece.text = inJSON(piece.text)
			}
			t.parts = append(t.parts, piece)
		}
		write(`"`)
	}
}

func inJSON(s string) string {
	quoted, _ := json.Marshal(s) // any string has a form
	return string(quoted[1 : len(quoted)-1])
}

func (p *parser) saving(n *yamldoc.Node) *Saving {
	m := p.fields(n, syntax{name: "save", fields: saveKeys, bare: "var"})
	m.name = "save"
	s := &Saving{Variable: p.settable(m.required("var", "a name, as in save: {var: code, json: data.code}"))}
	if n := m.get("json"); n != nil {
		path, ok := p.scalar(n, "json")
		path = strings.NewReplacer("[", ".", "]", "").Replace(strings.TrimPrefix(path, "$"))
		if s.Path = strings.Split(strings.TrimPrefix(path, "."), "."); ok && slices.Contains(s.Path, "") {
			p.problem(n, "json takes keys and positions with dots between them, as in items.0.id")
		}
	}
	if n := m.get("header"); n != nil {
		if name, ok := p.scalar(n, "header"); ok && s.Path != nil {
			p.problem(n, "save takes one of json and header; remove one")
		} else if ok && p.checkHeader(n, name) {
			s.Header = name
		}
	}
	if n := m.get("regex"); n != nil {
		s.Pattern = p.pattern(n, "regex")
	}
	return s
}

// The query is left out: it is where keys are put.
func (a HTTP) summary(v Values) string {
	address, _, _ := strings.Cut(a.URL.Expand(v), "?")
	return "http " + a.Method + " " + address
}

// Secrets returns the names of the vault's secrets that the request holds.
func (a HTTP) Secrets() []string {
	names := append(a.URL.Secrets(), a.Body.Secrets()...)
	for _, h := range a.Headers {
		names = append(names, h.Value.Secrets()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Address returns the request's URL. A value in its path or query is escaped, and
// a secret can be nowhere else, so the host is the same without the secrets' values.
func (a HTTP) Address(values, secrets Values) (*url.URL, error) {
	var out strings.Builder
	for _, p := range a.URL.parts {
		var escape func(string) string
		switch {
		case p.secret != "" && !pastHost.MatchString(out.String()):
			return nil, errors.New("a secret cannot be in a url's host; put it in a header, or after the / that follows the host")
		case strings.Contains(out.String(), "?"):
			escape = url.QueryEscape
		case pastHost.MatchString(out.String()):
			escape = url.PathEscape
		}
		out.WriteString(Text{parts: []part{p}}.Fill(values, secrets, escape))
	}
	u, err := url.Parse(strings.TrimSpace(out.String()))
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("the url must be http:// or https://, a host and perhaps a path, as in https://example.com/reset")
	case u.User != nil:
		return nil, errors.New("the url holds a user name; send that in the header Authorization")
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, nil
}

// Content returns the request's body, with each value escaped as its Content-Type
// needs. If header has none, it is given one.
func (a HTTP) Content(header http.Header, values, secrets Values) string {
	if a.Body.IsZero() {
		return ""
	}
	if header.Get("Content-Type") == "" {
		header.Set("Content-Type", "text/plain; charset=utf-8")
		if first := a.Body.parts[0]; first.secret == "" && !first.variable && strings.IndexAny(strings.TrimSpace(first.text), "{[") == 0 {
			header.Set("Content-Type", "application/json")
		}
	}
	switch kind := strings.ToLower(header.Get("Content-Type")); {
	case strings.Contains(kind, "json"):
		return a.Body.Fill(values, secrets, inJSON)
	case strings.Contains(kind, "x-www-form-urlencoded"):
		return a.Body.Fill(values, secrets, url.QueryEscape)
	}
	return a.Body.Fill(values, secrets, nil)
}

// Expects reports whether an answer with a status passes.
func (a HTTP) Expects(status int) bool {
	return slices.Contains(a.Statuses, status) || len(a.Statuses) == 0 && status/100 == 2
}

// Expected gives the statuses that pass in words.
func (a HTTP) Expected() string {
	var words []string
	for _, status := range a.Statuses {
		words = append(words, strconv.Itoa(status))
	}
	return cmp.Or(strings.Join(words, " or "), "one from 200 to 299")
}
