package ui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The intent actions, categories and flags that the Manager understands.
const (
	ActionMain       = "android.intent.action.MAIN"
	ActionView       = "android.intent.action.VIEW"
	CategoryHome     = "android.intent.category.HOME"
	CategoryLauncher = "android.intent.category.LAUNCHER"

	FlagClearTask = 0x00008000
	FlagResetTask = 0x00200000 // RESET_TASK_IF_NEEDED, which a launcher sets
	FlagClearTop  = 0x04000000
	FlagSingleTop = 0x20000000
)

var (
	// ErrNoActivity means that the activity an intent names does not exist.
	ErrNoActivity = errors.New("activity class does not exist")
	// ErrUnresolved means that no app handles an intent.
	ErrUnresolved = errors.New("unable to resolve intent")
)

// Intent asks for an activity. Activity may be a full class or begin with a dot.
type Intent struct {
	Action, Data, Package, Activity string
	Categories                      []string
	Flags                           int
}

// LaunchState says what starting an activity took.
type LaunchState uint8

const (
	// Cold means that the app's process was started.
	Cold LaunchState = iota
	// Warm means a new activity in a running process.
	Warm
	// Hot means that an existing task was brought to the front.
	Hot
	// DeliveredToTop means that the activity was in front already.
	DeliveredToTop
)

// StartResult is the outcome of Start.
type StartResult struct {
	// Component is "package/full.Class" of the activity now in front.
	Component string
	State     LaunchState
}

// Resolve returns "package/full.Class" of the activity that an intent would start.
func (m *Manager) Resolve(in Intent) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	in, err := m.resolve(in)
	if err != nil {
		return "", err
	}
	return in.Package + "/" + in.Activity, nil
}

func (m *Manager) resolve(in Intent) (Intent, error) {
	if in.Activity != "" {
		if strings.HasPrefix(in.Activity, ".") {
			in.Activity = in.Package + in.Activity
		}
		app := m.app(in.Package)
		if app == nil || app.Disabled || in.Activity != app.Launcher && !slices.Contains(app.Activities, in.Activity) {
			return in, ErrNoActivity
		}
		return in, nil
	}
	for _, app := range m.apps {
		if app.Disabled || in.Package != "" && in.Package != app.Package {
			continue
		}
		if class := app.handler(in); class != "" {
			in.Package, in.Activity = app.Package, class
			return in, nil
		}
	}
	return in, ErrUnresolved
}

// handler returns the activity whose filter matches an implicit intent.
func (man *Manifest) handler(in Intent) string {
	switch {
	case slices.Contains(in.Categories, CategoryHome):
		if man.Home {
			return man.Launcher
		}
	case in.Data != "" && (in.Action == "" || in.Action == ActionView):
		if scheme, _, ok := strings.Cut(in.Data, ":"); ok && slices.Contains(man.Schemes, scheme) {
			return man.Actions[ActionView]
		}
	case in.Action == "" || in.Action == ActionMain:
		if in.Package != "" {
			return man.Launcher
		}
	case in.Action != ActionView:
		return man.Actions[in.Action]
	}
	return ""
}

// Start starts an activity as `am start` does, in its app's own task.
func (m *Manager) Start(in Intent) (StartResult, error) {
	m.mu.Lock()
	defer m.changed()
	return m.start(in)
}

func (m *Manager) start(in Intent) (StartResult, error) {
	in, err := m.resolve(in)
	if err != nil {
		return StartResult{}, err
	}
	app, component := m.app(in.Package), in.Package+"/"+in.Activity
	m.host.Log('I', "ActivityTaskManager", systemPID, fmt.Sprintf("START u0 {%s} from uid 2000", describe(in)))

	t, wasInFront := m.raise(app)
	if in.Flags&FlagClearTask != 0 || app.SingleTask && in.Data != "" {
		t.stack = nil
	}
	if i := slices.IndexFunc(t.stack, func(c *Context) bool { return c.component == component }); i >= 0 && in.Flags&FlagClearTop != 0 {
		if in.Flags&FlagSingleTop != 0 {
			i++
		}
		t.stack = t.stack[:i]
	}
	if len(t.stack) == 0 {
		t.root = in
	} else if t.resumes(in) {
		if wasInFront {
			return StartResult{t.top().component, DeliveredToTop}, nil
		}
		m.transition()
		return StartResult{t.top().component, Hot}, nil
	}

	state := Warm
	if app.process == nil {
		state = Cold
		m.spawn(app, "top-activity {"+component+"}")
	}
	c := m.push(t, component)
	c.activity = app.process(c, in)
	return StartResult{c.component, state}, nil
}

// resumes reports whether an intent only brings the task back as it was left.
func (t *task) resumes(in Intent) bool {
	return in.Activity == t.root.Activity && in.Data == t.root.Data ||
		in.Activity != t.root.Activity && in.Flags&FlagResetTask != 0 ||
		in.Flags&FlagSingleTop != 0 && t.top().component == in.Package+"/"+in.Activity
}

func describe(in Intent) string {
	var b strings.Builder
	if in.Action != "" {
		fmt.Fprintf(&b, "act=%s ", in.Action)
	}
	if len(in.Categories) > 0 {
		fmt.Fprintf(&b, "cat=[%s] ", strings.Join(in.Categories, ","))
	}
	const newTask = 0x10000000
	fmt.Fprintf(&b, "flg=%#x cmp=%s", in.Flags|newTask, ShortComponent(in.Package+"/"+in.Activity))
	return b.String()
}
