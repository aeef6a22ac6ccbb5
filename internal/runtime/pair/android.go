package pair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/choice"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
)

// Unshielded is the warning for an image whose init could not be kept from the host's settings.
const Unshielded = "its image has no init.rc that the farm knows, so it may overwrite the host's kernel settings"

// Connect reaches the adbd of the Android with an id, which is only to be had
// through the sidecar. The connection ends with the Station.
func (s *Station) Connect(ctx context.Context, id int, key *adb.Key) (adb.Conn, error) {
	conn, err := s.dial(ctx, key)
	switch {
	case err == nil:
		go func() {
			select {
			case <-s.Life.Done(): // a killed sidecar may send no last packet
				conn.Close()
			case <-conn.Done():
			}
		}()
		return conn, nil
	case errors.Is(err, adb.ErrUnauthorized):
		return nil, api.Errorf(api.CodeDeviceUnavailable, "the adbd of Android %d does not take the farm's key; `sf restart %[1]d` gives it the key again", id)
	case errors.Is(err, sidecar.ErrNoADB):
		return nil, runtime.ErrBooting
	default:
		// If the pair is dying, the station is about to end.
		return nil, fmt.Errorf("%w (%s)", runtime.ErrBooting, err.Error())
	}
}

func (s *Station) dial(ctx context.Context, key *adb.Key) (adb.Conn, error) {
	if err := context.Cause(s.Life); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Life, cancel)()
	stream, err := s.client.DialADB(ctx)
	if err != nil {
		return nil, err
	}
	return adb.Connect(ctx, stream, adb.Options{Keys: []*adb.Key{key}})
}

// Prepare makes the Android, which has booted, ready for use, unless it has done so.
// Borrowers has those that were ever given another's data, and with it its Android id.
func (s *Station) Prepare(ctx context.Context, d *device.Device, plan runtime.Plan, cfg *config.Config, borrowers *choice.Book) error {
	if s.Prepared() {
		return nil
	}
	w, tuning := WishFor(plan, cfg), cfg.Performance
	if borrowed, err := borrowers.Get(ctx, plan.ID); err != nil {
		return err
	} else if borrowed != "" {
		w.AndroidID = plan.AndroidID
	}
	warnings, err := redroid.Prepare(ctx, d, redroid.Setup{
		Trim: tuning.TrimPackages, TrimExtra: tuning.TrimExtra, TrimKeep: tuning.TrimKeep, DisableAnimations: tuning.DisableAnimations,
		AndroidID: w.AndroidID, Locale: w.Locale, Timezone: cmp.Or(w.Timezone, hostTimezone()), Geo: w.Geo, Props: w.Props,
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prepared, s.unprepared = err == nil, warnings
	return err
}

// Prepared reports whether Prepare has worked.
func (s *Station) Prepared() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.prepared
}

// hostTimezone returns the name of this machine's zone, or "" if it has none.
func hostTimezone() string {
	link, _ := os.Readlink("/etc/localtime")
	_, name, _ := strings.Cut(link, "zoneinfo/")
	return name
}

// Warn notes what the start could not do.
func (s *Station) Warn(warnings ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnings = append(s.warnings, warnings...)
}

// Warnings returns what the start and Prepare could not do.
func (s *Station) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.warnings, s.unprepared)
}
