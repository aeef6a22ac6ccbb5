package integration_test

import (
	"bufio"
	"bytes"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestALeaseShutsEveryoneElseOut(t *testing.T) {
	f, ctx := booted(t, 2), t.Context()
	_, operator := f.As(api.ScopeOperate, "")
	// What was open before is cut.
	terminal := dt.Must(operator.Terminal(ctx, 1, client.TerminalOptions{}))(t)
	defer terminal.Close()
	h := acquire(t, operator, api.LeaseTerms{Selector: "1"})
	for buffer := make([]byte, 1024); ; {
		if _, err := terminal.Read(buffer); err != nil {
			break
		}
	}

	tries := map[string]func(*client.Client) error{
		"shell": func(c *client.Client) error { _, err := c.Shell(ctx, dt.Command(1, "true")); return err },
		"tap": func(c *client.Client) error {
			_, err := c.Tap(ctx, api.TapRequest{InputTarget: api.InputTarget{IDs: []int{1}}})
			return err
		},
		"files": func(c *client.Client) error { _, err := c.Files(ctx, 1, "/sdcard"); return err },
		"a dry run": func(c *client.Client) error {
			_, err := c.StartRun(ctx, api.RunRequest{Selector: "1", Name: "examples/add-note", DryRun: true})
			return err
		},
	}
	for name, try := range tries {
		for who, c := range map[string]*client.Client{"the owner": f.Client, "the token that asked": operator} {
			if err := try(c); api.CodeOf(err) != api.CodeBusy || !strings.Contains(err.Error(), "lease "+h.l.ID) {
				t.Errorf("%s by %s: %v", name, who, err)
			}
		}
		if err := try(h.Client); err != nil {
			t.Errorf("%s by the holder: %v", name, err)
		}
	}
	dt.Refused(f.Bulk(ctx, api.BulkRequest{Action: api.ActionDelete, Selector: "1-2"}))(t, api.CodeBusy, "sf lease revoke")
	dt.Refused(f.SaveSnapshot(ctx, api.SnapshotSaveRequest{Selector: "1", Name: "x"}))(t, api.CodeBusy, "lease")
	dt.Refused(operator.Screenshot(ctx, 1))(t, api.CodeBusy, "lease")
	dt.Must(f.Screenshot(ctx, 1))(t) // the owner may watch
	if all := f.Done(f.Shell(ctx, api.ShellRequest{Selection: api.Selection{Selector: "all"}, Argv: []string{"true"}})); !slices.Equal(all.Targets, []int{2}) {
		t.Errorf("all was %v", all.Targets)
	}
	if later, _ := f.As(api.ScopeOperate, "1"); !slices.Equal(later.Androids, []int{1}) {
		t.Errorf("a token for it reaches %v", later.Androids)
	}

	if got := dt.Must(f.RevokeLease(ctx, h.l.ID))(t); got.State != api.LeaseRevoked {
		t.Errorf("it is %s", got.State)
	}
	dt.Refused(h.Instances(ctx, "all"))(t, api.CodeLeaseEnded, "owner revoked it")
	awaitTenancy(t, f, 1, "")
	if err := tries["shell"](operator); err != nil {
		t.Errorf("afterwards: %v", err)
	}
}

func TestALeaseClosesTheADBPort(t *testing.T) {
	f, adb := booted(t, 1), lab.ADBServer(t)
	f.Trust(adb, api.TrustRequest{Name: "laptop"})
	serial := f.Android(1).Serial
	adb.Connect(t, serial)
	open := adb.Command("-s", serial, "shell", "echo begun; sleep 1000")
	output := bufio.NewReader(dt.Must(open.StdoutPipe())(t))
	lab.Check(t, open.Start())
	dt.Must(output.ReadString('\n'))(t)

	h := acquire(t, f.Client, api.LeaseTerms{})
	_ = open.Wait()                             // it ends, as it is cut
	_ = adb.Command("disconnect", serial).Run() // adb may have dropped it
	_ = adb.Command("connect", serial).Run()    // the key is still trusted, so only the device is refused
	if output, err := adb.Command("-s", serial, "shell", "touch /sdcard/intruder").CombinedOutput(); err == nil || strings.Contains(h.sh(t, "ls /sdcard/"), "intruder") {
		t.Errorf("an admin's key got in: %s", output)
	}
	h.release(t)
	awaitTenancy(t, f, 1, "")
	dt.Eventually(t, "it is let in again", func() bool {
		_ = adb.Command("connect", serial).Run()
		return adb.Command("-s", serial, "shell", "true").Run() == nil
	})
}

func TestTheTokenIsShownOnceAndStoredAsADigest(t *testing.T) {
	f := booted(t, 1)
	h := acquire(t, f.Client, api.LeaseTerms{})
	h.sh(t, "true")
	match := regexp.MustCompile(`^l1\.([0-9a-f]{64})$`).FindStringSubmatch(h.l.Token)
	if match == nil || dt.Must(f.Lease(t.Context(), "l1"))(t).Token != "" {
		t.Fatalf("the token is %q", h.l.Token)
	}
	dt.Refused(f.WithToken("l1."+strings.Repeat("0", 64)).Instances(t.Context(), "all"))(t, api.CodeUnauthorized, "wrong")
	f.Restarted()
	h.Client = f.WithToken(h.l.Token)
	f.AwaitState(1, api.StateBooted)
	h.sh(t, "true")
	dt.Refused(f.Shell(t.Context(), dt.Command(1, "true")))(t, api.CodeBusy, "l1")
	f.Halt()

	home, named := os.DirFS(string(f.Home)), 0
	dt.Must(0, fs.WalkDir(home, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(home, path)
		if bytes.Contains(data, []byte(match[1])) {
			t.Errorf("%s has the secret", path)
		}
		named += bytes.Count(data, []byte("lease:l1"))
		return err
	}))(t)
	if named == 0 {
		t.Error("nothing is attributed to the lease")
	}
}

