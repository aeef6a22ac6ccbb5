package selftest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// Network is the farm's hold on an Android's traffic.
type Network struct {
	// Mode is one of the api.Net modes.
	Mode string
	// Bait are the addresses to send to in a drill.
	Bait []netip.Addr
	// Drill calls send while the sidecar behaves as if the tunnel were down. Its
	// error has the code api.CodeRefused if the sidecar knows no drills, and
	// api.CodeTimeout if the drill has lapsed.
	Drill func(ctx context.Context, send func() error) (Drill, error)
}

// Drill is what a sidecar saw of the bait. It has the fields of sidecar.Drill.
type Drill struct {
	TCP, UDP, Escaped, Bypasses int
	Fallback, Names             bool
}

// killswitch sends from inside while the sidecar has the rules of a tunnel that is down.
func (t *trial) killswitch(ctx context.Context) (finding, error) {
	network := t.opts.Network
	switch {
	case network == nil:
		return skip("the farm does not control this device's network"), nil
	case network.Mode == api.NetDirect:
		return skip("the network mode direct has no kill switch"), nil
	}
	var seen Drill
	var unsent error
	// Bait that comes in the instant of a reload of the rules is not counted.
	_, err := eventually(ctx, 2, func() (_ bool, err error) {
		seen, err = network.Drill(ctx, func() error {
			_, unsent = t.run(ctx, "sh", "-c", baitScript(network.Bait))
			return unsent
		})
		return seen.Escaped > 0 || seen.TCP > 0 && seen.UDP > 0, err
	})
	switch {
	case unsent != nil, ctx.Err() != nil && err != nil:
		return finding{}, err
	case err != nil:
		return noDrill(err), nil
	}
	return seen.judge(network.Mode), nil
}

// baitScript sends to each address. In the mode proxy the sidecar itself takes all
// TCP and the UDP of port 53, so only other UDP can show a hole there.
func baitScript(bait []netip.Addr) string {
	var script strings.Builder
	script.WriteString(findNC)
	for _, addr := range bait {
		fmt.Fprintf(&script, "echo | timeout 2 $nc %s 443 & ", addr)
		for _, port := range []int{53, 443} { // an nc whose UDP is refused never ends by itself
			fmt.Fprintf(&script, "echo | timeout 2 $nc -u -q 1 %s %d & ", addr, port)
		}
	}
	return script.String() + "wait"
}

// noDrill says why a drill gave no counts.
func noDrill(err error) finding {
	switch {
	case api.CodeOf(err) == api.CodeRefused:
		return skip("its sidecar is of an earlier release; restart it with a current one")
	case errors.Is(err, context.DeadlineExceeded):
		return fail("its sidecar did not answer in time")
	case api.CodeOf(err) == api.CodeTimeout:
		return fail("the drill lapsed before Android had sent its packets, so it shows nothing; try again when the host is less busy")
	}
	return fail("its sidecar could not load the rules of a tunnel that is down, or read them back")
}

func (d Drill) judge(mode string) finding {
	switch {
	case d.Bypasses > 0:
		return fail("it has a link that does not lead to its sidecar, as after `docker network connect`")
	case d.Fallback:
		return fail("its kill switch is off: with the tunnel down, %d packets would have left by the host", d.Escaped)
	case d.Escaped > 0:
		return fail("%d packets got past the firewall and the routes", d.Escaped)
	case d.TCP == 0:
		return fail("nothing that it sent reached its sidecar's firewall")
	case d.Names:
		return warn("its packets are held in, but its names are asked outside the tunnel while that is down")
	case d.UDP == 0:
		return warn("only TCP was tried, since its nc sends no UDP")
	case mode == api.NetGateway:
		return warn("it reaches only its gateway, whose own kill switch was not tried, since that would stall every member")
	}
	return ok("%d packets were held in", d.TCP+d.UDP)
}
