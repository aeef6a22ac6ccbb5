package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// systemPID is the pid under which the window and activity managers log.
const systemPID = 512

// maxStack is how many activities and dialogs a task keeps. Then the oldest goes,
// so that a loop of `am start` cannot use up the host's memory.
const maxStack = 100

// Manager is one Android's window manager and activity manager. It is safe for
// concurrent use.
type Manager struct {
	host Host

	mu       sync.Mutex
	display  Display
	apps     []*installed // by package
	tasks    []*task      // the one in front is last
	alert    *Context     // the crash dialog, above every task
	alertFor string       // the package that it is about
	popup    *Context     // the last one that ShowPopup opened
	lastPID  int
	lastTask int
	windows  int // how many have an id

	asleep, locked bool
	keyguard       Keyguard
	keyboard       bool // the user has not put it away
	overlaid       bool // the keyboard makes no window smaller
	shifted        bool // its shift key is on
	clipboard      Clip
	taps           int

	animation time.Duration
	slide     view.Motion // of the window in front
	settles   time.Time
	due       time.Time     // when an app next looks different by itself
	watched   chan struct{} // nil while nobody waits for a change
}

type installed struct {
	Manifest
	newProcess func() Process
	process    Process // nil while the app is not running
	pid        int
	died       func() // if set, is called when the process ends
	crashed    time.Time
}

type task struct {
	id    int
	app   *installed
	root  Intent
	stack []*Context // activities and their dialogs, the top one last
}

func (t *task) top() *Context { return t.stack[len(t.stack)-1] }

// NewManager returns a Manager that is awake and unlocked. Its screen is empty
// until an app with Manifest.Home is installed.
func NewManager(host Host, d Display) *Manager {
	m := &Manager{host: host, lastPID: 2000}
	m.SetDisplay(d)
	return m
}

// SetDisplay resizes or rotates the screen. Zero values mean 480x854 at 160 dpi.
func (m *Manager) SetDisplay(d Display) {
	m.mu.Lock()
	defer m.changed()
	m.display = Display{cmp.Or(d.Width, 480), cmp.Or(d.Height, 854), cmp.Or(d.DPI, 160), d.Rotation & 3}
}

// Display returns the screen's size, density and rotation.
func (m *Manager) Display() Display {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.display
}

// SetAnimation sets how long transitions and flings take. With 0 they end at once.
func (m *Manager) SetAnimation(d time.Duration) {
	m.mu.Lock()
	defer m.changed()
	m.animation = d
}

// SettlesAt returns when the screen stops, or stopped, moving.
func (m *Manager) SettlesAt() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.settles
}

// Install adds an app, or stops and replaces the one with its package.
func (m *Manager) Install(app App) {
	m.mu.Lock()
	defer m.changed()
	man := app.Manifest()
	if old := m.app(man.Package); old != nil {
		man.Disabled = old.Disabled
	}
	m.uninstall(man.Package)
	m.apps = append(m.apps, &installed{Manifest: man, newProcess: app.NewProcess})
	slices.SortFunc(m.apps, func(a, b *installed) int { return strings.Compare(a.Package, b.Package) })
}

// Uninstall stops and removes an app.
func (m *Manager) Uninstall(pkg string) {
	m.mu.Lock()
	defer m.changed()
	m.uninstall(pkg)
}

func (m *Manager) uninstall(pkg string) {
	m.kill(pkg)
	m.apps = slices.DeleteFunc(m.apps, func(a *installed) bool { return a.Package == pkg })
}

// SetDisabled stops an app and keeps it from starting, or allows it again.
func (m *Manager) SetDisabled(pkg string, disabled bool) {
	m.mu.Lock()
	defer m.changed()
	if app := m.app(pkg); app != nil {
		if app.Disabled = disabled; disabled {
			m.kill(pkg)
		}
	}
}

// Apps returns the installed apps, sorted by package.
func (m *Manager) Apps() []Manifest {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.manifests()
}

func (m *Manager) manifests() []Manifest {
	list := make([]Manifest, len(m.apps))
	for i, app := range m.apps {
		list[i] = app.Manifest
	}
	return list
}

func (m *Manager) app(pkg string) *installed {
	for _, app := range m.apps {
		if app.Package == pkg {
			return app
		}
	}
	return nil
}

