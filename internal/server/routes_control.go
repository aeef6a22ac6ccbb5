package server

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type byTask struct {
	Task string `path:"task"`
}

// operate declares a POST that acts on Androids.
func operate(id, path, summary string) route {
	return route{id: id, pattern: "POST /api/" + path, scope: api.ScopeOperate, summary: summary}
}

func (s *Server) addControlRoutes() {
	c := s.Control
	postTask(s, operate("shell", "shell", "Run a command"), c.Shell)
	handle(s, route{id: "shell-output", pattern: "GET /api/shell/{task}/output", scope: api.ScopeOperate, summary: "Read what a command printed"},
		func(ctx context.Context, caller *auth.Caller, in *byTask) (api.ShellOutputs, error) {
			return c.ShellOutput(ctx, caller, in.Task)
		})

	post(s, operate("tap", "input/tap", "Tap"), c.Tap)
	post(s, operate("long-press", "input/long-press", "Press and hold"), c.LongPress)
	post(s, operate("swipe", "input/swipe", "Swipe"), c.Swipe)
	post(s, operate("type-text", "input/text", "Type text"), c.Text)
	post(s, operate("press-key", "input/key", "Press a key"), c.Key)

	postTask(s, operate("launch-app", "apps/launch", "Launch an app"), c.Launch)
	postTask(s, operate("stop-app", "apps/stop", "Stop an app"), c.StopApp)
	postTask(s, operate("clear-app", "apps/clear", "Delete an app's data"), c.ClearApp)
	postTask(s, operate("uninstall-app", "apps/uninstall", "Uninstall an app"), c.Uninstall)

	postTask(s, operate("set-locale", "device/locale", "Set the language"), c.SetLocale)
	postTask(s, operate("set-timezone", "device/timezone", "Set the time zone"), c.SetTimezone)
	postTask(s, operate("set-geo", "device/geo", "Set a test location"), c.SetLocation)
	postTask(s, operate("set-proxy", "device/proxy", "Set Android's HTTP proxy"), c.SetProxy)
	postTask(s, operate("set-animations", "device/animations", "Turn animations on or off"), c.SetAnimations)
	postTask(s, operate("set-dark-mode", "device/dark-mode", "Turn the dark theme on or off"), c.SetDarkMode)
	postTask(s, operate("set-font-scale", "device/font-scale", "Set the size of text"), c.SetFontScale)
	clipboard := operate("set-clipboard", "device/clipboard", "Put a text on the clipboard")
	clipboard.secret = true // a replay would store a quick digest of the text
	postTask(s, clipboard, c.SetClipboard)
	postTask(s, operate("open-url", "device/open-url", "Open a link"), c.OpenURL)
	postTask(s, operate("wake", "device/wake", "Turn the screen on"), c.Wake)
	postTask(s, operate("reboot", "device/reboot", "Reboot Android"), c.Reboot)

	handle(s, route{id: "selftest", pattern: "POST /api/instances/{id}/selftest", scope: api.ScopeOperate, status: http.StatusAccepted, summary: "Check what the farm assumes of a device"},
		func(ctx context.Context, caller *auth.Caller, in *OneAndroid) (api.TaskAnswer, error) {
			return taskAnswer(c.Selftest(ctx, caller, in.ID))
		})
	handle(s, route{id: "sim-faults", pattern: "GET /api/sim/faults", scope: api.ScopeRead, summary: "List the simulator's faults"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.SimFaultList, error) {
			return s.Playback.Faults(caller)
		})
}