func TestEachEndCutsWhatIsOpen(t *testing.T) {
	f := booted(t, 4)
	for i, c := range []struct {
		name  string
		terms api.LeaseTerms
		end   func(t *testing.T, h holder, token string)
		state api.LeaseState
		words string
	}{
		{"release", api.LeaseTerms{}, func(t *testing.T, h holder, _ string) { h.release(t) }, api.LeaseReleased, "released"},
		{"its token's revocation", api.LeaseTerms{}, func(t *testing.T, _ holder, token string) { dt.Must(f.RevokeToken(t.Context(), token))(t) }, api.LeaseRevoked, "was revoked"},
		{"silence", api.LeaseTerms{Heartbeat: 3}, func(*testing.T, holder, string) {}, api.LeaseExpired, "nothing was heard"},
		{"the ttl, however often it is renewed", api.LeaseTerms{TTL: 3}, func(t *testing.T, h holder, _ string) {
			dt.Eventually(t, "it cannot be renewed", func() bool { _, err := h.RenewLease(t.Context(), h.l.ID); return err != nil })
		}, api.LeaseExpired, "ttl of 3s"},
	} {
		token, by := f.As(api.ScopeOperate, string(rune('1'+i)))
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			h := acquire(t, by, c.terms)
			// On a machine too slow to open it in time, the lease has ended, and that is all there is to see.
			terminal, err := h.Terminal(t.Context(), h.l.Androids[0], client.TerminalOptions{})
			if err == nil {
				defer terminal.Close()
				c.end(t, h, token.Name)
				for buffer := make([]byte, 1024); err == nil; {
					_, err = terminal.Read(buffer)
				}
			} else if api.CodeOf(err) != api.CodeLeaseEnded {
				t.Fatal(err)
			}
			if l := awaitLease(t, f, h.l.ID, c.state); !strings.Contains(l.Reason, c.words) {
				t.Errorf("the reason is %q", l.Reason)
			}
			dt.Refused(h.Screenshot(t.Context(), h.l.Androids[0]))(t, api.CodeLeaseEnded, c.words)
			awaitTenancy(t, f, h.l.Androids[0], "")
		})
	}
}

