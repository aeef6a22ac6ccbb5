package pair

import (
	"strings"
	"testing"
)

func TestChooseVolume(t *testing.T) {
	// A volume is its name here, and "a" the oldest.
	for _, c := range []struct{ found, last, want string }{
		{"", "b", "b"},
		{"c a b", "b", "b"},
		{"c a b", "gone", "a"},
	} {
		if got := ChooseVolume(strings.Fields(c.found), c.last, strings.Clone, strings.Compare); got != c.want {
			t.Errorf("of %q, after %q: got %q, want %q", c.found, c.last, got, c.want)
		}
	}
}
