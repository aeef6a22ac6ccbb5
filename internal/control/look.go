package control

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Screenshot returns a PNG of an Android's screen.
func (s *Service) Screenshot(ctx context.Context, caller *auth.Caller, id int) ([]byte, error) {
	return ask(ctx, s, caller, id, farm.Look, func(ctx context.Context, h *farm.Handle) ([]byte, error) {
		if caller.Has(api.ScopeOperate) {
			Rouse(ctx, h)
		}
		return h.Device().Screenshot(ctx)
	})
}

// Screen lists what an Android shows: what a person could read or act on, every
// node with all, or only what matches find.
func (s *Service) Screen(ctx context.Context, caller *auth.Caller, id int, find string, all, selectors bool) (api.Screen, error) {
	view, err := element.NewView(find, all, selectors)
	if err != nil {
		return api.Screen{}, err
	}
	return ask(ctx, s, caller, id, farm.Look, func(ctx context.Context, h *farm.Handle) (api.Screen, error) {
		if caller.Has(api.ScopeOperate) {
			Rouse(ctx, h)
		}
		tree, err := h.Device().Dump(ctx)
		if err != nil {
			return api.Screen{}, err
		}
		screen, err := view.Of(tree)
		if err != nil {
			return screen, err
		}
		if activity, err := h.Device().Foreground(ctx); err == nil {
			screen.Activity = activity.Name
		}
		return screen, nil
	})
}

// Logcat returns the end of an Android's log.
func (s *Service) Logcat(ctx context.Context, caller *auth.Caller, id int, opts device.LogcatOptions) (api.Logcat, error) {
	return ask(ctx, s, caller, id, farm.Look, func(ctx context.Context, h *farm.Handle) (api.Logcat, error) {
		lines, err := h.Device().Logcat(ctx, opts)
		log := api.Logcat{Lines: make([]api.LogcatLine, len(lines))}
		for i, l := range lines {
			log.Lines[i] = logcatLine(l)
		}
		return log, err
	})
}

// Apps lists an Android's packages.
func (s *Service) Apps(ctx context.Context, caller *auth.Caller, id int, thirdParty bool) (api.AppList, error) {
	return ask(ctx, s, caller, id, farm.Look, func(ctx context.Context, h *farm.Handle) (api.AppList, error) {
		packages, err := h.Device().Inventory(ctx)
		list := api.AppList{Apps: []api.App{}}
		for _, p := range packages {
			if !thirdParty || !p.System {
				list.Apps = append(list.Apps, api.App{Package: p.Name, VersionCode: p.VersionCode, System: p.System, Disabled: p.Disabled})
			}
		}
		return list, err
	})
}

// Info returns what an Android says of itself.
func (s *Service) Info(ctx context.Context, caller *auth.Caller, id int) (api.DeviceInfo, error) {
	return ask(ctx, s, caller, id, farm.Look, func(ctx context.Context, h *farm.Handle) (api.DeviceInfo, error) {
		d := h.Device()
		p, err := d.Probe(ctx)
		info := api.DeviceInfo{
			Maker: p.Maker, Model: p.Model, Release: p.Release, SDK: p.SDK, ABIs: append([]string{}, p.ABIs...), Serial: p.Serial, Root: p.Root,
		}
		if err != nil || !p.Android {
			return info, err
		}
		if screen, err := d.Display(ctx); err == nil {
			info.Screen = api.ScreenSize{Width: screen.Width, Height: screen.Height, DPI: screen.DPI}
		}
		if activity, err := d.Foreground(ctx); err == nil {
			info.Foreground = activity.String()
		}
		if battery, err := d.Battery(ctx); err == nil && battery.Present {
			info.Battery = &battery.Level
		}
		if storage, err := d.Storage(ctx); err == nil {
			info.FreeBytes = &storage.Free
		}
		return info, nil
	})
}