func TestRequestsThatAreRefusedChangeNothing(t *testing.T) {
	f, ctx := booted(t, 2, "leases.max_androids=4", "leases.proof_hosts=ci.example.com"), t.Context()
	f.Sims(1)
	_, narrow := f.As(api.ScopeOperate, "1")
	proof := func(c api.ProofCheck) api.LeaseTerms { return api.LeaseTerms{Proof: []api.ProofCheck{c}} }
	for _, c := range []struct {
		terms api.LeaseTerms
		code  api.Code
		words string
	}{
		{api.LeaseTerms{Count: 3}, api.CodeUnsatisfiable, "3: not running"},
		{api.LeaseTerms{Selector: "tag:none"}, api.CodeUnsatisfiable, "0 of the Androids"},
		{api.LeaseTerms{Where: api.Properties{AndroidVersion: "1"}}, api.CodeUnsatisfiable, "1-2: the version is"},
		{api.LeaseTerms{Where: api.Properties{MinSDK: 99}}, api.CodeUnsatisfiable, "SDK level"},
		{api.LeaseTerms{Where: api.Properties{ABI: "mips"}}, api.CodeUnsatisfiable, "ABIs"},
		{api.LeaseTerms{Where: api.Properties{Runtime: "phone"}}, api.CodeUnsatisfiable, "runtime is sim"},
		{api.LeaseTerms{Where: api.Properties{Model: "Nexus"}}, api.CodeUnsatisfiable, "model"},
		{api.LeaseTerms{Count: 5}, api.CodeValidation, "leases.max_androids"},
		{api.LeaseTerms{TTL: 1e9}, api.CodeValidation, "leases.max_ttl_seconds"},
		{api.LeaseTerms{Heartbeat: 0.01}, api.CodeValidation, "heartbeat"},
		{api.LeaseTerms{Note: "two\nlines"}, api.CodeValidation, "note"},
		{api.LeaseTerms{Selector: "1", From: "x"}, api.CodeValidation, "one of three"},
		{api.LeaseTerms{From: "x"}, api.CodeForbidden, "leases.snapshots"},
		{api.LeaseTerms{Session: "x"}, api.CodeNotFound, "sf broker ls"},
		{proof(api.ProofCheck{}), api.CodeBadContract, "one of element"},
		{proof(api.ProofCheck{Element: "x", URL: "https://ci.example.com"}), api.CodeBadContract, "one of element"},
		{proof(api.ProofCheck{Element: "regex:("}), api.CodeBadContract, "check 1"},
		{proof(api.ProofCheck{File: "/sdcard/x", SHA256: "12"}), api.CodeBadContract, "64 hexadecimal"},
		{proof(api.ProofCheck{Flow: "steps:\n  - tpa: x"}), api.CodeBadContract, "tpa"},
		{proof(api.ProofCheck{URL: "https://other.example.com/"}), api.CodeBadContract, "leases.proof_hosts"},
		{api.LeaseTerms{Proof: make([]api.ProofCheck, 9)}, api.CodeBadContract, "limit is 8"},
	} {
		dt.Refused(f.RequestLease(ctx, c.terms))(t, c.code, c.words)
	}
	dt.Refused(narrow.RequestLease(ctx, api.LeaseTerms{Count: 2}))(t, api.CodeUnsatisfiable, "1 of the Androids")
	for _, body := range []string{`{"image":"x/y:1"}`, `{"proof":[{"url":"https://ci.example.com/","contain":"x"}]}`} {
		if got := f.Raw("POST /api/leases", body, dt.Bearer(f.Token)); got.Status != 422 {
			t.Errorf("%s: %d %s", body, got.Status, got.Body)
		}
	}
	if left := dt.Must(f.Leases(ctx, true))(t).Leases; len(left) != 0 {
		t.Errorf("they left %+v", left)
	}
	in := f.Android(1)
	h := acquire(t, f.Client, api.LeaseTerms{Count: 2, Where: api.Properties{AndroidVersion: strings.Split(in.AndroidVersion, ".")[0], MinSDK: 21, Runtime: "SIM", Model: strings.ToUpper(in.Model)}})
	dt.Refused(f.RequestLease(ctx, api.LeaseTerms{WaitFor: new(0.0)}))(t, api.CodeBusy, "others have")
	dt.Refused(h.RequestLease(ctx, api.LeaseTerms{}))(t, api.CodeForbidden, "lease's token")
}

