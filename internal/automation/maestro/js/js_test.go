package js

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/automation/outbound"
	"github.com/superfarm/superfarm/lab"
)

func engine(t testing.TB, o Options) *Engine {
	if o.Timeout == 0 {
		o.Timeout = time.Minute
	}
	e := New(o)
	t.Cleanup(e.Close)
	return e
}

func expands(t *testing.T, e *Engine, text, want string) {
	t.Helper()
	if got, err := e.Expand(t.Context(), text); got != want || err != nil {
		t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
	}
}

func fails(t *testing.T, e *Engine, script, want string) Error {
	t.Helper()
	err := e.Run(t.Context(), script)
	failure, ok := errors.AsType[*Error](err)
	if !ok || !strings.Contains(failure.Message, want) {
		t.Fatalf("%.60s: got %v, want %q", script, err, want)
	}
	return *failure
}

func TestExpand(t *testing.T) {
	e := engine(t, Options{})
	e.Set("NAME", "Zoë")
	e.Set("TRAP", "${1+1}")
	e.Set("output", "not this")
	e.Set("Map", "a variable")
	e.Copy("copied")
	for _, c := range [][2]string{
		{"${NAME.toUpperCase()} and ${ 1 + 1 }${}", "ZOË and 2"},
		{`\${NAME} costs $5, ${TRAP}`, "${NAME} costs $5, ${1+1}"},
		{"${NOBODY} ${NOBODY || 'else'} ${null}", "undefined else null"},
		{"${output.list = [1, {a: 2}]}", `[1,{"a":2}]`},
		{"${output.list[1].a / 4}", "0.5"},
		{"${var v = 1; let l = 2; g = 3; v + l + g}", "6"},
		{"${[typeof v, typeof l, typeof g, typeof host, typeof source].join()}", strings.Repeat("undefined,", 4) + "undefined"},
		{"${maestro.platform} ${maestro.copiedText + '!'}", "android copied!"},
		{`${json('{"a": [7]}').a[0]} ${relativePoint(0.131, 0.5)}`, "7 14%,50%"},
		{"${Map + '!'}", "a variable!"},
		{"${faker.number().numberBetween(3, 4)} ${faker.number().digits(5).length}", "3 5"},
		{`${faker.expression("#{number.number_between '7' '8'}")}`, "7"},
		{"${new Date(0).getTimezoneOffset()}", "0"},
	} {
		expands(t, e, c[0], c[1])
	}
}

func TestOnlySoManySandboxesAreAtWork(t *testing.T) {
	for range maxAtWork - 1 {
		places <- struct{}{}
		t.Cleanup(func() { <-places })
	}
	first, second := engine(t, Options{}), engine(t, Options{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		expands(t, second, "${1 + 1}", "2") // in the place of the one that waits for this reply
	}))
	defer server.Close()
	first.options.Hosts = []string{server.Listener.Addr().String()}
	expands(t, first, "${http.get('"+server.URL+"').status}", "200")

	expands(t, first, "${output.big = new ArrayBuffer(40e6), 1}", "1")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := second.Run(ctx, "1"); !errors.Is(err, context.DeadlineExceeded) || len(places) != maxAtWork {
		t.Errorf("beside one that holds much memory: %v, with %d places taken", err, len(places))
	}
	expands(t, first, "${delete output.big}", "true")
	expands(t, second, "${1 + 1}", "2")
}

func TestAVariableNeedsNoSandbox(t *testing.T) {
	e := engine(t, Options{})
	e.Set("A", "1")
	if expands(t, e, "${A} ${ A }", "1 1"); e.child != nil {
		t.Error("a variable started the sandbox")
	}
	if expands(t, e, "${A + A}", "11"); e.child == nil {
		t.Error("a sum did not")
	}
}

func TestScopes(t *testing.T) {
	e := engine(t, Options{})
	e.Set("A", "outer")
	leave := e.Scope()
	e.Set("A", "inner")
	e.Set("B", "b")
	e.Set("Object", "o")
	expands(t, e, "${output.kept = A + B + Object}", "innerbo")
	leave()
	expands(t, e, "${A} ${B} ${output.kept} ${typeof Object}", "outer undefined innerbo function")
}

