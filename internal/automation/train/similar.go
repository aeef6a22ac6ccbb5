package train

import (
	"math"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/match"
)

const (
	// reach is how far apart two touches can be and still be one step, as a share
	// of the screen: 260 pixels of 1080.
	reach = 0.24
	// lookalike is the matcher's similarity from which two elements that share no
	// name are taken for one, as in two languages.
	lookalike = 0.8
)

// similarity says how sure it is that two steps are the same, from 0 to 1.
func similarity(a, b *step) float64 {
	if a.Kind != b.Kind {
		return 0
	}
	var alike float64
	switch {
	case a.Kind == api.TaughtLaunch:
		return when(a.Package == b.Package, 1)
	case a.Kind == api.TaughtKey:
		alike = when(a.Key == b.Key, 1)
	case a.Kind == api.TaughtSwipe:
		alike = when(a.heading() == b.heading(), 0.7+0.3*nearness(a, b))
	case a.Selector != "" && b.Selector != "":
		alike = sameElement(a, b)
	case a.Kind == api.TaughtTap, a.Kind == api.TaughtLongPress:
		alike = 0.8 * nearness(a, b)
	default: // pauses, or typing into fields that have no name
		alike = when(a.Selector == b.Selector, 1)
	}
	if a.Activity != b.Activity && a.Activity != "" && b.Activity != "" {
		alike /= 2
	}
	return alike
}

// sameElement goes by names that meant one element alone. An id that all the
// rows of a list have is none, so two rows are not mistaken for each other.
func sameElement(a, b *step) float64 {
	switch {
	case a.Selector == b.Selector:
		return 1
	case shareName(a, b):
		return 0.9
	case a.signature == nil || b.signature == nil || a.signature.Class != b.signature.Class || a.signature.ID != b.signature.ID:
		return 0
	}
	alike := match.Similarity(*a.signature, *b.signature)
	return when(alike >= lookalike, 0.6*alike)
}

func shareName(a, b *step) bool {
	return slices.ContainsFunc(a.Candidates, func(name string) bool { return slices.Contains(b.Candidates, name) })
}

func nearness(a, b *step) float64 {
	p, q := share(a.Device, a.Screen), share(b.Device, b.Screen)
	return max(0, 1-math.Hypot(p[0]-q[0], p[1]-q[1])/reach)
}

// share turns pixels into fractions of the screen.
func share(point, screen [2]int) (at [2]float64) {
	for i := range at {
		at[i] = min(max(float64(point[i])/float64(max(screen[i], 1)), 0), 1)
	}
	return at
}

func when(condition bool, value float64) float64 {
	if condition {
		return value
	}
	return 0
}
