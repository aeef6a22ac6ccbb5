package farm

import (
	"encoding/json"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/runtime"
)

// FuzzMergeSpec holds that any patch is either refused as the caller's mistake,
// or gives a spec that the same patch leaves as it is.
func FuzzMergeSpec(f *testing.F) {
	for _, seed := range []string{
		`{"width":720,"tags":["A"]}`, `{"resources":{"cpus":null}}`, `{"extra_props":{"a.b":"c","d":null}}`, `{"width":1e99}`, `{"device":{"props":{"a":{"b":1}}}}`, `{"network":[]}`,
	} {
		f.Add(seed)
	}
	start := api.Spec{Name: "n", Width: new(480), Resources: api.ResourceSpec{CPUs: new(2.0)}, ExtraProps: map[string]string{"d": "e"}}
	f.Fuzz(func(t *testing.T, text string) {
		var patch map[string]any
		if json.Unmarshal([]byte(text), &patch) != nil {
			return
		}
		once, err := mergeSpec(start, patch)
		if err == nil {
			err = checkSpec(once, runtime.Info{})
		}
		if err != nil {
			if api.CodeOf(err) == "" {
				t.Errorf("%s: %v", text, err)
			}
			return
		}
		if twice, err := mergeSpec(once, patch); err != nil || len(changedFields(once, twice)) > 0 {
			t.Errorf("%s gave %+v, and then %+v (%v)", text, once, twice, err)
		}
	})
}
