package device

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/uia2"
)

var errStranger = errors.New("an Appium session that is not the farm's has the server; end it, or if its owner is gone, " +
	"run `am force-stop " + uia2.ServerPackage + "` on the Android")

// startServer launches the server if it is installed and nobody else's runs.
func (d *Device) startServer(ctx context.Context) error {
	switch evicted, err := d.vacate(ctx, d.orphaned); {
	case errors.Is(err, errStranger):
		return d.backOff(err)
	case err != nil:
		return err
	case evicted:
		d.orphaned = true
	}
	parts, _, err := d.sections(ctx, "look for the server", append([]string{
		wakefulnessLine, "wm size", "settings get secure default_input_method", "pidof " + uia2.ServerPackage,
	}, installedLines()...)...)
	if err != nil {
		return err
	}
	wakefulness, answered := parseWakefulness(parts[0])
	size, keyboard, pid, lacking := parts[1], parts[2], parts[3], unpinned(parts[4:])
	switch {
	case !answered:
		return d.backOff(errors.New("Android's services do not answer"))
	case number(strings.TrimSpace(pid)) > 0 && !d.orphaned: // it is starting, and does not listen yet
		return d.backOff(errStranger)
	case len(lacking) > 0:
		return d.startSupply(lacking)
	case wakefulness == "Asleep" || wakefulness == "Dozing":
		// The server would turn it on, and a reading changes nothing.
		return noServer("the screen is off; wake the Android")
	}
	s := &server{Server: uia2.Launch(d.own), size: parseSize(size)}
	if pkg, _, ok := strings.Cut(strings.TrimSpace(keyboard), "/"); ok {
		s.ExpectKeyboard(pkg)
	}
	s.idle = time.AfterFunc(serverIdle, func() { d.stopIdle(s) })
	d.server, d.orphaned = s, false
	return nil
}

func (s *shared) stopIdle(idle *server) {
	s.turn <- struct{}{}
	defer s.unlock()
	switch {
	case s.server != idle:
	case idle.idle.Stop(): // a use while this waited for the turn has set it again
		idle.idle.Reset(serverIdle)
	default:
		s.stopServer()
	}
}

// vacate ends a server that an earlier connection of ours left behind, and
// returns errStranger for anyone else's.
func (d *Device) vacate(ctx context.Context, orphaned bool) (evicted bool, err error) {
	switch occupant, err := uia2.Look(ctx, d.opener); {
	case err != nil || occupant == uia2.Nobody:
		return false, err
	case occupant == uia2.Stranger || occupant == uia2.Unclaimed && !orphaned:
		return false, errStranger
	}
	return true, d.do(ctx, command("stop an old server", "am", "force-stop", uia2.ServerPackage))
}
