package server

import (
	"encoding/json"
	"testing"
)

// FuzzCountValues holds that no text hides values from the limit.
func FuzzCountValues(f *testing.F) {
	f.Add(`{"a":[1,2,{"b":"\\"}],"c":"\",["}`)
	f.Add(`[[],{},""]`)
	f.Fuzz(func(t *testing.T, text string) {
		var value any
		if json.Unmarshal([]byte(text), &value) != nil {
			return
		}
		if got, inside := countValues([]byte(text)), size(value)-1; got < inside {
			t.Errorf("%s: counted %d of %d", text, got, inside)
		}
	})
}

func size(value any) int {
	n := 1
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			n += size(item)
		}
	case map[string]any:
		for _, item := range value {
			n += size(item)
		}
	}
	return n
}
