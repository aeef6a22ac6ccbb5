package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/runtime"
)

// running returns the station of an Android, or says that it has none.
func (r *Runtime) running(plan runtime.Plan) (*station, error) {
	if s := r.stationOf(r.unit(plan.UID)); s != nil {
		return s, nil
	}
	return nil, api.Errorf(api.CodeDeviceUnavailable, "the containers of Android %d are not running; `sf start %[1]d` starts them", plan.ID)
}

// Connect implements runtime.Runtime. The only way to adbd is through the sidecar.
func (r *Runtime) Connect(ctx context.Context, plan runtime.Plan) (adb.Conn, error) {
	s, err := r.running(plan)
	if err != nil {
		return nil, err
	}
	key, err := r.opts.Key()
	if err != nil {
		return nil, err
	}
	conn, err := s.connect(ctx, key)
	switch {
	case err == nil:
		r.wg.Go(func() {
			select {
			case <-s.life.Done(): // a killed sidecar may send no last packet
				conn.Close()
			case <-conn.Done():
			}
		})
		return conn, nil
	case s.life.Err() != nil:
		mourning, cancel := uncancelled(ctx)
		defer cancel()
		return nil, r.mourn(mourning, plan, s)
	case errors.Is(err, adb.ErrUnauthorized):
		return nil, api.Errorf(api.CodeDeviceUnavailable, "the adbd of Android %d does not take the farm's key; `sf restart %[1]d` gives it the key again", plan.ID)
	case errors.Is(err, sidecar.ErrNoADB):
		return nil, runtime.ErrBooting
	default:
		// If the pair is dying, the station is about to end.
		return nil, fmt.Errorf("%w (%s)", runtime.ErrBooting, err.Error())
	}
}

func (s *station) connect(ctx context.Context, key *adb.Key) (adb.Conn, error) {
	if err := context.Cause(s.life); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	stream, err := s.client.DialADB(ctx)
	if err != nil {
		return nil, err
	}
	return adb.Connect(ctx, stream, adb.Options{Keys: []*adb.Key{key}})
}

// Prepare implements runtime.Keeper.
func (r *Runtime) Prepare(ctx context.Context, plan runtime.Plan, d *device.Device) error {
	s, err := r.running(plan)
	if err != nil || s.isPrepared() {
		return err
	}
	cfg := r.opts.Config()
	w, tuning := wishFor(plan, cfg), cfg.Performance
	if borrowed, err := r.borrowers.Get(ctx, plan.ID); err != nil {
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

func (s *station) isPrepared() bool {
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

// Diagnose implements runtime.Keeper.
func (r *Runtime) Diagnose(ctx context.Context, plan runtime.Plan) string {
	boxes, _ := r.look(ctx, r.unit(plan.UID))
	switch android := boxes[roleAndroid]; {
	case android == nil:
		return ""
	case android.state.Paused:
		return fmt.Sprintf("it is paused; `docker unpause %s` lets it go on", android.name)
	case android.state.OOMKilled:
		return "the kernel killed some of its processes for lack of memory; raise resources.memory_mb"
	default:
		return redroid.ExplainHang(r.logOf(ctx, android.id))
	}
}
