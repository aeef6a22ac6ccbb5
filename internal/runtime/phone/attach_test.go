package phone_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/phone"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/lab"
)

func targets(list ...string) api.AttachRequest { return api.AttachRequest{Targets: list} }

func TestLocate(t *testing.T) {
	r := phone.New(phone.Options{})
	for target, want := range map[string]runtime.Found{
		" LocalHost:05555 ":                {Source: "localhost:5555", LocalPort: 5555},
		"[::1]:5556":                       {Source: "[::1]:5556", LocalPort: 5556},
		"192.0.2.7:5555":                   {Source: "192.0.2.7:5555"},
		"emulator-5556":                    {Source: "emulator-5556", LocalPort: 5557, Listed: true},
		"serial:127.0.0.1:5559":            {Source: "serial:127.0.0.1:5559", LocalPort: 5559, Listed: true},
		"serial:R58M":                      {Source: "R58M", Listed: true},
		"adb-X1 (2)._adb-tls-connect._tcp": {Source: "adb-X1 (2)._adb-tls-connect._tcp", Listed: true},
		"":                                 {},
		"host:0":                           {},
		"host:99999":                       {},
		":5555":                            {},
		"a\nb":                             {},
	} {
		if got, err := r.Locate(target); got != want || (err != nil) != (want == runtime.Found{}) {
			t.Errorf("%q: %+v, %v", target, got, err)
		}
	}
}

func TestBadDevicesSayWhyAndCostTheOthersNothing(t *testing.T) {
	t.Parallel()
	faulty := func(faults simdroid.Faults) string {
		android, address := handset(t)
		android.SetFaults(faults)
		return address
	}
	_, good := handset(t)
	bad := map[string]string{
		"127.0.0.1:1": "nothing listens",
		dt.Greeter(t, "HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n"): "an adbd's port",
		dt.Listen(t, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) }):       "does not answer",
		faulty(simdroid.Faults{Unauthorized: true}):                            "allow debugging",
		faulty(simdroid.Faults{Hang: true}):                                    "did not answer",
		faulty(simdroid.Faults{Garbage: true}):                                 "",
		"R58M":                                                                 "no adb server",
	}
	req := targets(good)
	for target := range bad {
		req.Targets = append(req.Targets, target)
	}
	f := dt.Start(t)
	got := dt.Must(f.Attach(t.Context(), req))(t)
	if len(got.Instances) != 1 || got.Instances[0].Source != good || len(got.Failed) != len(bad) {
		t.Fatalf("got %+v", got)
	}
	for _, problem := range got.Failed {
		if !strings.Contains(problem.Message, bad[problem.Target]) || problem.Code == api.CodeInternal {
			t.Errorf("%+v, want %q", problem, bad[problem.Target])
		}
	}
	if all := dt.Must(f.Instances(t.Context(), "all"))(t).Instances; len(all) != 1 {
		t.Errorf("the failures left records: %+v", all)
	}
}

func TestNeverTwiceAndNeverOurOwn(t *testing.T) {
	t.Parallel()
	server := lab.ADBServer(t)
	f := dt.Start(t, "adb.server="+server.Address)
	f.Trust(server, api.TrustRequest{})
	f.Boot(1)
	_, attached := handset(t)
	_, fresh := handset(t)
	attach(t, f, attached)
	own := f.Android(1).Serial
	// Through a tunnel, nothing in the address gives our own port away.
	tunnel := dt.Listen(t, func(c net.Conn) {
		if port, err := net.Dial("tcp", own); err == nil {
			adb.Splice(c, port)
		}
	})
	for _, address := range []string{own, tunnel, attached, fresh} {
		server.Connect(t, address)
	}

	dt.Refused(f.Attach(t.Context(), targets(own)))(t, api.CodeConflict, "own port for Android 1")
	dt.Refused(f.Attach(t.Context(), targets(attached)))(t, api.CodeConflict, "already, as Android 2")
	got := dt.Must(f.Attach(t.Context(), api.AttachRequest{All: true}))(t)
	if len(got.Instances) != 1 || got.Instances[0].Source != "serial:"+fresh || len(got.Skipped) != 3 || len(got.Failed) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestHotPlug(t *testing.T) {
	t.Parallel()
	server := lab.ADBServer(t)
	f := dt.Start(t, "adb.server="+server.Address, "adb.auto_attach=true")
	_, address := handset(t)
	server.Connect(t, address)
	dt.Eventually(t, "it is attached", func() bool { return len(dt.Must(f.Instances(t.Context(), "all"))(t).Instances) == 1 })
	f.AwaitState(1, api.StateBooted)

	server.Run(t, "disconnect", address)
	f.AwaitState(1, api.StateError)
	if got := f.Ended(f.Shell(t.Context(), dt.Command(1, "true"))).Results[1]; !strings.Contains(got.Detail, "plug it in") {
		t.Errorf("while unplugged: %+v", got)
	}
	server.Connect(t, address)
	f.AwaitState(1, api.StateBooted)
	if all := dt.Must(f.Instances(t.Context(), "all"))(t).Instances; len(all) != 1 {
		t.Errorf("it came back as another: %+v", all)
	}
}

func TestAPhoneThatTrustsTheUsersKey(t *testing.T) {
	key := dt.Must(adb.GenerateKey())(t)
	user := t.TempDir()
	t.Setenv("HOME", user)
	if err := os.Mkdir(filepath.Join(user, ".android"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(user, ".android", "adbkey"), key.PEM(), 0o600); err != nil {
		t.Fatal(err)
	}
	android := dt.Must(simdroid.Boot(simdroid.Config{DataDir: t.TempDir(), Keys: []*adb.PublicKey{key.Public()}}))(t)
	defer android.Close()
	attach(t, dt.Start(t), dt.Listen(t, func(c net.Conn) { _ = android.ServeConn(t.Context(), c) }))
}

func TestAPhoneIsCheckedBeforeUse(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	cases := []struct {
		fault string
		ok    bool
		words string
	}{
		{"asleep", true, "passed"}, {"locked", true, "passed"},
		{"secure-lock", false, "lock"}, {"battery=2", false, "battery"}, {"storage-full", false, "storage"},
	}
	for _, c := range cases {
		android, address := handset(t)
		attach(t, f, address)
		android.SetFaults(dt.Must(simdroid.ParseFaults([]string{c.fault}))(t))
	}
	got := f.Ended(f.StartRun(t.Context(), api.RunRequest{Selector: "all", Name: "examples/add-note"}))
	for i, c := range cases {
		if result := got.Results[i+1]; result.OK != c.ok || !strings.Contains(fmt.Sprint(result), c.words) {
			t.Errorf("%s: %+v", c.fault, result)
		}
	}
}

// FuzzLocate holds that a stored source always reads back as the same device.
func FuzzLocate(f *testing.F) {
	for _, seed := range []string{"127.0.0.1:5555", "[::1]:1", "serial:a:1", "emulator-5554", "serial: 0", "SERIAL:1", "[ a]:1"} {
		f.Add(seed)
	}
	r := phone.New(phone.Options{})
	f.Fuzz(func(t *testing.T, target string) {
		if found, err := r.Locate(target); err == nil {
			if again, err := r.Locate(found.Source); err != nil || again.Source != found.Source || again.Listed != found.Listed {
				t.Errorf("%q gave %+v, and that %+v (%v)", target, found, again, err)
			}
		}
	})
}