func TestLog(t *testing.T) {
	var lines []string
	e := engine(t, Options{Log: func(line string) { lines = append(lines, line) }})
	lab.Check(t, e.Run(t.Context(), "console.log('a', 1, {b: 2}); console.error('x'.repeat(5000)); for (let i = 0; i < 1e4; i++) console.log(i)"))
	if lines[0] != `a 1 {"b":2}` || len(lines[1]) > 100 || len(lines) != maxLogs+1 {
		t.Errorf("%d lines: %.100q", len(lines), lines[:2])
	}
}

func TestErrorsHaveTheirPlace(t *testing.T) {
	e := engine(t, Options{})
	expands(t, e, "${output.a = 1}", "1")
	for script, want := range map[string]Error{
		"let a;\n  a.b.c":             {2, 5, "TypeError: Cannot read property 'b' of undefined"},
		"\n\nlet x = ;":               {3, 9, "SyntaxError: Unexpected token ;"},
		"\nthrow new Error('no way')": {2, 7, "Error: no way"},
	} {
		if got := fails(t, e, script, want.Message); got.Line != want.Line || got.Column != want.Column {
			t.Errorf("%q: got %+v, want %+v", script, got, want)
		}
	}
	expands(t, e, "${output.a}", "1")
}

func TestARunawayIsStopped(t *testing.T) {
	for _, script := range []string{
		"for (;;) try { for (;;); } catch {}",
		"/^(?=a)(a+)+b/.test('a'.repeat(60))",
		"Array.prototype.indexOf.call({length: 2 ** 53 - 1}, 1)",
	} {
		e := engine(t, Options{Timeout: 100 * time.Millisecond})
		fails(t, e, script, "stopped after 100ms")
		e.options.Timeout = time.Minute
		expands(t, e, "${/^(?=a)(a+)+b/.test('aab')}", "true")
	}
}

func TestMemoryAndStackAreBounded(t *testing.T) {
	e := engine(t, Options{})
	for script, want := range map[string]string{
		"'x'.repeat(2 ** 15).repeat(2 ** 15)":                                     "more memory",
		"new ArrayBuffer(2 ** 40)":                                                "more memory",
		"let s = 'x'; for (;;) s += s":                                            "string length",
		"const all = []; for (;;) all.push(new ArrayBuffer(2 ** 20))":             "more memory",
		"const m = {}; for (let i = 0; ; i++) m[i] = 'x'.repeat(1e3).repeat(1e3)": "more memory",
		"let a = []; for (let i = 0; i < 1e5; i++) a = [a]; a.flat(Infinity)":     "the script was stopped",
		"(function f() { f() })()":                                                "calls in progress",
		strings.Repeat("[", 200_000):                                              "nesting depth",
	} {
		fails(t, e, script, want)
	}
	expands(t, e, "${'x'.repeat(4096).repeat(4096).length} ${(function f(n) { return n && f(n - 1) + 1 })(1000)}", "16777216 1000")
	expands(t, e, "${(function f(n) { return n && [n - 1].map(f)[0] + 1 })(500)}", "500")
	e.Set("HALF", strings.Repeat("x", maxValue/2+1))
	for _, text := range []string{"${HALF + HALF}", "${HALF}${HALF}"} {
		if _, err := e.Expand(t.Context(), text); err == nil || !strings.Contains(err.Error(), "too long") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	e := engine(t, Options{Log: func(string) { cancel(io.ErrClosedPipe) }})
	if err := e.Run(ctx, "console.log(); for (;;);"); !errors.Is(err, io.ErrClosedPipe) || e.child != nil {
		t.Errorf("got %v", err)
	}
}

func TestNothingOfTheHostIsInReach(t *testing.T) {
	t.Setenv("MAESTRO_TOKEN", "of the daemon")
	e := engine(t, Options{})
	expands(t, e, "${[MAESTRO_TOKEN, require, process, Java, load, read, fetch].join('')}${typeof http}", "object")
	if slices.ContainsFunc(e.child.cmd.Environ(), func(v string) bool { return strings.Contains(v, "MAESTRO") }) {
		t.Error("the sandbox has the daemon's environment")
	}
	// By default goja reads this file, and fails as it is no source map.
	file := filepath.ToSlash(lab.WriteFile(t, t.TempDir(), "private.map", "private"))
	lab.Check(t, e.Run(t.Context(), "1\n//# sourceMappingURL=file://"+file))
	lab.Check(t, e.Run(t.Context(), fmt.Sprintf("eval(%q); new Function(%[1]q + '\\n')", "1\n//# sourceMappingURL=file://"+file)))
}

func TestHTTP(t *testing.T) {
	var reached atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, other.URL, http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/big":
			fmt.Fprint(w, strings.Repeat("x", maxBody+1))
		case "/form":
			fmt.Fprint(w, r.FormValue("a"))
		default:
			w.Header().Set("X-Seen", r.Header.Get("Key"))
			w.WriteHeader(http.StatusTeapot)
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, r.Method, " ", string(body))
		}
	}))
	defer server.Close()
	e := engine(t, Options{Hosts: []string{server.Listener.Addr().String()}})
	e.Set("URL", server.URL)
	e.Set("OTHER", other.URL)
	expands(t, e, "${const r = http.post(URL, {body: 'hi', headers: {Key: 7}}); [r.ok, r.status, r.body, r.headers['x-seen']].join()}", "false,418,POST hi,7")
	expands(t, e, "${http.request(URL, {method: 'PATCH'}).body}", "PATCH ")
	expands(t, e, "${http.put(URL + '/form', {multipartForm: {a: 'b'}}).body}", "b")
	fails(t, e, "http.get(OTHER)", "automation.script_hosts")
	fails(t, e, "http.get(URL + '/away')", "automation.script_hosts")
	fails(t, e, "http.get(URL + '/loop')", "redirected more than")
	fails(t, e, "http.get(URL + '/big')", "too large")
	fails(t, e, "http.post(URL, {body: 'x'.repeat(9 << 20)})", "too large")
	fails(t, e, "http.post(URL, {multipartForm: {f: {filePath: 'a'}}})", "no files")
	fails(t, e, "for (;;) try { http.get(OTHER) } catch {}", "1000 requests")
	if reached.Load() != 0 {
		t.Fatal("a host that is not listed was reached")
	}
	e.options.Hosts = append(e.options.Hosts, other.Listener.Addr().String())
	if expands(t, e, "${http.get(URL + '/away').ok}", "true"); reached.Load() != 1 {
		t.Error("a listed host was not reached")
	}
}

