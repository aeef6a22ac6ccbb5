package apps

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
	"github.com/superfarm/superfarm/internal/simdroid/ui/widget"
)

const (
	notesPackage   = "dev.superfarm.notes"
	notesID        = notesPackage + ":id/"
	listActivity   = notesPackage + ".MainActivity"
	editorActivity = notesPackage + ".EditorActivity"
	signInActivity = notesPackage + ".SignInActivity"

	postNotifications = "android.permission.POST_NOTIFICATIONS"

	notesFile    = "notes.json"
	maxNotes     = 200 // then the oldest goes, so that a flow can be repeated without end
	snackbarTime = 10 * time.Second
)

func notes() ui.App {
	m := ui.Manifest{
		Package: notesPackage, Label: "Notes", VersionName: "1.0", VersionCode: 1,
		Launcher: listActivity, Activities: []string{listActivity, editorActivity, signInActivity},
		Permissions: []string{postNotifications},
		Actions:     map[string]string{ui.ActionView: editorActivity}, Schemes: []string{"notes"},
	}
	return app{m, func() ui.Process { return new(notebook).create }}
}

type note struct {
	Title string `json:"title"`
	Body  string `json:"body"`
}

// notesData is the content of notesFile.
type notesData struct {
	Version int     `json:"version"`
	User    string  `json:"user,omitempty"`
	Notes   []*note `json:"notes"` // newest first
}

// notebook is the Notes app's process.
type notebook struct {
	data       notesData
	scroll     view.Scroll // of the list
	snack      string
	snackUntil time.Time
}

func (n *notebook) create(c *ui.Context, in ui.Intent) ui.Activity {
	if n.data.Version == 0 {
		if saved := c.Load(notesFile); saved != nil {
			if err := json.Unmarshal(saved, &n.data); err != nil {
				c.Log('W', "Notes", "cannot read "+notesFile+": "+err.Error())
			}
		}
		n.data.Version, n.data.Notes = 1, without(n.data.Notes, nil)
	}
	switch in.Activity {
	case editorActivity:
		return n.editor(nil)
	case signInActivity:
		return n.signIn()
	}
	return n.list
}

func without(notes []*note, old *note) []*note {
	return slices.DeleteFunc(slices.Clone(notes), func(o *note) bool { return o == old })
}

// store makes data the app's data if it can be written, and says how it went.
func (n *notebook) store(c *ui.Context, data notesData, success string) bool {
	encoded, err := json.Marshal(data)
	if err == nil {
		err = c.Save(notesFile, encoded)
	}
	if err != nil {
		c.Log('E', "Notes", "cannot write "+notesFile+": "+err.Error())
		n.say(c, "Storage error: nothing was changed")
		return false
	}
	n.data = data
	n.say(c, success)
	return true
}

func (n *notebook) say(c *ui.Context, message string) {
	n.snack, n.snackUntil = message, c.Now().Add(snackbarTime)
}

// page lays the snackbar, while there is one, over the views.
func (n *notebook) page(c *ui.Context, views ...*view.View) ui.Window {
	if c.Now().Before(n.snackUntil) {
		c.RedrawAt(n.snackUntil)
		views = append(views, &view.View{
			Class: view.TextView, ID: notesID + "snackbar_text", Text: n.snack, Style: view.Style{Look: view.Snackbar, Size: 15},
			Box: view.Box{Gravity: view.Bottom, Height: 48, Pad: view.Sides(16, 8), Margin: view.Insets{Left: 16, Right: 92, Bottom: 22}},
		})
	}
	return c.Page(&view.View{Class: view.ViewGroup, Box: view.Box{Axis: view.Stack}, Children: views})
}

// open pushes an activity, leaving the snackbar behind.
func (n *notebook) open(c *ui.Context, class string, a ui.Activity) {
	n.snackUntil = time.Time{}
	c.Push(class, a)
}

// backToList closes an activity. The list is started if a link skipped it.
func backToList(c *ui.Context) {
	c.Finish()
	_ = c.Start(ui.Intent{Package: notesPackage, Activity: listActivity, Flags: ui.FlagClearTop | ui.FlagSingleTop}) // our own activity
}

