package suggest

import "testing"

func TestClosest(t *testing.T) {
	choices := []string{"tap", "type", "wait_for", "running", "F"}
	for word, want := range map[string]string{
		"tpa": "tap", "TAP": "tap", "waitfor": "wait_for", "runnng": "running", "x": "", "foo": "", "frobnicate": "", "": "",
	} {
		if got := Closest(word, choices); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}
