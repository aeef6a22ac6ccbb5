package adb

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/lab"
)

func TestTrackFollowsHotPlug(t *testing.T) {
	eachADB(t, func(t *testing.T, a *lab.ADB) {
		server, d := Server{a.Address}, standIn(t)
		d.trust(publicKeyOf(a))
		var mu sync.Mutex
		var latest []DeviceEntry
		ended := make(chan error, 1)
		go func() {
			ended <- server.Track(t.Context(), func(devices []DeviceEntry) {
				mu.Lock()
				defer mu.Unlock()
				latest = devices
			})
		}()
		listed := func() bool {
			mu.Lock()
			defer mu.Unlock()
			return slices.ContainsFunc(latest, func(e DeviceEntry) bool { return e.Serial == d.address && e.State == "device" })
		}
		_, err := server.Connect(t.Context(), d.address)
		wantError(t, err, ErrNoDevice)

		a.Connect(t, d.address)
		eventually(t, "the device is listed", listed)
		conn := must(server.Connect(t.Context(), d.address))
		defer conn.Close()
		a.Run(t, "disconnect")
		eventually(t, "the device is gone", func() bool { return !listed() })
		<-conn.Done()
		wantError(t, conn.Err(), ErrClosed)

		a.Stop()
		wantError(t, <-ended, ErrNoServer)
		_, err = server.Devices(t.Context())
		wantError(t, err, ErrNoServer)
	})
}

// The server's connection to a device outlives ours, and so would our listeners.
func TestListenersOnASharedDevice(t *testing.T) {
	eachDevice(t, func(t *testing.T, start func(testing.TB) device) {
		d := start(t)
		first := dialThroughServer(t, d)
		second := must(first.(*serverConn).server.Connect(t.Context(), d.address))
		defer second.Close()
		must(first.Reverse(t.Context(), "localabstract:left", echo))
		must(first.Reverse(t.Context(), "localabstract:taken", echo))
		must(second.Reverse(t.Context(), "localabstract:taken", echo))
		first.Close()

		_, err := second.Open(t.Context(), "localabstract:left")
		wantError(t, err, ErrRefused)
		s := must(second.Open(t.Context(), "localabstract:taken"))
		defer s.Close()
		if !echoes(s, []byte("x")) {
			t.Error("a listener that was taken over went with its first owner")
		}
	})
}

func TestStart(t *testing.T) {
	a := lab.ADBServer(t)
	server, program := Server{a.Address}, lab.Program(t, "adb")
	check(t, server.Start(t.Context(), filepath.Join(a.Home, "never run")))
	a.Stop()
	wantError(t, server.Start(t.Context(), filepath.Join(a.Home, "absent")), ErrNoServer)

	for _, variable := range a.Command().Env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	err := server.Start(t.Context(), program)
	defer a.Run(t, "kill-server")
	check(t, err)
	if devices, err := server.Devices(t.Context()); len(devices) != 0 || err != nil {
		t.Errorf("Devices = %v, %v", devices, err)
	}
}

func TestSomethingElseOnTheServersPort(t *testing.T) {
	for answer, want := range map[string]error{
		"HTTP/1.1 400 Bad Request\r\n": ErrProtocol,
		"OKAYzzzz":                     ErrProtocol,
		"OKAY0010short":                ErrClosed,
		"":                             context.Canceled,
	} {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		ctx, cancel := context.WithCancel(t.Context())
		var impostor sync.WaitGroup
		impostor.Go(func() {
			conn := must(listener.Accept())
			defer conn.Close()
			must(readCounted(conn))
			if fmt.Fprint(conn, answer); answer == "" {
				cancel()
			}
		})
		_, err := Server{listener.Addr().String()}.Devices(ctx)
		wantError(t, err, want)
		impostor.Wait()
		cancel()
		listener.Close()
	}
}

func TestFindProgram(t *testing.T) {
	sdk := t.TempDir()
	want := filepath.Join(sdk, "platform-tools", "adb")
	check(t, os.Mkdir(filepath.Dir(want), 0o755))
	check(t, os.WriteFile(want, nil, 0o755))
	if _, err := exec.LookPath(want); err != nil {
		t.Skip("a program needs an extension here")
	}
	t.Setenv("PATH", "")
	t.Setenv("ANDROID_HOME", t.TempDir())
	t.Setenv("ANDROID_SDK_ROOT", sdk)
	if got, err := FindProgram(); got != want {
		t.Errorf("FindProgram = %q, %v", got, err)
	}
	env := map[string]string{"HOME": "/Users/u"}
	if got := programCandidates("darwin", func(name string) string { return env[name] }); got[1] != "/Users/u/Library/Android/sdk/platform-tools/adb" {
		t.Errorf("on macOS: %q", got)
	}
}

func TestParseDevices(t *testing.T) {
	for line, want := range map[string][]DeviceEntry{
		"List of devices attached": nil,
		"R58M\tunauthorized\r":     {{Serial: "R58M", State: "unauthorized"}},
		"adb-X1 (2)._adb-tls-connect._tcp device product:a b model:M device:d transport_id:4": {
			{Serial: "adb-X1 (2)._adb-tls-connect._tcp", State: "device", Product: "a b", Model: "M", Device: "d", TransportID: 4},
		},
		"my device              offline usb:1-2 transport_id:2": {{Serial: "my device", State: "offline", USB: "1-2", TransportID: 2}},
		"(no serial number)     device 3-1 transport_id:3":      {{Serial: "(no serial number)", State: "device", TransportID: 3}},
		"ZX1 no permissions (user in plugdev group; are your udev rules wrong?); see [http://example.com/device] usb:1-4 transport_id:9": {
			{Serial: "ZX1", State: "no permissions", USB: "1-4", TransportID: 9},
		},
	} {
		if diff := cmp.Diff(want, parseDevices(line+"\n")); diff != "" {
			t.Errorf("%s:\n%s", line, diff)
		}
	}
}

func TestParseCapturedDeviceLists(t *testing.T) {
	for _, file := range lab.CorpusFiles(t, "shell/adb-devices-l*") {
		text := string(must(os.ReadFile(file)))
		devices := parseDevices(text)
		if len(devices) != strings.Count(text, "transport_id:") {
			t.Errorf("%s: %+v", file, devices)
		}
		for _, d := range devices {
			if !strings.Contains(text, "\n"+d.Serial+" ") || d.Err() != nil || d.Model == "" || d.TransportID == 0 {
				t.Errorf("%s: %+v", file, d)
			}
		}
	}
}
