package server

import (
	"context"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// tenureCheck is how often a stream's right to stay open is looked at again.
const tenureCheck = 5 * time.Second

// tenure returns the context of a stream that has no end of its own. It ends with
// the request, the caller's grant or session, or the setting that let the caller in.
func (s *Server) tenure(x *exchange) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := x.caller.Bind(x.r.Context())
	signedIn := context.Background()
	if x.session != nil {
		signedIn = x.session.Life()
	}
	caller := x.caller
	s.serving.Go(func() { cancel(s.lapse(ctx, signedIn, caller)) })
	return ctx, cancel
}

// lapse returns when a caller's right to a stream has lapsed, or ctx ends.
func (s *Server) lapse(ctx, signedIn context.Context, caller *auth.Caller) error {
	check := time.NewTicker(tenureCheck)
	defer check.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-signedIn.Done():
			return api.Errorf(api.CodeUnauthorized, "the session has ended")
		case <-check.C:
		}
		if caller.Name() == auth.AnonymousName && s.Admin.AuthRequired() {
			return errNoToken
		}
		if err := caller.Err(); err != nil {
			return err
		}
	}
}
