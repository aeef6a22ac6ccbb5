package farm

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strconv"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Reverse lets apps on the selected Androids reach a server through this host,
// or ends that. It is part of an Android's record, so it outlasts reboots. It
// takes an admin, because it opens the host's network to a device.
func (f *Farm) Reverse(ctx context.Context, caller *auth.Caller, req api.ReverseRequest) (api.Results, error) {
	if err := caller.Require(api.ScopeAdmin, "let an Android reach the host"); err != nil {
		return api.Results{}, err
	}
	if req.Port < 1 || req.Port > 65535 {
		return api.Results{}, api.Errorf(api.CodeValidation, "port: %d is not from 1 to 65535", req.Port)
	}
	if !req.Remove && !isHostPort(req.To) {
		return api.Results{}, api.Errorf(api.CodeValidation, "to: %.60q is not HOST:PORT, such as 127.0.0.1:3000", req.To)
	}
	chosen, err := f.Select(caller, req.Selector)
	if err != nil {
		return api.Results{}, err
	}
	return task.Each(chosen.IDs(), func(id int) (string, error) {
		a, err := f.find(caller, api.ScopeAdmin, "let an Android reach the host", id)
		if err != nil {
			return "", err
		}
		return a.setReverse(ctx, api.Reverse{Port: req.Port, To: req.To}, req.Remove)
	}), nil
}

func isHostPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	n, badPort := strconv.ParseUint(port, 10, 16)
	return err == nil && badPort == nil && n > 0 && wordPattern.require("", host) == nil
}

func (a *android) setReverse(ctx context.Context, r api.Reverse, remove bool) (string, error) {
	a.reversing.Lock()
	defer a.reversing.Unlock()
	before := a.record().reverses
	after := slices.DeleteFunc(slices.Clone(before), func(old api.Reverse) bool { return old.Port == r.Port })
	existed := len(after) < len(before)
	switch {
	case remove && !existed:
		return "", api.Errorf(api.CodeNotFound, "port %d is not reversed", r.Port)
	case !remove && len(after) >= maxItems:
		return "", api.Errorf(api.CodeRefused, "it has %d reverses, which is the limit; remove one first", maxItems)
	case !remove:
		after = append(after, r)
	}

	var l *link
	a.mu.Lock()
	s := a.session
	if s != nil {
		l = s.link
	}
	a.mu.Unlock()
	// A listener looks its target up for each connection, so it serves a new one too.
	listening := l != nil && l.reversals[r.Port] != nil
	if l != nil && !remove && !listening {
		if err := a.listen(s.life, l, r.Port); err != nil {
			return "", err
		}
	}
	err := a.rewrite(ctx, func(rec *record) { rec.reverses = after })
	if l != nil && (err == nil && remove && listening || err != nil && !remove && !listening) {
		l.reversals[r.Port].Close()
		delete(l.reversals, r.Port)
	}
	switch {
	case remove:
		return "removed", err
	case l == nil:
		return "port " + strconv.Itoa(r.Port) + " will lead to " + r.To + " once it runs", err
	default:
		return "port " + strconv.Itoa(r.Port) + " leads to " + r.To, err
	}
}

// listen makes the device listen on a reversed port. It needs a.reversing.
func (a *android) listen(life context.Context, l *link, port int) error {
	ctx, cancel := context.WithTimeout(life, connectTimeout)
	defer cancel()
	reversal, err := l.conn.Reverse(ctx, "tcp:"+strconv.Itoa(port), func(app adb.Stream) { a.carry(life, port, app) })
	if err != nil {
		return api.Errorf(api.CodeCommandFailed, "the device cannot listen on port %d (%w); choose a free port above 1023", port, err)
	}
	l.reversals[port] = reversal
	return nil
}

// carry joins a connection that an app made to the server that its port leads to.
func (a *android) carry(ctx context.Context, port int, app adb.Stream) {
	for _, r := range a.record().reverses {
		if r.Port != port {
			continue
		}
		dialer := net.Dialer{Timeout: connectTimeout}
		server, err := dialer.DialContext(ctx, "tcp", r.To)
		if err != nil {
			a.note(slog.LevelInfo, "an app dialled port %d, but %s did not answer: %v", port, r.To, err)
			return
		}
		adb.Splice(app, server)
	}
}

// notReversed keeps a client's own reverse from taking over a port of the farm's.
func (a *android) notReversed(spec string) error {
	for _, r := range a.record().reverses {
		if spec == "tcp:"+strconv.Itoa(r.Port) {
			return api.Errorf(api.CodeConflict, "the farm has reversed port %d; `sf reverse %d %d --remove` frees it", r.Port, a.id, r.Port)
		}
	}
	return nil
}
