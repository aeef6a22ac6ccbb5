package control

import (
	"context"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const kindSetting = "setting"

// SetLocale sets the language of the selected Androids. Where that takes root,
// the farm uses it for that one fixed command.
func (s *Service) SetLocale(ctx context.Context, caller *auth.Caller, req api.LocaleRequest) (api.Task, error) {
	if err := device.CheckLocale(req.Locale); err != nil {
		return api.Task{}, err
	}
	return s.set(ctx, caller, req.Selector, "locale", req.Locale, func(ctx context.Context, d *device.Device) error {
		return d.SetLocale(ctx, req.Locale, req.Restart)
	})
}

// SetTimezone sets the time zone of the selected Androids.
func (s *Service) SetTimezone(ctx context.Context, caller *auth.Caller, req api.TimezoneRequest) (api.Task, error) {
	if err := device.CheckTimezone(req.Timezone); err != nil {
		return api.Task{}, err
	}
	return s.set(ctx, caller, req.Selector, "time zone", req.Timezone, func(ctx context.Context, d *device.Device) error {
		return d.SetTimezone(ctx, req.Timezone)
	})
}

// SetLocation gives the selected Androids a test location.
func (s *Service) SetLocation(ctx context.Context, caller *auth.Caller, req api.GeoRequest) (api.Task, error) {
	if err := device.CheckLocation(req.Lat, req.Lon, req.Accuracy); err != nil {
		return api.Task{}, err
	}
	return s.set(ctx, caller, req.Selector, "location", fmt.Sprintf("%v,%v", req.Lat, req.Lon), func(ctx context.Context, d *device.Device) error {
		return d.SetLocation(ctx, req.Lat, req.Lon, req.Accuracy)
	})
}

// SetProxy sets or clears the HTTP proxy of the selected Androids.
func (s *Service) SetProxy(ctx context.Context, caller *auth.Caller, req api.ProxyRequest) (api.Task, error) {
	if err := device.CheckProxy(req.Proxy); err != nil {
		return api.Task{}, err
	}
	return s.set(ctx, caller, req.Selector, "proxy", onOff(req.Proxy != ""), func(ctx context.Context, d *device.Device) error {
		return d.SetProxy(ctx, req.Proxy)
	})
}

// SetAnimations turns the animations of the selected Androids on or off.
func (s *Service) SetAnimations(ctx context.Context, caller *auth.Caller, req api.ToggleRequest) (api.Task, error) {
	return s.set(ctx, caller, req.Selector, "animations", onOff(req.Enabled), func(ctx context.Context, d *device.Device) error {
		return d.SetAnimations(ctx, req.Enabled)
	})
}

// SetDarkMode turns the dark theme of the selected Androids on or off.
func (s *Service) SetDarkMode(ctx context.Context, caller *auth.Caller, req api.ToggleRequest) (api.Task, error) {
	return s.set(ctx, caller, req.Selector, "dark mode", onOff(req.Enabled), func(ctx context.Context, d *device.Device) error {
		return d.SetDarkMode(ctx, req.Enabled)
	})
}

// SetFontScale sets the size of text on the selected Androids.
func (s *Service) SetFontScale(ctx context.Context, caller *auth.Caller, req api.FontScaleRequest) (api.Task, error) {
	if err := device.CheckFontScale(req.Scale); err != nil {
		return api.Task{}, err
	}
	return s.set(ctx, caller, req.Selector, "font scale", fmt.Sprint(req.Scale), func(ctx context.Context, d *device.Device) error {
		return d.SetFontScale(ctx, req.Scale)
	})
}

// SetClipboard puts a text on the clipboard of the selected Androids. It may be
// a password, so the task holds none of it.
func (s *Service) SetClipboard(ctx context.Context, caller *auth.Caller, req api.ClipboardRequest) (api.Task, error) {
	if err := device.CheckClipboard(req.Text); err != nil {
		return api.Task{}, err
	}
	return s.simple(ctx, caller, req.Selector, kindSetting, "set clipboard", "set the clipboard", func(ctx context.Context, d *device.Device) error {
		return d.SetClipboard(ctx, req.Text)
	})
}

func (s *Service) set(ctx context.Context, caller *auth.Caller, selector, name, value string, do func(context.Context, *device.Device) error) (api.Task, error) {
	return s.simple(ctx, caller, selector, kindSetting, "set "+name, fmt.Sprintf("set %s to %.60s", name, value), do)
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

// Wake turns on the screens of the selected Androids.
func (s *Service) Wake(ctx context.Context, caller *auth.Caller, req api.Selection) (api.Task, error) {
	return s.simple(ctx, caller, req.Selector, "wake", "wake", "awake", func(ctx context.Context, d *device.Device) error {
		return d.Wake(ctx)
	})
}

// Reboot reboots the selected Androids and waits until they are back.
func (s *Service) Reboot(ctx context.Context, caller *auth.Caller, req api.RebootRequest) (api.Task, error) {
	if req.Mode == "container" {
		return s.Farm.Act(ctx, caller, api.BulkRequest{Action: api.ActionRestart, Selector: req.Selector})
	}
	timeout := s.Config().Performance.BootTimeout.Duration()
	return s.start(ctx, caller, req.Selector, action{
		Spec: task.Spec{Kind: "reboot", Title: "reboot", Hold: task.HoldScreen},
		use:  farm.Act,
		do: func(ctx context.Context, h *farm.Handle, job *task.Job) (string, error) {
			ctx, cancel := context.WithTimeoutCause(ctx, timeout,
				api.Errorf(api.CodeTimeout, "it was not back %s after the reboot; if it is only slow, raise performance.boot_timeout", timeout))
			defer cancel()
			lost, err := h.Lost(ctx)
			if err != nil {
				return "", err
			}
			job.Say("rebooting")
			if err := h.Device().Reboot(ctx); err != nil {
				return "", err
			}
			select {
			case <-lost:
				return "booted", h.AwaitBoot(ctx)
			case <-ctx.Done():
				return "", context.Cause(ctx)
			}
		},
	})
}
