package ui

import (
	"image"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// Context is an activity's, or a dialog's, handle on the system. It may be
// used only inside calls from the Manager: building a window, or a handler.
type Context struct {
	m         *Manager
	task      *task // nil for the system's own windows
	component string
	dialog    bool
	windowID  int // 0 until accessibility has reported it
	activity  Activity
	focus     *view.Field
	reveal    bool // the focus has moved since the window was last placed
}

// Now returns the Android's time.
func (c *Context) Now() time.Time { return c.m.host.Now() }

// RedrawAt says that the window will look different at t, with no input.
func (c *Context) RedrawAt(t time.Time) { c.m.due = t }

// Log writes to logcat as the app.
func (c *Context) Log(priority byte, tag, message string) {
	c.m.host.Log(priority, tag, c.task.app.pid, message)
}

// Setting returns a system setting, or "".
func (c *Context) Setting(namespace, key string) string { return c.m.host.Setting(namespace, key) }

// PutSetting changes a system setting.
func (c *Context) PutSetting(namespace, key, value string) {
	c.m.host.PutSetting(namespace, key, value)
}

// Load returns one of the app's private files, or nil.
func (c *Context) Load(name string) []byte { return c.m.host.Load(c.task.app.Package, name) }

// Save writes one of the app's private files.
func (c *Context) Save(name string, data []byte) error {
	return c.m.host.Save(c.task.app.Package, name, data)
}

// Apps returns the installed apps.
func (c *Context) Apps() []Manifest { return c.m.manifests() }

// Start starts an activity in its own app's task.
func (c *Context) Start(in Intent) error {
	_, err := c.m.start(in)
	return err
}

// Push puts another of the app's activities on the back stack.
func (c *Context) Push(class string, a Activity) *Context {
	next := c.m.push(c.task, c.task.app.Package+"/"+class)
	next.activity = a
	return next
}

// ShowDialog opens a window that belongs to this activity.
func (c *Context) ShowDialog(a Activity) {
	next := c.m.push(c.task, c.component)
	next.activity, next.dialog = a, true
}

// Finish closes the activity or dialog. The task ends with its last activity.
func (c *Context) Finish() {
	c.m.transition()
	if c.task == nil {
		c.m.alert = nil
		return
	}
	c.task.stack = slices.DeleteFunc(c.task.stack, func(o *Context) bool { return o == c })
	if len(c.task.stack) == 0 {
		c.m.dropTask(c.task.app)
	}
}

// Become changes the activity's name to "package/full.Class". It is for an app
// that plays all its screens in one activity.
func (c *Context) Become(component string) { c.component = component }

// Transition makes the window slide in as if it were a new one.
func (c *Context) Transition() { c.m.transition() }

// Focused returns the field that has the focus, or nil.
func (c *Context) Focused() *view.Field { return c.focus }

// Focus gives a field the focus, without showing the keyboard.
func (c *Context) Focus(f *view.Field) { c.focus = f }

// Edit gives a field the focus and shows the keyboard.
func (c *Context) Edit(f *view.Field) { c.focus, c.reveal, c.m.keyboard = f, true, true }

func (c *Context) pkg() string {
	pkg, _, _ := strings.Cut(c.component, "/")
	return pkg
}

// Metrics returns the screen's density and font scale.
func (c *Context) Metrics() view.Metrics { return c.m.metrics() }

// Screen returns the whole display.
func (c *Context) Screen() image.Rectangle { return c.m.display.Bounds() }

// Keyboard returns the part of the screen that the keyboard covers, if any.
func (c *Context) Keyboard() image.Rectangle {
	if c.focus == nil || !c.m.keyboard {
		return image.Rectangle{}
	}
	r := c.Screen()
	r.Min.Y = r.Max.Y - min(c.Metrics().Px(272), r.Dy()*2/5)
	return r
}

// SetOverlaid says whether the keyboard lies over windows, as with adjustNothing, or makes them smaller.
func (m *Manager) SetOverlaid(overlaid bool) {
	m.mu.Lock()
	defer m.changed()
	m.overlaid = overlaid
}

// Yielded returns the part of the screen that a window gives up to the keyboard, if any.
func (c *Context) Yielded() image.Rectangle {
	if c.m.overlaid {
		return image.Rectangle{}
	}
	return c.Keyboard()
}

// content returns the room between the system bars and the keyboard.
func (c *Context) content() image.Rectangle {
	r, bar := c.Screen(), c.Metrics().Px(barHeight)
	return image.Rect(0, bar, r.Max.X, r.Max.Y-max(bar, c.Yielded().Dy()))
}

// Page returns a full-screen window, inside the frames that Android puts
// around an activity's content. It shrinks when the keyboard shows.
func (c *Context) Page(content *view.View) Window {
	frame := contentFrame(content)
	c.Metrics().Layout(frame, c.content())
	decor := &view.View{Class: view.LinearLayout, Bounds: c.Screen(), Children: []*view.View{frame}}
	return Window{Root: &view.View{Class: view.FrameLayout, Bounds: c.Screen(), Children: []*view.View{decor}}}
}

// Dialog returns a floating window in the middle of the screen.
func (c *Context) Dialog(content *view.View) Window {
	m, room := c.Metrics(), c.content()
	root := &view.View{Class: view.FrameLayout, Box: view.Box{Axis: view.Stack}, Children: []*view.View{contentFrame(content)}}
	w := min(room.Dx()*7/8, m.Px(360))
	size := image.Pt(w, min(m.Height(root, w), room.Dy()))
	m.Layout(root, image.Rectangle{Max: size}.Add(room.Min).Add(room.Size().Sub(size).Div(2)))
	return Window{Root: root, Floating: true}
}

func contentFrame(content *view.View) *view.View {
	return &view.View{Class: view.FrameLayout, ID: "android:id/content", Box: view.Box{Axis: view.Stack}, Children: []*view.View{content}}
}
