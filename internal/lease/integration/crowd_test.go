package integration_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

const crowdMarks = "/data/local/tmp/"

// A crowd is many clients of a daemon that is killed under them.
type crowd struct {
	t       *testing.T
	address atomic.Value // of the present daemon
	served  atomic.Int32
}

func (c *crowd) client(token string) *client.Client {
	transport := client.NewTransport()
	transport.Proxy = nil
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, c.address.Load().(string))
	}
	made := dt.Must(client.New("http://127.0.0.1:1", token, client.WithPatience(0), client.WithHTTPClient(&http.Client{Transport: transport})))(c.t)
	c.t.Cleanup(made.Close)
	return made
}

// mark leaves a lease's name on each of its Androids, and fails the test if another's is there.
func (c *crowd) mark(h holder) error {
	ctx := c.t.Context()
	started, err := h.Shell(ctx, api.ShellRequest{
		Selection: api.Selection{Selector: selector.Of(h.l.Androids)}, Argv: []string{"sh", "-c", fmt.Sprintf("touch %smark-%s; ls %[1]s", crowdMarks, h.l.ID)},
	})
	if err != nil {
		return err
	}
	ended, err := h.WaitTask(ctx, started.ID, nil)
	if err != nil || !ended.OK() {
		return errors.Join(err, errors.New("the command did not end well"))
	}
	for id, output := range ended.Output {
		if listing := output.Shell.Stdout; strings.Count(listing, "mark-") != 1 || !strings.Contains(listing, "mark-"+h.l.ID+"\n") {
			c.t.Errorf("on Android %d, %s sees %q", id, h.l.ID, listing)
		}
	}
	return nil
}

// visit asks until it has been served once. One that dies goes away without a word.
func (c *crowd) visit(by *client.Client, terms api.LeaseTerms, dies bool) {
	for ctx := c.t.Context(); ctx.Err() == nil && !c.t.Failed(); _ = pause.For(ctx, 100*time.Millisecond) {
		l, err := by.AcquireLease(ctx, terms, nil)
		if code := api.CodeOf(err); code == api.CodeBusy || code == api.CodeUnsatisfiable {
			c.t.Errorf("a request for %d starved: %v", terms.Count, err)
		}
		if err != nil {
			continue
		}
		if err = c.mark(holder{by.WithToken(l.Token), l}); !dies || err != nil {
			_, _ = by.ReleaseLease(ctx, l.ID) // or else its heartbeat ends it
		}
		if err == nil {
			c.served.Add(1)
			return
		}
	}
}

func TestACrowdIsServedWhileHoldersAndTheDaemonAreKilled(t *testing.T) {
	const clients, androids = 200, 20
	t.Parallel()
	f, ctx := dt.New(t, "leases.keep=10000", "leases.heartbeat_seconds=5", "leases.snapshots=base", "server.audit_log=false"), t.Context()
	c := &crowd{t: t}
	spawn := func() {
		f.Spawn()
		c.address.Store(strings.TrimPrefix(f.URL(), "http://"))
	}
	spawn()
	f.Boot(androids)
	saveSnapshot(t, f, 1, "base")
	setReset(t, f, "1-3", map[string]any{"snapshot": "base"})
	var teams []*client.Client
	for range 5 {
		token, _ := f.As(api.ScopeOperate, "")
		teams = append(teams, c.client(token.Token))
	}

	var visitors sync.WaitGroup
	for i := range clients {
		terms := api.LeaseTerms{Selector: "1-20"}
		switch {
		case i == 100:
			terms.Count = androids
		case i%50 == 7:
			terms = api.LeaseTerms{From: "base"}
		case i%10 == 3:
			terms.Count = 3
		}
		visitors.Go(func() { c.visit(teams[i%len(teams)], terms, i%25 == 11) })
	}
	for _, at := range []int32{20, 80, 140} {
		for c.served.Load() < at && !t.Failed() {
			time.Sleep(5 * time.Millisecond)
		}
		f.Halt()
		spawn()
	}
	visitors.Wait()

	dt.Eventually(t, "no lease, no made Android and no tenancy is left", func() bool {
		left := dt.Must(f.Instances(ctx, "all"))(t).Instances
		for _, in := range left {
			if in.Lease != nil && in.Lease.State == api.TenancySetAside {
				t.Fatalf("Android %d is set aside: %s", in.ID, in.Lease.Reason)
			} else if in.Lease != nil || in.State != api.StateBooted {
				return false
			}
		}
		return len(left) == androids && len(dt.Must(f.Leases(ctx, false))(t).Leases) == 0
	})
	for id, output := range f.Done(f.Shell(ctx, api.ShellRequest{Selection: api.Selection{Selector: "all"}, Argv: []string{"ls", crowdMarks}})).Output {
		if strings.Contains(output.Shell.Stdout, "mark-") {
			t.Errorf("Android %d has %q", id, output.Shell.Stdout)
		}
	}
	history := map[int][]api.Lease{}
	for _, l := range dt.Must(f.Leases(ctx, true))(t).Leases {
		for _, id := range l.Androids {
			for _, other := range history[id] {
				if l.Granted.Before(other.Ended) && other.Granted.Before(l.Ended) {
					t.Errorf("%s and %s both had Android %d", l.ID, other.ID, id)
				}
			}
			history[id] = append(history[id], l)
		}
	}
	if len(history) <= androids || c.served.Load() != clients {
		t.Errorf("%d were served, on %d Androids", c.served.Load(), len(history))
	}
}
