package flow

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWhereASecretMayBeNamed(t *testing.T) {
	const elsewhere = "a secret of the vault can only be"
	for step, want := range map[string]string{
		`type: "{secret.a}"`:                                                 "",
		`type: "{{secret.a}}"`:                                               "",
		`http: "{base}/{secret.a}?b={secret.b.c}"`:                           "",
		`type: {secret.a}`:                                                   `write "{secret.a}"`,
		`type: "x{secret.a}"`:                                                elsewhere,
		`type: {text: a, into: "{secret.a}"}`:                                elsewhere,
		`tap: "regex:{secret.a}"`:                                            elsewhere,
		`assert: {equals: ["{secret.a}", b]}`:                                elsewhere,
		`set: {var: a, value: "{secret.a}"}`:                                 elsewhere,
		`set: {var: a, from: b, regex: "{secret.a}"}`:                        elsewhere,
		`fail: "{secret.a}"`:                                                 elsewhere,
		`screenshot: "{secret.a}"`:                                           elsewhere,
		`{home: true, label: "{secret.a}"}`:                                  elsewhere,
		`{call: b, with: {c: "{secret.a}"}}`:                                 elsewhere,
		`http: {url: "https://a.test", save: {var: a, regex: "{secret.a}"}}`: elsewhere,
		`http: {url: "https://a.test", body: {"{secret.a}": 1}}`:             elsewhere,
		`http: "https://{secret.a}.a.test/"`:                                 "cannot be in a url's host",
		`http: "https://a.test{secret.a}"`:                                   "cannot be in a url's host",
		`http: "{base}{secret.a}"`:                                           "cannot be in a url's host",
		`http: "{secret.a}"`:                                                 "cannot be in a url's host",
	} {
		f, err := Parse("f.yaml", []byte("steps:\n  - "+step))
		if err == nil {
			in := Inputs{Stored: func(string) bool { return true }, Vault: func(string) error { return nil }, Lacks: func(string) bool { return true }}
			wantProblem(t, step+", with no such secret", f.Check(in), "")
			in.Lacks = func(string) bool { return false }
			err = f.Check(in)
		}
		wantProblem(t, step, err, want)
	}
}

func TestMistakesInRequests(t *testing.T) {
	for request, want := range map[string]string{
		`{url: "{scheme}://a.test:{port}"}`:                          "",
		`{method: GET}`:                                              "needs a url",
		`a.test/b`:                                                   "must be http:// or https://",
		`"file:///a"`:                                                "must be http:// or https://",
		`"https://me:pw@a.test"`:                                     "user name",
		`{url: "http://a.test", method: CONNECT}`:                    "method must be one of",
		`{url: "http://a.test", method: GET, body: a}`:               "sends no body",
		`{url: "http://a.test", headers: {host: b}}`:                 "sets the header host itself",
		`{url: "http://a.test", headers: {"a b": c}}`:                "cannot name a header",
		`{url: "http://a.test", headers: [a]}`:                       "takes a mapping",
		`{url: "http://a.test", status: ok}`:                         "status must be a number",
		`{url: "http://a.test", save: {json: a}}`:                    "save needs a name",
		`{url: "http://a.test", save: serial}`:                       "choose another name",
		`{url: "http://a.test", save: {var: a, json: ""}}`:           "keys and positions",
		`{url: "http://a.test", save: {var: a, json: b, header: c}}`: "one of json and header",
	} {
		_, err := Parse("f.yaml", []byte("steps:\n  - http: "+request))
		wantProblem(t, request, err, want)
	}
}

func TestNoSecretChangesWhereARequestGoes(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"https://", "a.test", "/", "?", "#", "@", ":", "1", `\`, " ", "{v}", "{secret.s}"})
	text := func(t *rapid.T, name string) string {
		return strings.Join(rapid.SliceOfN(pieces, 0, 5).Draw(t, name), "")
	}
	rapid.Check(t, func(t *rapid.T) {
		a := HTTP{URL: splitRequest(rapid.SampledFrom([]string{"https://a.test", "{v}"}).Draw(t, "start") + text(t, "url"))}
		values, secret := Values{"v": text(t, "v")}, text(t, "secret")
		without, err := a.Address(values, nil)
		if err != nil {
			return
		}
		with, err := a.Address(values, Values{"s": secret})
		if err != nil || (url.URL{Scheme: with.Scheme, Host: with.Host}) != (url.URL{Scheme: without.Scheme, Host: without.Host}) {
			t.Fatalf("%v became %v, %v", without, with, err)
		}
	})
}
