package ui

import (
	"fmt"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// repeatedCrash is how soon after one crash another counts as a repeat.
const repeatedCrash = time.Minute

// Crash ends the app with an uncaught exception, such as
// "java.lang.IllegalStateException: why", thrown in the given stack frames.
func (c *Context) Crash(exception string, frames ...string) {
	c.m.crash(c.task.app, exception, frames)
}

// Crash makes a running app crash, as `am crash` does.
func (m *Manager) Crash(pkg string) {
	m.mu.Lock()
	defer m.changed()
	if app := m.app(pkg); app != nil && app.process != nil {
		m.crash(app, "android.app.RemoteServiceException: shell-induced crash", nil)
	}
}

func (m *Manager) crash(app *installed, exception string, frames []string) {
	log := func(line string) { m.host.Log('E', "AndroidRuntime", app.pid, line) }
	log("FATAL EXCEPTION: main")
	log(fmt.Sprintf("Process: %s, PID: %d", app.Package, app.pid))
	log(exception)
	for _, frame := range append(frames,
		"android.os.Handler.dispatchMessage(Handler.java:106)",
		"android.os.Looper.loop(Looper.java:300)",
		"android.app.ActivityThread.main(ActivityThread.java:8296)",
		"java.lang.reflect.Method.invoke(Native Method)",
	) {
		log("\tat " + frame)
	}
	m.host.Log('I', "ActivityManager", systemPID, fmt.Sprintf("Process %s (pid %d) has died: fg  TOP", app.Package, app.pid))
	m.kill(app.Package)

	// Since Android 9 an app that crashes once just vanishes. Only a repeat
	// brings up the dialog.
	now := m.host.Now()
	title := app.Label + " has stopped"
	repeat := !app.crashed.IsZero() && now.Sub(app.crashed) < repeatedCrash
	app.crashed = now
	if repeat {
		title = app.Label + " keeps stopping"
	}
	on := func(key string) bool { return m.host.Setting("global", key) == "1" }
	if (repeat || on("show_first_crash_dialog")) && !on("hide_error_dialogs") {
		m.alert, m.alertFor = &Context{m: m, component: "android/", activity: crashDialog(title)}, app.Package
	}
}

func crashDialog(title string) Activity {
	return func(c *Context) Window {
		choice := func(id, text string, do func()) *view.View {
			return &view.View{Class: view.Button, ID: "android:id/" + id, Text: text, OnClick: do, Box: view.Box{Height: 48}}
		}
		return c.Dialog(&view.View{
			Class: view.LinearLayout, ID: "android:id/parentPanel", Box: view.Box{Pad: view.Sides(24, 16)},
			Children: []*view.View{
				{Class: view.TextView, ID: "android:id/alertTitle", Text: title, Style: view.Style{Size: 20}, Box: view.Box{Height: 48}},
				choice("aerr_app_info", "App info", func() {
					c.Finish()
					_ = c.Start(Intent{Action: "android.settings.APPLICATION_SETTINGS"}) // without Settings, the dialog only closes
				}),
				choice("aerr_close", "Close app", c.Finish),
			},
		})
	}
}

// RequestPermission calls done with the answer: at once if the app holds the
// permission, or else when the user has answered the system's dialog. That asks
// "Allow App to <purpose>?".
func (c *Context) RequestPermission(permission, purpose string, done func(granted bool)) {
	const controller = "com.android.permissioncontroller"
	app, host := c.task.app, c.m.host
	if host.Granted(app.Package, permission) {
		done(true)
		return
	}
	dialog := c.m.push(c.task, controller+"/"+controller+".permission.ui.GrantPermissionsActivity")
	answer := func(granted bool) func() {
		return func() {
			if granted {
				host.Grant(app.Package, permission)
			}
			dialog.Finish()
			done(granted)
		}
	}
	dialog.activity = func(c *Context) Window {
		const id = controller + ":id/"
		button := func(name, text string, granted bool) *view.View {
			return &view.View{
				Class: view.Button, ID: id + name, Text: text, OnClick: answer(granted),
				Style: view.Style{Look: view.Tonal}, Box: view.Box{Height: 52, Margin: view.Sides(0, 3)},
			}
		}
		w := c.Dialog(&view.View{
			Class: view.LinearLayout, ID: id + "grant_dialog", Box: view.Box{Pad: view.Sides(24, 24)},
			Children: []*view.View{
				{Class: view.ImageView, ID: id + "permission_icon", Style: view.Style{Icon: "notifications"}, Box: view.Box{Width: 32, Height: 32, Gravity: view.Center}},
				{
					Class: view.TextView, ID: id + "permission_message", Text: fmt.Sprintf("Allow %s to %s?", app.Label, purpose),
					Style: view.Style{Size: 20, Centered: true}, Box: view.Box{Margin: view.Sides(0, 16)},
				},
				button("permission_allow_button", "Allow", true),
				button("permission_deny_button", "Don’t allow", false),
			},
		})
		w.Sticky, w.OnBack = true, answer(false)
		return w
	}
}
