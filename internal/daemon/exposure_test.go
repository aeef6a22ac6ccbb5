package daemon

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/platform/config"
)

func TestTheDaemonWarnsOfWhatIsOpen(t *testing.T) {
	for _, c := range []struct {
		bound, cert, adb string
		auth             bool
		warning          string
	}{
		{"127.0.0.1", "", "127.0.0.1", true, ""},
		{"0.0.0.0", "cert.pem", "::1", true, ""},
		{"0.0.0.0", "", "127.0.0.1", true, "without TLS"},
		{"127.0.0.1", "", "127.0.0.1", false, "every user"},
		{"127.0.0.1", "", "0.0.0.0", true, "ADB is not encrypted"},
	} {
		cfg := *config.Default()
		cfg.Server.AuthRequired, cfg.Network.ADBBind = c.auth, c.adb
		got := exposure(&door{bound: netip.MustParseAddr(c.bound), cert: c.cert}, &cfg)
		if len(got) != min(len(c.warning), 1) || !strings.Contains(strings.Join(got, ""), c.warning) {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func TestTheDaemonWarnsOfARestartPolicy(t *testing.T) {
	cfg := *config.Default()
	for policy, want := range map[string]string{cfg.Performance.RestartPolicy: "", "no": "that fails", "on-failure": "that is found down"} {
		cfg.Performance.RestartPolicy = policy
		if got := restartWarning(&cfg); len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%s: %q", policy, got)
		}
	}
}