func TestTheQueue(t *testing.T) {
	f, ctx := booted(t, 3), t.Context()
	setReset(t, f, "all", map[string]any{"policy": "none"})
	greedyToken, greedy := f.As(api.ScopeOperate, "")
	modestToken, modest := f.As(api.ScopeOperate, "")
	ask := func(c *client.Client, selector string, count int) api.Lease {
		return dt.Must(c.RequestLease(ctx, api.LeaseTerms{Selector: selector, Count: count}))(t)
	}
	end := func(leases ...api.Lease) {
		for _, l := range leases {
			dt.Must(f.RevokeLease(ctx, l.ID))(t)
		}
	}

	// A large request keeps what it waits for from later ones, and nothing else.
	first := acquire(t, greedy, api.LeaseTerms{Selector: "1"}).l
	large, small := ask(modest, "1-2", 2), ask(greedy, "2", 1)
	apart := acquire(t, greedy, api.LeaseTerms{Selector: "3"}).l
	if large.Position != 1 || small.Position != 2 || f.Android(2).Lease != nil {
		t.Fatalf("the large one is %+v, and the small one %+v", large, small)
	}
	dt.Refused(f.WithToken(large.Token).Instances(ctx, "all"))(t, api.CodeConflict, "not granted yet")
	f.Restarted()
	greedy, modest = f.WithToken(greedyToken.Token), f.WithToken(modestToken.Token)
	end(first)
	if got := awaitLease(t, f, large.ID, api.LeaseActive); !slices.Equal(got.Androids, []int{1, 2}) {
		t.Errorf("it got %v", got.Androids)
	}
	end(small, large)

	// Tokens take turns.
	many := []api.Lease{ask(greedy, "3", 1), ask(greedy, "3", 1), ask(greedy, "3", 1)}
	one := ask(modest, "3", 1)
	if one.Position != 2 {
		t.Errorf("behind three of another token, it is number %d", one.Position)
	}
	if own := dt.Must(modest.Leases(ctx, false))(t).Leases; len(own) != 1 || own[0].ID != one.ID {
		t.Errorf("it sees %+v", own)
	}
	dt.Refused(modest.ReleaseLease(ctx, many[0].ID))(t, api.CodeNotFound, "no lease")
	end(append(many, one, apart)...)

	// A limit holds a request back.
	configure(t, f, map[string]any{"max_per_token": 1})
	acquire(t, greedy, api.LeaseTerms{})
	if second := ask(greedy, "all", 1); !strings.Contains(second.Reason, "max_per_token") {
		t.Errorf("the second is %+v", second)
	}
	configure(t, f, map[string]any{"max_active": 1})
	if third := ask(modest, "all", 1); !strings.Contains(third.Reason, "max_active") {
		t.Errorf("the third is %+v", third)
	}
}

func TestALeaseWaitsForATask(t *testing.T) {
	f, ctx := booted(t, 1), t.Context()
	running := dt.Must(f.Shell(ctx, dt.Command(1, "sleep", "1000")))(t)
	l := dt.Must(f.RequestLease(ctx, api.LeaseTerms{}))(t)
	if l.State != api.LeaseQueued {
		t.Fatalf("it is %s", l.State)
	}
	dt.Must(f.CancelTask(ctx, running.ID))(t)
	awaitLease(t, f, l.ID, api.LeaseActive)
}

func TestTheBudget(t *testing.T) {
	f, ctx := booted(t, 3, "leases.monthly_minutes=100", "leases.monthly_minutes_per_token=60"), t.Context()
	token, ci := f.As(api.ScopeOperate, "")
	dt.Refused(ci.RequestLease(ctx, api.LeaseTerms{Count: 2, TTL: 31 * 60}))(t, api.CodeBudgetSpent, "62.0 device-minutes, and its token's budget has 60.0 left")
	h := acquire(t, ci, api.LeaseTerms{TTL: 3600})

	// What is reserved may come free, so these wait.
	own, others := dt.Must(ci.RequestLease(ctx, api.LeaseTerms{TTL: 3600}))(t), dt.Must(f.RequestLease(ctx, api.LeaseTerms{TTL: 3000}))(t)
	if !strings.Contains(own.Reason, "budget") || !strings.Contains(others.Reason, "the farm's budget") {
		t.Fatalf("%+v\n%+v", own, others)
	}
	// There is room for a small one, but it would keep a large one waiting for good.
	small := dt.Must(f.RequestLease(ctx, api.LeaseTerms{TTL: 60}))(t)
	if !strings.Contains(small.Reason, "the farm's budget") {
		t.Errorf("it went ahead: %+v", small)
	}
	dt.Must(f.ReleaseLease(ctx, small.ID))(t)
	h.sh(t, "true")
	h.release(t)
	awaitLease(t, f, others.ID, api.LeaseActive)
	if failed := awaitLease(t, f, own.ID, api.LeaseFailed); failed.Code != api.CodeBudgetSpent {
		t.Errorf("at its turn: %+v", failed)
	}

	f.Restarted()
	usage := dt.Must(f.WithToken(token.Token).LeaseUsage(ctx))(t).Tokens
	if used := dt.Must(f.Lease(ctx, h.l.ID))(t).Minutes; len(usage) != 1 || usage[0].Minutes != used || used <= 0 || usage[0].Reserved != 0 {
		t.Errorf("it used %v, and its usage is %+v", used, usage)
	}
	if all := dt.Must(f.LeaseUsage(ctx))(t).Tokens; len(all) != 2 || all[1].Reserved != 50 {
		t.Errorf("the owner sees %+v", all)
	}
}
