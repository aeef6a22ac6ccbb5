// Package integration_test tests leases through a whole daemon.
package integration_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

const (
	notes    = "dev.superfarm.notes"
	settings = "com.android.settings"
)

func TestMain(m *testing.M) { dt.Main(m) }

func booted(t *testing.T, androids int, settings ...string) *dt.Farm {
	t.Helper()
	t.Parallel()
	f := dt.Start(t, settings...)
	f.Boot(androids)
	return f
}

// A holder is a lease with the client of its token.
type holder struct {
	*client.Client
	l api.Lease
}

func acquire(t *testing.T, by *client.Client, terms api.LeaseTerms) holder {
	t.Helper()
	l := dt.Must(by.AcquireLease(t.Context(), terms, nil))(t)
	return holder{by.WithToken(l.Token), l}
}

func (h holder) release(t *testing.T) {
	t.Helper()
	dt.Must(h.ReleaseLease(t.Context(), h.l.ID))(t)
}

// sh runs a line on the lease's first Android.
func (h holder) sh(t *testing.T, line string) string {
	t.Helper()
	id := h.l.Androids[0]
	ended := dt.Must(h.WaitTask(t.Context(), dt.Must(h.Shell(t.Context(), dt.Command(id, "sh", "-c", line)))(t).ID, nil))(t)
	if !ended.OK() {
		t.Fatalf("%s: %+v", line, ended.Results)
	}
	return ended.Output[id].Shell.Stdout
}

func (h holder) act(t *testing.T, move api.Move) api.Observation {
	t.Helper()
	return dt.Must(h.Act(t.Context(), h.l.ID, api.ActRequest{Move: move}))(t)
}

func tap(element string) api.Move { return api.Move{Action: api.ActTap, Element: element} }

// writeNote saves a note in the simulator's app.
func (h holder) writeNote(t *testing.T, title string) {
	t.Helper()
	for _, move := range []api.Move{{Action: api.ActLaunch, Package: notes}, tap("desc:New note"), {Action: api.ActType, Element: "id:title", Text: title}, tap("Save")} {
		h.act(t, move)
	}
}

func shows(screen api.Screen, text string) bool {
	for _, e := range screen.Elements {
		if e.Text == text || e.Desc == text {
			return true
		}
	}
	return false
}

// awaitTenancy waits until an Android is in a state, or free for "".
func awaitTenancy(t *testing.T, f *dt.Farm, id int, state api.TenancyState) {
	t.Helper()
	dt.Eventually(t, fmt.Sprintf("Android %d is %q", id, state), func() bool {
		in := f.Android(id)
		return in.Lease == nil && state == "" || in.Lease != nil && in.Lease.State == state
	})
}

func awaitLease(t *testing.T, f *dt.Farm, id string, state api.LeaseState) (l api.Lease) {
	t.Helper()
	dt.Eventually(t, id+" is "+string(state), func() bool {
		l = dt.Must(f.Lease(t.Context(), id))(t)
		return l.State == state
	})
	return l
}

func setReset(t *testing.T, f *dt.Farm, selector string, reset map[string]any) {
	t.Helper()
	dt.Must(f.BulkPatch(t.Context(), api.BulkPatchRequest{Selector: selector, PatchRequest: api.PatchRequest{Patch: map[string]any{"reset": reset}}}))(t)
}

func saveSnapshot(t *testing.T, f *dt.Farm, id int, name string) {
	t.Helper()
	f.Done(f.SaveSnapshot(t.Context(), api.SnapshotSaveRequest{Selector: strconv.Itoa(id), Name: name}))
	f.AwaitState(id, api.StateBooted)
}

func configure(t *testing.T, f *dt.Farm, leases map[string]any) {
	t.Helper()
	dt.Must(f.PatchConfig(t.Context(), api.ConfigPatch{Patch: map[string]any{"leases": leases}}))(t)
}
