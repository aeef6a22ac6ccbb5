package apps

import (
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
	"github.com/superfarm/superfarm/internal/simdroid/ui/widget"
)

// Notes also has what test flows meet in real apps: a sign-in, a permission
// dialog and a crash.

// The one account that Notes accepts. It protects nothing.
const (
	demoUser     = "demo"
	demoPassword = "open sesame"
)

func (n *notebook) signIn() ui.Activity {
	user, password := &view.Field{Hint: "Username"}, &view.Field{Hint: "Password", Password: true}
	var scroll view.Scroll
	rejected := false
	return func(c *ui.Context) ui.Window {
		submit := func() {
			rejected = user.Text() != demoUser || password.Text() != demoPassword
			if !rejected && n.store(c, notesData{Version: 1, User: demoUser, Notes: n.data.Notes}, "Welcome back") {
				backToList(c)
			}
		}
		password.OnEnter = submit
		form := []*view.View{
			widget.Input(notesID+"username", user),
			widget.Input(notesID+"password", password),
			widget.Button(notesID+"sign_in", "Sign in", submit),
		}
		if rejected {
			form = append(form, widget.Text(notesID+"error", "Wrong username or password", view.Style{Bold: true, Centered: true}))
		}
		return n.page(c, widget.Column(widget.AppBar(notesID+"toolbar", "Account", func() { backToList(c) }), widget.Form(&scroll, form...)))
	}
}

func (n *notebook) askToRemind(c *ui.Context) {
	c.RequestPermission(postNotifications, "send you notifications", func(granted bool) {
		if granted {
			n.say(c, "Reminders are on")
		} else {
			n.say(c, "Reminders need the permission")
		}
	})
}

func notesMenu(c *ui.Context) ui.Window {
	menu := widget.Column(widget.Preference("safety", "Crash", "Throws an uncaught exception", func() {
		c.Crash("java.lang.IllegalStateException: crash requested from the menu",
			listActivity+".onOptionsItemSelected(MainActivity.kt:42)",
			"android.app.Activity.onMenuItemSelected(Activity.java:4269)")
	}))
	menu.Box.Pad = view.Sides(0, 8)
	return c.Dialog(menu)
}