// ForceStop ends an app's process and drops its task.
func (m *Manager) ForceStop(pkg string) {
	m.mu.Lock()
	defer m.changed()
	m.kill(pkg)
}

func (m *Manager) kill(pkg string) {
	if app := m.app(pkg); app != nil {
		if app.died != nil {
			app.died()
		}
		app.process, app.pid, app.died = nil, 0, nil
		m.dropTask(app)
	}
}

// Restart stops an app, starts its process with no activity, and returns the id.
// died is called when that process ends, with the Manager's lock held.
func (m *Manager) Restart(pkg string, died func()) int {
	m.mu.Lock()
	defer m.changed()
	m.kill(pkg)
	app := m.app(pkg)
	if app == nil {
		died()
		return 0
	}
	m.spawn(app, "added application "+pkg)
	app.died = died
	return app.pid
}

// Kill is ForceStop, unless the app's process is by now another than pid.
func (m *Manager) Kill(pkg string, pid int) {
	m.mu.Lock()
	defer m.changed()
	if app := m.app(pkg); app != nil && app.pid == pid {
		m.kill(pkg)
	}
}

func (m *Manager) spawn(app *installed, reason string) {
	m.lastPID += 37
	app.pid, app.process = m.lastPID, app.newProcess()
	m.host.Log('I', "ActivityManager", systemPID, fmt.Sprintf("Start proc %d:%s for %s", app.pid, app.Package, reason))
}

// PID returns the id of an app's process, or 0 if it is not running.
func (m *Manager) PID(pkg string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.front()
	if app := m.app(pkg); app != nil {
		return app.pid
	}
	return 0
}

// Task is one app's back stack.
type Task struct {
	ID      int
	Package string
	Home    bool
	// Activities holds "package/full.Class" for each activity, the top one first.
	Activities []string
}

// Tasks returns the tasks, the one in front first.
func (m *Manager) Tasks() []Task {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.front()
	var list []Task
	for _, t := range slices.Backward(m.tasks) {
		out := Task{ID: t.id, Package: t.app.Package, Home: t.app.Home}
		for _, c := range slices.Backward(t.stack) {
			if !c.dialog {
				out.Activities = append(out.Activities, c.component)
			}
		}
		list = append(list, out)
	}
	return list
}

// front returns the task in front, starting the home screen if there is none.
func (m *Manager) front() *task {
	if len(m.tasks) == 0 && !m.goHome() {
		return nil
	}
	return m.tasks[len(m.tasks)-1]
}

func (m *Manager) goHome() bool {
	_, err := m.start(Intent{Action: ActionMain, Categories: []string{CategoryHome}})
	return err == nil
}

// raise brings an app's task to the front, making an empty one if need be.
func (m *Manager) raise(app *installed) (t *task, wasInFront bool) {
	if !app.Home {
		m.front() // so that the home screen lies under the first app
	}
	i := slices.IndexFunc(m.tasks, func(t *task) bool { return t.app == app })
	if i < 0 {
		m.lastTask++
		t = &task{id: m.lastTask, app: app}
	} else {
		t, wasInFront = m.tasks[i], i == len(m.tasks)-1
		m.tasks = slices.Delete(m.tasks, i, i+1)
	}
	m.tasks = append(m.tasks, t)
	return t, wasInFront
}

func (m *Manager) dropTask(app *installed) {
	if n := len(m.tasks); n > 0 && m.tasks[n-1].app == app {
		m.transition()
	}
	m.tasks = slices.DeleteFunc(m.tasks, func(t *task) bool { return t.app == app })
}

func (m *Manager) push(t *task, component string) *Context {
	c := &Context{m: m, task: t, component: component}
	if len(t.stack) == maxStack {
		t.stack = slices.Delete(t.stack, 0, 1)
	}
	t.stack = append(t.stack, c)
	m.transition()
	return c
}

// transition is called when another window comes to the front: the keyboard
// goes, and the window slides in.
func (m *Manager) transition() {
	m.keyboard, m.shifted = false, false
	m.slide = m.motion(m.display.Bounds().Dx() * 2 / 3)
	m.settles = m.slide.End()
}

func (m *Manager) motion(distance int) view.Motion {
	return view.Motion{Start: m.host.Now(), Duration: m.animation, Distance: distance}
}