func (n *notebook) list(c *ui.Context) ui.Window {
	account := widget.IconButton(notesID+"account", "account", "Sign in", func() { n.open(c, signInActivity, n.signIn()) })
	if n.data.User != "" {
		account.Desc, account.OnClick = "Sign out", func() { n.store(c, notesData{Version: 1, Notes: n.data.Notes}, "Signed out") }
	}
	page := widget.Column(widget.AppBar(notesID+"toolbar", "Notes", nil,
		widget.IconButton(notesID+"reminders", "notifications", "Reminders", func() { n.askToRemind(c) }),
		account,
		widget.IconButton(notesID+"more", "more", "More options", func() { c.ShowDialog(notesMenu) }),
	))
	if n.data.User != "" {
		page.Children = append(page.Children, widget.Text(notesID+"user", "Signed in as "+n.data.User, view.Style{Size: 14, Muted: true}))
	}
	list := widget.List(notesID+"list", &n.scroll)
	list.Box.Pad.Bottom = 88 // the last note scrolls clear of the button
	for _, note := range n.data.Notes {
		list.Children = append(list.Children, n.card(c, note))
	}
	if len(n.data.Notes) == 0 {
		list = notice("notes", "Nothing here yet", "Tap + to write something.")
	}
	page.Children = append(page.Children, list)

	add := widget.IconButton(notesID+"new_note", "add", "New note", func() { n.open(c, editorActivity, n.editor(nil)) })
	add.Style.Look, add.Box = view.Filled, view.Box{Width: 60, Height: 60, Gravity: view.BottomEnd, Margin: view.Sides(16, 16)}
	return n.page(c, page, add)
}

func (n *notebook) card(c *ui.Context, note *note) *view.View {
	card := widget.Column(&view.View{Class: view.TextView, ID: notesID + "note_title", Text: note.Title, Style: view.Style{Size: 18, Bold: true}})
	if preview, _, _ := strings.Cut(note.Body, "\n"); preview != "" {
		if letters := []rune(preview); len(letters) > 100 {
			preview = string(letters[:100]) + "…"
		}
		card.Children = append(card.Children, &view.View{
			Class: view.TextView, ID: notesID + "note_preview", Text: preview,
			Style: view.Style{Size: 15, Muted: true}, Box: view.Box{Margin: view.Insets{Top: 4}},
		})
	}
	card.ID, card.Style.Look, card.Box = notesID+"note", view.Card, view.Box{Pad: view.Sides(16, 16), Margin: view.Sides(16, 5)}
	card.OnClick = func() { n.open(c, editorActivity, n.editor(note)) }
	card.OnLongClick = func() { n.confirmDelete(c, note) }
	return card
}

// editor edits a note, or a new one if old is nil.
func (n *notebook) editor(old *note) ui.Activity {
	title, body := &view.Field{Hint: "Title"}, &view.Field{Hint: "Write something", MultiLine: true}
	if old != nil {
		title.SetText(old.Title)
		body.SetText(old.Body)
	}
	return func(c *ui.Context) ui.Window {
		bar := widget.AppBar(notesID+"toolbar", "Editor", func() { backToList(c) })
		if old != nil {
			bar.Children = append(bar.Children, widget.IconButton(notesID+"delete", "delete", "Delete note", func() { n.confirmDelete(c, old) }))
		}
		save := widget.Button(notesID+"save", "Save", func() { n.save(c, old, &note{cmp.Or(title.Text(), "Untitled"), body.Text()}) })
		save.Flags = view.Disabled.If(title.Len()+body.Len() == 0)
		save.Box.Margin = view.Insets{Left: 8, Right: 12}
		bar.Children = append(bar.Children, save)
		text := widget.Input(notesID+"body", body)
		text.Box.Grow = true
		return n.page(c, widget.Column(bar, widget.Input(notesID+"title", title), text))
	}
}

func (n *notebook) save(c *ui.Context, old, edited *note) {
	data := n.data
	data.Notes = slices.Insert(without(data.Notes, old), 0, edited)
	data.Notes = data.Notes[:min(len(data.Notes), maxNotes)]
	if n.store(c, data, "Saved") {
		n.scroll = view.Scroll{}
		backToList(c)
	}
}

func (n *notebook) confirmDelete(c *ui.Context, old *note) {
	c.ShowDialog(func(c *ui.Context) ui.Window {
		return c.Dialog(widget.Alert("Delete this note?", "This cannot be undone.", "Cancel", "Delete", c.Finish, func() {
			data := n.data
			data.Notes = without(data.Notes, old)
			n.store(c, data, "Deleted")
			backToList(c)
		}))
	})
}
