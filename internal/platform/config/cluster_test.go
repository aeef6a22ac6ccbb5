package config

import (
	"maps"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"
)

// checkAgainstKubernetes fails if we take a list of labels that Kubernetes reads otherwise, or not at all.
func checkAgainstKubernetes(t rapid.TB, text string) {
	if checkLabels(text) != nil {
		return
	}
	if theirs, err := labels.ConvertSelectorToLabelsMap(text); err != nil || !maps.Equal(Labels(text), theirs) {
		t.Fatalf("%q is %v to us, and to Kubernetes %v (%v)", text, Labels(text), theirs, err)
	}
}

func TestLabels(t *testing.T) {
	if got := Labels("a=1, example.com/b = 2", "", "a=3,c="); !maps.Equal(got, map[string]string{"a": "3", "example.com/b": "2", "c": ""}) {
		t.Errorf("got %v", got)
	}
	for text, good := range map[string]bool{"a=1, example.com/b = 2": true, "c=": true, "ssd": false, "a=1,": false, "a!=1": false, "a=" + strings.Repeat("v", 64): false} {
		if err := Check("kubernetes.node_selector", text); (err == nil) != good {
			t.Errorf("%q: %v", text, err)
		}
	}
	for text, good := range map[string]bool{"spot": true, "a=b:NoExecute,c:NoSchedule": true, "a=b:Never": false, ":NoSchedule": false} {
		if err := Check("kubernetes.tolerations", text); (err == nil) != good {
			t.Errorf("%q: %v", text, err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		checkAgainstKubernetes(t, rapid.StringMatching(`([a.-]{0,4}/)?[aA._-]{1,3} ?=[aA._/-]{0,3}(,a=)?`).Draw(t, "text"))
	})
}

func FuzzLabels(f *testing.F) {
	f.Add("io.superfarm.fit=true, topology.kubernetes.io/zone=a")
	f.Fuzz(func(t *testing.T, text string) { checkAgainstKubernetes(t, text) })
}
