package mcp

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	// formLife is how long a consent page can be answered.
	formLife      = 15 * time.Minute
	maxQueryBytes = 4 << 10
)

var (
	//go:embed consent.html
	consentHTML string
	//go:embed consent.css
	consentCSS string

	consentPage = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(consentHTML)) })

	// contentPolicy has no form-action: Chromium holds each redirect after a form to it,
	// and a client's callback may lead on to anywhere. The page has no script.
	contentPolicy = func() string {
		sum := sha256.Sum256([]byte(consentCSS))
		return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
	}()
)

// consent is a sound request for it.
type consent struct {
	api.OAuthQuestion
	request api.OAuthRequest
	state   string
}

// page is what consent.html shows. With no Request it has only the Problem.
type page struct {
	api.OAuthQuestion
	Style    template.CSS
	Request  string
	Remote   string // the redirect's host, if that is another machine
	Androids string
	Problem  string
}

// ask shows the consent page. A bad request is never redirected: anybody can
// register an address, and this would then be a way to send people there.
func (d *door) ask(w http.ResponseWriter, r *http.Request) {
	c, err := d.checkRequest(r, r.URL.RawQuery)
	if err != nil {
		show(w, page{}, err)
		return
	}
	show(w, c.page(d.forms.seal(r.URL.RawQuery, time.Now().Add(formLife))), nil)
}

func (d *door) checkRequest(r *http.Request, query string) (c consent, _ error) {
	if len(query) > maxQueryBytes {
		return c, invalid("invalid_request", fmt.Sprintf("the request has more than %d bytes", maxQueryBytes))
	}
	params, err := parseParams(query)
	if err = cmp.Or(err, d.checkResource(params)); err != nil {
		return c, err
	}
	c.state, c.request = params.Get("state"), api.OAuthRequest{
		ClientID: params.Get("client_id"), RedirectURI: params.Get("redirect_uri"), ResponseType: params.Get("response_type"),
		CodeChallenge: params.Get("code_challenge"), CodeChallengeMethod: params.Get("code_challenge_method"),
	}
	c.OAuthQuestion, err = reach(r.Context(), d.Revive, func() (api.OAuthQuestion, error) { return d.Farm.CheckOAuthRequest(r.Context(), c.request) })
	return c, err
}

// decide takes the owner's answer. No cookie counts here, so each yes carries its own proof.
func (d *door) decide(w http.ResponseWriter, r *http.Request) {
	form, err := readForm(r)
	query, fresh := d.forms.open(form.Get("request"))
	if err == nil && !fresh {
		err = invalid("invalid_request", "this page is too old, or is not this server's; connect again from the client")
	}
	var c consent
	if err == nil {
		c, err = d.checkRequest(r, query)
	}
	if err != nil {
		show(w, page{}, err)
		return
	}
	if form.Get("answer") != "allow" {
		c.redirect(w, r, url.Values{"error": {"access_denied"}})
		return
	}
	code, err := d.Farm.ConsentOAuth(r.Context(), api.OAuthConsent{Request: c.request, Proof: form.Get("proof"), TOTP: form.Get("totp"), Androids: form.Get("androids")})
	if err != nil {
		again := c.page(form.Get("request"))
		again.Androids = form.Get("androids")
		show(w, again, err)
		return
	}
	c.redirect(w, r, url.Values{"code": {code.Code}})
}

// redirect uses 303, after which a browser does not send the form on.
func (c consent) redirect(w http.ResponseWriter, r *http.Request, answer url.Values) {
	answer.Set("iss", baseURL(r))
	if c.state != "" {
		answer.Set("state", c.state)
	}
	joint := "?"
	if strings.Contains(c.RedirectURI, "?") {
		joint = "&"
	}
	w.Header().Set("Location", c.RedirectURI+joint+answer.Encode())
	w.WriteHeader(http.StatusSeeOther)
}

func (c consent) page(sealed string) page {
	p := page{OAuthQuestion: c.OAuthQuestion, Request: sealed}
	if to, err := url.Parse(c.RedirectURI); err == nil && to.Scheme == "https" && !slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, to.Hostname()) {
		p.Remote = to.Hostname()
	}
	return p
}

func show(w http.ResponseWriter, p page, problem error) {
	status := http.StatusOK
	if problem != nil {
		status, _ = oauthError(problem)
		if e, ok := errors.AsType[*api.Error](problem); ok && (e.Code == api.CodeUnauthorized || e.Code == api.CodeForbidden) {
			status = http.StatusForbidden
		}
		p.Problem = strings.ReplaceAll(problem.Error(), "`", "") + "."
	}
	p.Style = template.CSS(consentCSS)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = consentPage().Execute(w, p) // it fails only for a browser that has gone
}

// formSeal ties a form to the request that its page showed.
type formSeal struct{ key string }

func newFormSeal() *formSeal { return &formSeal{rand.Text()} }

func (f *formSeal) sum(text string) string {
	mac := hmac.New(sha256.New, []byte(f.key))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (f *formSeal) seal(query string, until time.Time) string {
	text := fmt.Sprint(until.Unix(), ".", base64.RawURLEncoding.EncodeToString([]byte(query)))
	return f.sum(text) + "." + text
}

func (f *formSeal) open(sealed string) (query string, fresh bool) {
	sum, text, _ := strings.Cut(sealed, ".")
	seconds, encoded, _ := strings.Cut(text, ".")
	until, _ := strconv.ParseInt(seconds, 10, 64)
	decoded, _ := base64.RawURLEncoding.DecodeString(encoded)
	return string(decoded), hmac.Equal([]byte(sum), []byte(f.sum(text))) && time.Now().Unix() < until
}
