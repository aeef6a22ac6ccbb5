package docker_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

// reaches reports whether a network can connect to an address. What is closed may be so by silence.
func reaches(from *lab.Net, host string, port int, want bool) bool {
	patience := map[bool]time.Duration{true: time.Minute, false: 300 * time.Millisecond}[want]
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := from.DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func TestOnlyTheDaemonReachesAnAndroid(t *testing.T) {
	f := start(t, "network.allow_lan=true")
	f.boot()
	f.boot()
	address := f.inspect(f.name("net", 1)).NetworkSettings.Networks[f.Prefix+"-bridge"].IPAddress.String()
	stranger := f.docker("run", "--detach", "--label", "io.superfarm.farm="+f.Prefix, "--network", f.Prefix+"-bridge", f.Engine.Busybox(t), "sleep", "600")
	android := f.Engine.NetOf(t, f.name("android", 1))
	for who, from := range map[string]*lab.Net{
		"the host": f.Engine.Net, "a container": f.Engine.NetOf(t, stranger), "another Android": f.Engine.NetOf(t, f.name("android", 2)), "its own Android": android,
	} {
		for _, port := range []int{sidecar.Port, sidecar.ADBPort} {
			if want := who == "the host" && port == sidecar.Port; reaches(from, address, port, want) != want {
				t.Errorf("%s reaches the port %d: %v", who, port, !want)
			}
		}
	}

	// Any user of the host gets that far, and no further without the daemon's certificate.
	anyone := http.Client{Transport: &http.Transport{
		DialContext: f.Engine.Net.DialContext, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // as a stranger would
	}}
	answer, err := anyone.Do(dt.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+net.JoinHostPort(address, strconv.Itoa(sidecar.Port))+"/v1/status", nil))(t))
	if err == nil {
		defer answer.Body.Close()
		t.Errorf("a user with no certificate got %s", dt.Must(io.ReadAll(answer.Body))(t))
	}

	// An app can dial adbd, which asks it for the farm's key.
	app := dt.Must(android.DialContext(t.Context(), "tcp", "127.0.0.1:5555"))(t)
	defer app.Close()
	if _, err := adb.Connect(t.Context(), app, adb.Options{}); !errors.Is(err, adb.ErrUnauthorized) {
		t.Errorf("an app with no key: %v", err)
	}
}

func TestDirectIsClosedToWhatIsNear(t *testing.T) {
	f := start(t)
	f.boot()
	f.Run("config", "set", "network.allow_lan", wan.LAN+"/32")
	f.boot()
	f.Run("config", "set", "network.allow_lan", "true")
	f.boot()
	service := f.Engine.Net.Listen(t, "0.0.0.0:0").Addr().(*net.TCPAddr).Port
	bridge := f.Pool.Addr().Next().String()
	for id, open := range map[int]string{1: "site", 2: "site lan", 3: "site lan link-local cgnat host bridge"} {
		android := f.Engine.NetOf(t, f.name("android", id))
		for name, to := range map[string]struct {
			host string
			port int
		}{
			"site": {wan.Site, 80}, "lan": {wan.LAN, 80}, "link-local": {wan.LinkLocal, 80}, "cgnat": {wan.CGNAT, 80},
			"host": {f.WAN.Direct.String(), service}, "bridge": {bridge, service},
		} {
			if want := strings.Contains(open, name); reaches(android, to.host, to.port, want) != want {
				t.Errorf("Android %d reaches %s: %v", id, name, !want)
			}
		}
	}
}
