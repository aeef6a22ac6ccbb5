package farm

import (
	"context"
	"errors"
	"log/slog"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/runtime"
)

// occasion is why a session would start its Android now. The setting
// performance.restart_policy says which are reason enough.
type occasion int

const (
	asked   occasion = iota // somebody started it, or told it to reboot
	fell                    // it has run in this session
	resumed                 // it ran under an earlier daemon
)

func (o occasion) allowedBy(policy string) bool {
	return o == asked || o == fell && policy != "no" || policy == "unless-stopped"
}

// oweStart stores whether the farm itself has stopped the Android and not yet started
// it again. The next daemon then does so under any policy, if it is meant to run.
func (a *android) oweStart(ctx context.Context, owed bool) {
	if a.keeper == nil { // any other is always started
		return
	}
	var mark string
	if owed {
		mark = "yes"
	}
	// A full disk must not keep an Android from being stopped, and so deleted.
	if err := a.farm.owed.Set(ctx, a.id, mark); err != nil && ctx.Err() == nil {
		a.note(slog.LevelWarn, "cannot store whether the next daemon is to start it: %v", failure.Describe(err))
	}
}

// firstOccasion returns that of the session with which a daemon takes the Android over.
func (a *android) firstOccasion() occasion {
	if mark, _ := a.farm.owed.Get(a.farm.life, a.id); mark != "" { // unread, it is left to the policy
		return asked
	}
	return resumed
}

// mayStart reports whether a session may start its Android, and not only adopt it.
func (a *android) mayStart(s *session) bool {
	policy := a.farm.opts.Config().Performance.RestartPolicy
	a.mu.Lock()
	defer a.mu.Unlock()
	return s.occasion.allowedBy(policy)
}

// staysDown follows a failure. If the Android is down and the policy leaves it
// so, it has the reconciler stop it, and the session has no more to do.
func (a *android) staysDown(s *session, err error) bool {
	if !errors.Is(err, runtime.ErrDied) && !errors.Is(err, runtime.ErrDown) {
		return false
	}
	policy := a.farm.opts.Config().Performance.RestartPolicy
	var verdict *api.Error
	// In one step with the state, by which a start that comes meanwhile knows what to do.
	a.update(func() {
		if errors.Is(err, runtime.ErrRebooted) {
			s.occasion = asked
		} else if errors.Is(err, runtime.ErrDied) {
			s.occasion = fell
		}
		if !s.occasion.allowedBy(policy) {
			verdict = api.Errorf(api.CodeDeviceUnavailable, "%s; performance.restart_policy is %s, so it stays down until `sf start %d`", failure.Describe(err).Message, policy, a.id)
			a.state, a.lastErr, s.leftDown = api.StateError, verdict, verdict
		}
	})
	if verdict != nil {
		a.note(slog.LevelWarn, "%s", verdict.Message)
		a.heard("")
	}
	return verdict != nil
}

// layToRest stops an Android that its session has left down, and keeps the reason on show.
func (a *android) layToRest(ctx context.Context) {
	var verdict *api.Error
	a.mu.Lock()
	if a.session != nil {
		verdict = a.session.leftDown
	}
	a.mu.Unlock()
	if verdict != nil && a.obey(ctx, change{Action: api.ActionStop}) == nil { // else its state shows a failure
		a.update(func() { a.lastErr = verdict })
	}
}