func TestAllowedHosts(t *testing.T) {
	hosts := []string{"API.test", "one.test:443", "[::1]"}
	for link, want := range map[string]bool{
		"http://api.test:81/": true, "https://one.test/": true, "http://[::1]:5/": true,
		"http://one.test/": false, "http://sub.api.test/": false, "http://api.test@two.test/": false, "ftp://api.test/": false, "/api.test": false,
	} {
		u, err := url.Parse(link)
		lab.Check(t, err)
		if got := outbound.Listed(hosts, u) == nil; got != want || outbound.Listed(nil, u) == nil {
			t.Errorf("%s: allowed is %t", link, got)
		}
	}
}

func TestLacks(t *testing.T) {
	for source, want := range map[string]string{
		"faker.name().firstName(); const n = faker.name()":          "",
		"// faker.cat().name()\n'faker.dog()' /* faker.ant() */":    "",
		`faker.expression("#{Name.first_name}")`:                    "",
		"\n é = faker.cat().name()":                                 "2:6 faker's cat.name",
		"faker.name().prefix()":                                     "1:1 faker's name.prefix",
		`faker.expression("#{name.lastName} #{cat.breed}")`:         "1:1 faker's cat.breed",
		`http.post(u, {multipartForm: {f: {"filePath": "a.png"}}})`: "1:35 a filePath in a multipartForm",
	} {
		got := ""
		if lack, ok := Lacks(source); ok {
			got = fmt.Sprintf("%d:%d %s", lack.Line, lack.Column, lack.What)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("a ${b} \\${c} $${faker.d().e} ${ {f} }")
	f.Fuzz(func(t *testing.T, text string) {
		var joined strings.Builder
		for _, part := range Split(text) {
			if Lacks(part.Text); part.Script {
				part.Text = "${" + part.Text + "}"
			}
			joined.WriteString(part.Text)
		}
		if unescaped := strings.NewReplacer(`\`, ""); unescaped.Replace(joined.String()) != unescaped.Replace(text) {
			t.Errorf("the parts of %q make %q", text, joined.String())
		}
	})
}

func BenchmarkExpand(b *testing.B) {
	for _, c := range [][2]string{{"variable", "${A}"}, {"expression", "${A + 1}"}, {"first expression", "${A + 1}"}} {
		b.Run(c[0], func(b *testing.B) {
			e := engine(b, Options{})
			e.Set("A", "a")
			for b.Loop() {
				_, err := e.Expand(b.Context(), c[1])
				if lab.Check(b, err); c[0] == "first expression" {
					e.Close()
				}
			}
		})
	}
}
