package client

import (
	"context"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	leasesPath = "/api/leases"
	brokerPath = "/api/broker"
)

func leasePath(id string) string { return leasesPath + "/" + segment(id) }

func lease(answer api.LeaseAnswer, err error) (api.Lease, error) { return answer.Lease, err }

// RequestLease asks for a lease, which may come back queued. The answer is the only one that has its token.
func (c *Client) RequestLease(ctx context.Context, terms api.LeaseTerms) (api.Lease, error) {
	return lease(post[api.LeaseAnswer](ctx, c, leasesPath, api.LeaseRequest{LeaseTerms: terms}))
}

// AcquireLease asks for a lease and waits until it is granted. progress, which may be nil, is told
// while it waits. If it fails or ctx ends, the request is withdrawn. WithToken makes the holder's client.
func (c *Client) AcquireLease(ctx context.Context, terms api.LeaseTerms, progress func(api.Lease)) (api.Lease, error) {
	asked, err := c.RequestLease(ctx, terms)
	if err != nil || !asked.State.Waits() {
		return asked, err
	}
	if progress != nil {
		progress(asked)
	}
	l, err := c.WaitLease(ctx, asked.ID, progress)
	if err != nil {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_, _ = c.ReleaseLease(leaving, asked.ID) // or else its heartbeat ends it
		return api.Lease{}, err
	}
	l.Token = asked.Token
	return l, nil
}

// WaitLease returns a lease once it is active, across a restart of the daemon. One that ends instead is an error.
func (c *Client) WaitLease(ctx context.Context, id string, progress func(api.Lease)) (api.Lease, error) {
	var lost time.Time
	for {
		l, err := lease(get[api.LeaseAnswer](ctx, c, leasePath(id), query{"wait": 5}))
		switch {
		case ctx.Err() != nil:
			return l, context.Cause(ctx)
		case passing(err):
			if lost.IsZero() {
				lost = time.Now()
			}
			if time.Since(lost) > restartGrace || !sleep(ctx, retryPause) {
				return l, err
			}
			continue
		case err != nil || l.State == api.LeaseActive:
			return l, err
		case l.Code != "":
			return l, api.Errorf(l.Code, "%s", l.Reason)
		case l.State.Ended():
			return l, api.Errorf(api.CodeLeaseEnded, "the lease %s is over: %s", l.ID, l.Reason)
		}
		if lost = (time.Time{}); progress != nil {
			progress(l)
		}
	}
}

// Leases lists those that the token may see, with the ended ones if all is set.
func (c *Client) Leases(ctx context.Context, all bool) (api.LeaseList, error) {
	return get[api.LeaseList](ctx, c, leasesPath, query{"all": all})
}

// Lease reads one lease.
func (c *Client) Lease(ctx context.Context, id string) (api.Lease, error) {
	return lease(get[api.LeaseAnswer](ctx, c, leasePath(id), nil))
}

// LeaseUsage reads this month's device-minutes.
func (c *Client) LeaseUsage(ctx context.Context) (api.LeaseUsage, error) {
	return get[api.LeaseUsage](ctx, c, leasesPath+"/usage", nil)
}

func (c *Client) onLease(ctx context.Context, id, verb string, body any) (api.Lease, error) {
	return lease(post[api.LeaseAnswer](ctx, c, leasePath(id)+"/"+verb, body))
}

// RenewLease is a heartbeat. It does not move the lease's hard end.
func (c *Client) RenewLease(ctx context.Context, id string) (api.Lease, error) {
	return c.onLease(ctx, id, "renew", nil)
}

// ReleaseLease ends a lease with no claim, or takes it out of the queue.
func (c *Client) ReleaseLease(ctx context.Context, id string) (api.Lease, error) {
	return c.onLease(ctx, id, "release", nil)
}

// RevokeLease ends anybody's lease. It takes an admin.
func (c *Client) RevokeLease(ctx context.Context, id string) (api.Lease, error) {
	return c.onLease(ctx, id, "revoke", nil)
}

// CheckLease has the farm check a lease's proof, which is then its Verdict. The lease goes on.
func (c *Client) CheckLease(ctx context.Context, id string) (api.Lease, error) {
	return c.onLease(ctx, id, "check", nil)
}

// CompleteLease ends a lease if its proof holds, and otherwise fails with api.CodeUnproven.
func (c *Client) CompleteLease(ctx context.Context, id string) (api.Lease, error) {
	return c.onLease(ctx, id, "complete", nil)
}

// CallOwner has a lease wait for the farm's owner.
func (c *Client) CallOwner(ctx context.Context, id, reason string) (api.Lease, error) {
	return c.onLease(ctx, id, "attention", api.AttentionRequest{Reason: reason})
}

// ResumeLease hands a lease that needed attention back to its holder. It takes an admin.
func (c *Client) ResumeLease(ctx context.Context, id string) (api.Lease, error) {
	return c.onLease(ctx, id, "resume", nil)
}

// ResetLease resets one of a lease's Androids or, for 0, all. The holder keeps them.
func (c *Client) ResetLease(ctx context.Context, id string, android int) (api.Results, error) {
	return post[api.Results](ctx, c, leasePath(id)+"/reset", api.LeaseResetRequest{Android: android})
}

// Observe reads a leased Android's screen.
func (c *Client) Observe(ctx context.Context, id string, req api.ObserveRequest) (api.Observation, error) {
	return post[api.Observation](ctx, c, leasePath(id)+"/observe", req)
}

// Act makes one input on a leased Android, and returns the screen that it leaves.
func (c *Client) Act(ctx context.Context, id string, req api.ActRequest) (api.Observation, error) {
	return post[api.Observation](ctx, c, leasePath(id)+"/act", req)
}

// Trajectory lists what was done under a lease.
func (c *Client) Trajectory(ctx context.Context, id string) (api.Trajectory, error) {
	return get[api.Trajectory](ctx, c, leasePath(id)+"/trajectory", nil)
}

// ExportLease writes a zip of a lease's trajectory and screens, and returns its size.
func (c *Client) ExportLease(ctx context.Context, id string, w io.Writer) (int64, error) {
	return c.download(ctx, request{method: http.MethodGet, path: leasePath(id) + "/trajectory.zip"}, w, math.MaxInt64)
}

// Readmit puts an Android that was set aside back in service.
func (c *Client) Readmit(ctx context.Context, id int, req api.ReadmitRequest) (api.Results, error) {
	return post[api.Results](ctx, c, instancePath(id)+"/readmit", req)
}

// AppSessions lists the signed-in apps that the token may lease.
func (c *Client) AppSessions(ctx context.Context) (api.AppSessionList, error) {
	return get[api.AppSessionList](ctx, c, brokerPath, nil)
}

// LendApp offers an app, as it is on one Android, to be leased by a handle.
func (c *Client) LendApp(ctx context.Context, req api.AppSessionRequest) (api.AppSession, error) {
	return post[api.AppSession](ctx, c, brokerPath, req)
}

// WithdrawApp stops lending an app, and revokes the leases on it.
func (c *Client) WithdrawApp(ctx context.Context, name string) (api.AppSession, error) {
	return send[api.AppSession](ctx, c, http.MethodDelete, brokerPath+"/"+segment(name), nil)
}
