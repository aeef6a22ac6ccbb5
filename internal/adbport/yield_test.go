package adbport_test

import (
	"bufio"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/uia2"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestTheServerYieldsToAUsersOwnAutomation(t *testing.T) {
	f, adb := dt.Start(t, "automation.read_timeout=2"), lab.ADBServer(t)
	f.Boot(1)
	f.Trust(adb, api.TrustRequest{Name: "user"})
	adb.Connect(t, f.Android(1).Serial)
	serving := func(c *client.Client) bool {
		dt.Must(c.Screen(t.Context(), 1, client.ScreenOptions{}))(t)
		return try(adb, "shell", "pidof", uia2.ServerPackage) != ""
	}
	if _, onlooker := f.As(api.ScopeRead, ""); serving(onlooker) {
		t.Error("a token that may only read started the server")
	}
	dt.Eventually(t, "the server runs", func() bool { return serving(f.Client) })
	if got := try(adb, "shell", "u=uiautomator; $u dump"); !strings.Contains(got, "Killed") {
		t.Errorf("a dump that the farm cannot see coming: %s", got)
	}

	shell := adb.Command("shell", "uiautomator dump; read x")
	input, output := dt.Must(shell.StdinPipe())(t), dt.Must(shell.StdoutPipe())(t)
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	if got := dt.Must(bufio.NewReader(output).ReadString('\n'))(t); !strings.Contains(got, "dumped to") {
		t.Errorf("the user's dump: %s", got)
	}
	dt.Refused(f.Screen(t.Context(), 1, client.ScreenOptions{}))(t, api.CodeScreenError, "instrumented test")
	input.Close()
	_ = shell.Wait()
	dt.Eventually(t, "the server runs again", func() bool { return serving(f.Client) })
}
