package integration_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"image/png"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestAClaimCountsOnlyWhenEveryCheckHolds(t *testing.T) {
	var ordered atomic.Bool
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a redirect was followed to a host that is not listed")
	}))
	t.Cleanup(unlisted.Close)
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/orders/l1" {
			http.Redirect(w, r, unlisted.URL, http.StatusFound)
			return
		}
		fmt.Fprintf(w, "private words; ordered: %v", ordered.Load())
	}))
	t.Cleanup(backend.Close)
	f, ctx := booted(t, 1, "leases.proof_hosts="+backend.Listener.Addr().String(), "automation.step_timeout=2"), t.Context()
	h := acquire(t, f.Client, api.LeaseTerms{Proof: []api.ProofCheck{
		{Element: "Milk"},
		{Flow: "steps:\n  - assert: \"desc:New note\"\n"},
		{File: "/sdcard/done.txt", SHA256: fmt.Sprintf("%X", sha256.Sum256([]byte("done\n")))},
		{URL: backend.URL + "/orders/{lease}", Contains: "ordered: true"},
	}})
	claim := func(want ...bool) {
		t.Helper()
		_, err := h.CompleteLease(ctx, h.l.ID)
		if e, ok := errors.AsType[*api.Error](err); !ok || e.Code.Status() != 422 || e.Code != api.CodeUnproven || strings.Contains(fmt.Sprint(e.Detail), "private") {
			t.Fatalf("got %v", err)
		}
		l := dt.Must(h.Lease(ctx, h.l.ID))(t)
		var held []bool
		for _, finding := range l.Verdict.Findings {
			held = append(held, finding.OK)
		}
		if l.State != api.LeaseActive || !slices.Equal(held, want) {
			t.Fatalf("it is %s, with %+v", l.State, l.Verdict)
		}
	}

	// To type the word into a field proves nothing.
	for _, move := range []api.Move{{Action: api.ActLaunch, Package: notes}, tap("desc:New note"), {Action: api.ActType, Element: "id:title", Text: "Milk"}} {
		h.act(t, move)
	}
	h.sh(t, "echo nearly > /sdcard/done.txt")
	claim(false, false, false, false)
	h.act(t, tap("Save"))
	h.sh(t, "echo done > /sdcard/done.txt")
	claim(true, true, true, false)
	ordered.Store(true)
	dt.Refused(f.CompleteLease(ctx, h.l.ID))(t, api.CodeForbidden, "only the holder")
	if l := dt.Must(h.CheckLease(ctx, h.l.ID))(t); !l.Verdict.Proven || l.State != api.LeaseActive {
		t.Errorf("after a check: %+v", l)
	}
	if l := dt.Must(h.CompleteLease(ctx, h.l.ID))(t); l.State != api.LeaseCompleted {
		t.Errorf("it is %s", l.State)
	}

	away := acquire(t, f.Client, api.LeaseTerms{Proof: []api.ProofCheck{{URL: backend.URL + "/away"}}})
	dt.Refused(away.CompleteLease(ctx, away.l.ID))(t, api.CodeUnproven, "does not list")
	if l := dt.Must(away.ReleaseLease(ctx, away.l.ID))(t); l.State != api.LeaseReleased {
		t.Errorf("given up, it is %s", l.State)
	}
	bare := acquire(t, f.Client, api.LeaseTerms{})
	dt.Refused(bare.CompleteLease(ctx, bare.l.ID))(t, api.CodeConflict, "no proof")
}

func TestTheTrajectory(t *testing.T) {
	f, ctx := booted(t, 1, "server.audit_log=false"), t.Context()
	token, ci := f.As(api.ScopeOperate, "")
	h := acquire(t, ci, api.LeaseTerms{})
	h.act(t, api.Move{Action: api.ActLaunch, Package: notes})
	seen := dt.Must(h.Observe(ctx, h.l.ID, api.ObserveRequest{Screenshot: true}))(t)
	if picture := dt.Must(png.DecodeConfig(bytes.NewReader(seen.PNG)))(t); picture.Width != seen.Screen.Width || !shows(seen.Screen, "New note") || seen.Step != 2 {
		t.Errorf("it saw %+v", seen.Screen)
	}
	for _, move := range []api.Move{tap("desc:Sign in"), {Action: api.ActType, Element: "id:username", Text: "ada"}, {Action: api.ActType, Element: "id:password", Text: "hunter22"}} {
		h.act(t, move)
	}
	dt.Refused(h.Act(ctx, h.l.ID, api.ActRequest{Move: api.Move{Action: api.ActSwipe, At: []float64{0, 0}}}))(t, api.CodeValidation, "swipe takes at and to")
	dt.Must(h.Tap(ctx, api.TapRequest{InputTarget: api.InputTarget{Selector: "all"}, X: 0.25}))(t)
	f.Restarted()
	f.AwaitState(1, api.StateBooted)
	h.Client, ci = f.WithToken(h.l.Token), f.WithToken(token.Token)
	h.sh(t, "echo hunter22")
	h.release(t)

	_, stranger := f.As(api.ScopeOperate, "")
	dt.Refused(stranger.Trajectory(ctx, h.l.ID))(t, api.CodeNotFound, "no lease")
	var file bytes.Buffer
	dt.Must(ci.ExportLease(ctx, h.l.ID, &file))(t)
	export := dt.Must(zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len())))(t)
	text := dt.Must(fs.ReadFile(export, "trajectory.json"))(t)
	var got api.Trajectory
	dt.Must(0, json.Unmarshal(text, &got))(t)
	var steps []string
	for i, step := range got.Steps {
		if steps = append(steps, step.What); step.N != i+1 {
			t.Errorf("step %d is numbered %d", i+1, step.N)
		}
	}
	if want := "act observe act act act act /api/input/tap /api/shell"; strings.Join(steps, " ") != want {
		t.Fatalf("got %v", steps)
	}
	if !bytes.Equal(dt.Must(fs.ReadFile(export, got.Steps[1].Picture))(t), seen.PNG) || !bytes.Contains(dt.Must(fs.ReadFile(export, got.Steps[3].Screen))(t), []byte(`"ada"`)) {
		t.Error("the screens are not those that it saw")
	}
	if !bytes.Contains(text, []byte(`"ada"`)) || !bytes.Contains(text, []byte("0.25")) || bytes.Contains(text, []byte("hunter22")) || got.Steps[5].Error == "" || got.Steps[7].Task == "" {
		t.Errorf("got %s", text)
	}
}
