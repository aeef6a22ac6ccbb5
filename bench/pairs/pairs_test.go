//go:build linux

// Package pairs measures what the farm adds to Docker's cost of an Android: the
// built sf on a real Docker Engine, with the stand-in for Android. Run it with
// bench/run.sh; docs/benchmarks.md explains the figures.
package pairs

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/farmlab"
	"github.com/superfarm/superfarm/lab/wan"
)

// table holds the rows of all that has been measured.
var table []string

func TestMain(m *testing.M) {
	lab.Enclose()
	if m.Run(); len(table) > 0 {
		w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintf(w, "\nWHAT\tMEDIAN\tRANGE\tSAMPLES\tNOTE\n%s\n\n", strings.Join(table, "\n"))
		w.Flush()
	}
}

func record(what, unit string, samples []float64, note string) {
	format := "%.0f"
	if median(samples) < 20 {
		format = "%.1f"
	}
	table = append(table, fmt.Sprintf("%s\t"+format+" %s\t"+format+" to "+format+"\t%d\t%s",
		what, median(samples), unit, slices.Min(samples), slices.Max(samples), len(samples), note))
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func verdict(target string, met bool) string {
	return target + map[bool]string{true: ": met", false: ": MISSED"}[met]
}

// A way is a network mode with its servers running.
type way struct {
	name string
	// exit is the address that its Androids' calls come from.
	exit string
	// spec returns the network of one more Android.
	spec func() api.NetworkSpec
}

func direct(_ testing.TB, f *farmlab.Farm) way {
	return way{"direct", f.WAN.Direct.String(), func() api.NetworkSpec { return api.NetworkSpec{} }}
}

func openVPN(t testing.TB, f *farmlab.Farm) way {
	return through("OpenVPN", f, f.WAN.OpenVPN(t, wan.VPNOptions{}))
}

func wireGuard(t testing.TB, f *farmlab.Farm) way {
	return through("WireGuard", f, f.WAN.WireGuard(t, wan.VPNOptions{}))
}

func through(name string, f *farmlab.Farm, server *wan.VPN) way {
	clients := 0
	return way{name, server.Exit.String(), func() api.NetworkSpec {
		clients++
		profile := fmt.Sprint(server.Name, "-", clients)
		f.AddProfile(profile, server.NewProfile())
		return api.NetworkSpec{VPNProfile: profile}
	}}
}

func gateway(t testing.TB, f *farmlab.Farm) way {
	own := wireGuard(t, f)
	dt.Must(f.SetGateway(t.Context(), "office", api.GatewayRequest{Profile: own.spec().VPNProfile}))(t)
	return way{"gateway's member", own.exit, func() api.NetworkSpec { return api.NetworkSpec{Gateway: "office"} }}
}

func proxy(t testing.TB, f *farmlab.Farm) way {
	server := f.WAN.Microsocks(t, wan.Login{})
	return way{"proxy", server.Exit.String(), func() api.NetworkSpec { return api.NetworkSpec{Proxy: server.URL()} }}
}

// create adds an Android that takes this way, and returns its id.
func (w way) create(t testing.TB, f *farmlab.Farm) int {
	return dt.Must(f.Create(t.Context(), api.CreateRequest{Count: 1, Template: api.Spec{Network: w.spec()}}))(t).Instances[0].ID
}

// check makes sure that an Android really takes it.
func (w way) check(t testing.TB, f *farmlab.Farm, id int) {
	t.Helper()
	if got := f.Exit(id); got != w.exit {
		t.Fatalf("the calls of Android %d (%s) come from %s, want %s", id, w.name, cmp.Or(got, "nowhere"), w.exit)
	}
}
