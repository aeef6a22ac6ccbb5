package uia2

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// ErrNoWindow means that no window is active, as between two apps or with the screen off.
var ErrNoWindow = errors.New("no window is active")

// Read returns the active window, with those above it as covers. First the
// server waits, for as long as patience at most, until Android has reported no
// change for half a second. The tree's Display leaves out the system's bars.
//
// Android tells the server, unlike a dump, that a view under the keyboard is
// invisible. So while the keyboard is up the server lists invisible views too,
// which at other times would only slow it down.
func (s *Server) Read(ctx context.Context, patience time.Duration) (*uitree.Tree, error) {
	for {
		hidden := s.windows.keyboardUp
		tree, err := s.read(ctx, patience, hidden)
		if err != nil {
			return nil, err
		}
		s.windows.keyboardUp = slices.ContainsFunc(tree.Covers, func(c uitree.Cover) bool { return c.Keyboard })
		if hidden {
			tree.Uncover()
		}
		if hidden || !s.windows.keyboardUp {
			return tree, nil
		}
	}
}

func (s *Server) configure(ctx context.Context, patience time.Duration, hidden bool) error {
	if patience == s.idle && hidden == s.windows.withHidden {
		return nil
	}
	s.idle = -1 // unknown, should the answer be lost
	settings := map[string]any{"waitForIdleTimeout": patience.Milliseconds(), "allowInvisibleElements": hidden}
	if err := s.repeatable(ctx, http.MethodPost, s.session+"/appium/settings", map[string]any{"settings": settings}, nil); err != nil {
		return err
	}
	s.idle, s.windows.withHidden = patience, hidden
	return nil
}

func (s *Server) read(ctx context.Context, patience time.Duration, hidden bool) (*uitree.Tree, error) {
	if err := s.configure(ctx, patience, hidden); err != nil {
		return nil, err
	}
	began := time.Now()
	var source longText
	if err := s.get(ctx, s.session+"/source", &source); err != nil {
		return nil, err
	}
	rested := time.Since(began) < patience
	tree, err := uitree.Parse(source)
	if errors.Is(err, uitree.ErrEmpty) {
		return nil, ErrNoWindow
	} else if err != nil {
		return nil, err
	}
	active := s.windows.obvious(tree.Roots)
	if active == nil {
		var list []window
		if err := s.call(ctx, http.MethodPost, s.session+"/appium/list_windows", map[string]bool{"skipScreenshots": true}, &list); err != nil {
			return nil, err
		}
		if active = s.windows.learn(list, tree.Roots); active == nil {
			return nil, ErrNoWindow
		}
	}
	tree.Narrow(active)
	for i := range tree.Covers {
		tree.Covers[i].Keyboard = s.windows.isKeyboard(tree.Covers[i].Root)
	}
	for _, n := range tree.Nodes {
		dropProgress(n)
	}
	tree.Reader, tree.AtRest = uitree.ReaderServer, rested
	return tree, nil
}

// dropProgress removes the value that the server gives as a bar's text. A dump has none.
func dropProgress(n *uitree.Node) {
	if strings.HasSuffix(n.Class, "Bar") || strings.HasSuffix(n.Class, "Slider") {
		if _, err := strconv.ParseFloat(n.Text, 32); err == nil {
			n.Text = ""
		}
	}
}

// The types of AccessibilityWindowInfo.
const typeApplication, typeInputMethod = 1, 2

const systemUI = "com.android.systemui"

// window is an entry of the server's list of windows.
type window struct {
	ID       int    `json:"windowId"`
	Package  string `json:"packageName"`
	Type     int    `json:"type"`
	Active   bool   `json:"isActive"`
	Floating bool   `json:"isInPictureInPictureMode"`
}

// windows tells which window of a source is the active one. The source lists
// them from the top down and says no more, and the list that does costs another
// request. But Android reports nothing under a modal window, so once the bars
// and the keyboard are known, one window is nearly always all that is left.
type windows struct {
	aside    []window // those of the last list that were no app's, and not active; nil before the first
	keyboard string   // the package of the keyboard
	// keyboardUp is by the last reading, and withHidden says that the server lists invisible views.
	keyboardUp, withHidden bool
}

// ExpectKeyboard names the keyboard's package, which saves a request when it first shows.
func (s *Server) ExpectKeyboard(pkg string) { s.windows.keyboard = pkg }

func (w *windows) isKeyboard(root *uitree.Node) bool {
	return root.Package != "" && root.Package == w.keyboard
}

// obvious returns the active window if there can be no doubt, or else nil.
func (w *windows) obvious(roots []*uitree.Node) (active *uitree.Node) {
	for _, root := range roots {
		switch {
		case root.IsToast() || w.isKeyboard(root) || slices.ContainsFunc(w.aside, func(a window) bool { return a.ID == root.Window }):
		case active != nil || w.aside == nil || root.Package == systemUI:
			return nil // a second candidate, or what may be a bar that is not known yet
		default:
			active = root
		}
	}
	return active
}

// learn returns the root that the list calls active, or nil.
func (w *windows) learn(list []window, roots []*uitree.Node) (active *uitree.Node) {
	w.aside = []window{}
	for _, entry := range list {
		if entry.Type == typeInputMethod {
			w.keyboard = entry.Package
		}
		if !entry.Active && (entry.Type != typeApplication || entry.Floating) {
			w.aside = append(w.aside, entry)
		}
		if i := slices.IndexFunc(roots, func(root *uitree.Node) bool { return root.Window == entry.ID }); entry.Active && i >= 0 {
			active = roots[i]
		}
	}
	return active
}
