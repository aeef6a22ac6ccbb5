package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/outbound"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	maxAnswer   = 1 << 20
	maxRequests = 1000 // in one run
	// usualWait is for a step whose timeout of 0 means one look at a screen, and nothing for a request.
	usualWait = 20 * time.Second
)

// request takes an http step. It is never sent twice: it may have changed something.
func (p *player) request(ctx context.Context, a flow.HTTP) error {
	if p.opts.DryRun {
		if _, _, err := p.address(a); err != nil {
			p.Note("as things stand it would fail: %v", err)
		}
		if p.Note("not sent"); a.Save != nil {
			p.put(a.Save.Variable, "{"+a.Save.Variable+"}")
		}
		return nil
	}
	if p.requests++; p.requests > maxRequests {
		return Faultyf("the run has sent %d requests, which is the limit", maxRequests)
	}
	wait := cmp.Or(p.patience(), usualWait)
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	p.reading = nil // what is asked for may change the screen
	reply, err := p.exchange(limited, a)
	switch {
	case err != nil && limited.Err() != nil:
		return failf(`the answer did not come within %v; raise the step's "timeout" if it needs longer`, wait)
	case err != nil:
		return err
	case !a.Expects(reply.status):
		return failf("the answer has the status %d, not %s: %.200q", reply.status, a.Expected(), p.Scrub(reply.body))
	}
	if p.Note("status %d", reply.status); a.Save == nil {
		return nil
	}
	return p.save(*a.Save, reply.header, reply.body)
}

// address returns the values of a step's secrets, and the check that each of its
// URLs must pass. With secrets it goes only where all of them may, and otherwise to the listed hosts.
func (p *player) address(a flow.HTTP) (values flow.Values, allow func(*url.URL) error, err error) {
	if p.opts.NoRequests {
		return nil, nil, refusal(api.Errorf(api.CodeForbidden, "a flow that an agent may have written sends no request; a person can run it, after reading it"))
	}
	values, secrets := flow.Values{}, map[string]Secret{}
	for _, name := range a.Secrets() {
		if secrets[name], err = p.opts.Vault.Secret(name); err != nil {
			return nil, nil, refusal(err)
		}
	}
	allow = func(u *url.URL) (err error) {
		for _, name := range a.Secrets() {
			if values[name], err = secrets[name].ForURL(u); err != nil {
				return refusal(err)
			}
		}
		if len(secrets) > 0 {
			return nil
		} else if err := outbound.Listed(p.opts.Hosts, u); err != nil {
			return refusal(err)
		}
		return nil
	}
	u, err := a.Address(p.values, nil)
	if err != nil {
		return nil, nil, failf("%v", err)
	}
	return values, allow, allow(u)
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (p *player) exchange(ctx context.Context, a flow.HTTP) (*answer, error) {
	secrets, allow, err := p.address(a)
	if err != nil {
		return nil, err
	}
	for _, value := range secrets {
		p.veil.know(value)
	}
	u, err := a.Address(p.values, secrets)
	if err != nil {
		return nil, failf("%v", err)
	}
	header := http.Header{}
	for _, h := range a.Headers {
		value := h.Value.Fill(p.values, secrets, nil)
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, failf("the header %s would hold a line break or another control character", h.Name)
		}
		header.Add(h.Name, value)
	}
	req, err := http.NewRequestWithContext(ctx, a.Method, u.String(), strings.NewReader(a.Content(header, p.values, secrets)))
	if err != nil {
		return nil, failf("the request cannot be made: %v", err)
	}
	req.Header = header
	reply, err := outbound.Do(req, allow)
	if err != nil {
		return nil, cmp.Or(asFailure(err), failf("the request failed: %v", err))
	}
	defer reply.Body.Close()
	data, err := textfile.Read(reply.Body, "the answer", maxAnswer)
	if err != nil {
		return nil, failf("%v", err)
	}
	return &answer{reply.StatusCode, reply.Header, string(textfile.Decode(data))}, nil
}

// save keeps a part of an answer. A pattern sees no secret of the farm's, which a server may repeat.
func (p *player) save(s flow.Saving, header http.Header, text string) (err error) {
	if s.Header != "" {
		if text = header.Get(s.Header); len(header.Values(s.Header)) == 0 {
			return failf("the answer has no header %s", s.Header)
		}
	} else if s.Path != nil {
		if text, err = pick(text, s.Path); err != nil {
			return failf("%v", err)
		}
	}
	blind := p.veil.known.Text(text)
	keep, err := p.keeper(s.Pattern)
	if err != nil {
		return err
	}
	value, err := keep(strings.TrimSpace(blind))
	switch {
	case err != nil:
		return failf("in the answer: %v", err)
	case blind != text && strings.Contains(value, mask.Mark):
		return failf("the answer repeats a secret of the farm's, which no variable may hold; save another part of it")
	case len(value) > flow.MaxText:
		return failf("the answer is too long for a variable: the limit is %d bytes; keep a part with json or regex", flow.MaxText)
	}
	p.secret[s.Variable] = p.secret[s.Variable] || p.Scrub(blind) != blind
	p.put(s.Variable, value)
	return nil
}

// pick returns what a path leads to in a JSON document: a string as its text, and anything else as JSON.
func pick(document string, path []string) (string, error) {
	at := json.RawMessage(document)
	if !json.Valid(at) {
		return "", errors.New("the answer is not JSON; save a part of it with regex")
	}
	for i, key := range path {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		index, err := strconv.Atoi(key)
		switch {
		case json.Unmarshal(at, &object) == nil:
			at = object[key]
		case json.Unmarshal(at, &list) == nil && err == nil && -len(list) <= index && index < len(list):
			at = list[(index+len(list))%len(list)]
		default:
			at = nil
		}
		if at == nil || slices.Equal(at, []byte("null")) {
			return "", fmt.Errorf("the answer has nothing at %s", strings.Join(path[:i+1], "."))
		}
	}
	var text string
	if json.Unmarshal(at, &text) != nil {
		text = string(at)
	}
	return text, nil
}
