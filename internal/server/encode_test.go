package server

import (
	"testing"
	"time"
)

func TestAListOrAMapIsNeverNull(t *testing.T) {
	type inner struct {
		List []string `json:"list"`
	}
	got, err := encode(struct {
		List    []int          `json:"list"`
		Map     map[int]string `json:"map"`
		Nested  []inner        `json:"nested"`
		Omitted []int          `json:"omitted,omitempty"`
		Zero    int            `json:"zero,omitempty"`
		Never   time.Time      `json:"never,omitzero"`
		Values  map[string]any `json:"values"`
	}{Nested: []inner{{}}, Values: map[string]any{"b": nil, "a": "<\xff>"}})
	const want = `{"list":[],"map":{},"nested":[{"list":[]}],"values":{"a":"<` + "\ufffd" + `>","b":null}}`
	if err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
