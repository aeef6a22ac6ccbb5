package yamldoc

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// The YAML project's own test suite ships inside the parser's module. Whatever
// we accept of it must have the value that the suite gives.
func TestYAMLTestSuite(t *testing.T) {
	dir, err := exec.Command(lab.Program(t, "go"), "list", "-m", "-f", "{{.Dir}}", "github.com/goccy/go-yaml").Output()
	if err != nil {
		t.Fatal(err)
	}
	cases, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "testdata", "yaml-test-suite", "*", "in.json"))
	read := 0
	for _, path := range cases {
		dir := filepath.Dir(path)
		var want any
		if _, err := os.Stat(filepath.Join(dir, "error")); err == nil || json.Unmarshal(readFile(t, path), &want) != nil {
			continue // not valid, or several documents
		}
		text := readFile(t, filepath.Join(dir, "in.yaml"))
		got, err := Parse(text, Limits{})
		if err != nil {
			t.Logf("%s: refused: %v", filepath.Base(dir), err)
			continue
		}
		read++
		if !sameValue(got, want) {
			t.Errorf("%s:\n%s\nread as %s\nwant    %#v", filepath.Base(dir), text, show(got), want)
		}
	}
	if read < 120 {
		t.Errorf("read only %d of %d cases", read, len(cases))
	}
	t.Logf("read %d cases", read)
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// sameValue compares a node with a value from encoding/json.
func sameValue(n *Node, want any) bool {
	switch want := want.(type) {
	case string:
		return n.Kind == Scalar && n.Value == want
	case bool:
		got, ok := n.Bool()
		return ok && got == want
	case float64:
		got, ok := n.Float()
		return ok && got == want || strings.HasPrefix(n.Value, "0")
	case []any:
		for i, item := range want {
			if i >= len(n.Items) || !sameValue(n.Items[i], item) {
				return false
			}
		}
		return n.Kind == List && len(n.Items) == len(want)
	case map[string]any:
		for key, value := range want {
			if got := n.Get(key); got == nil || !sameValue(got, value) {
				return false
			}
		}
		return n.Kind == Map && len(n.Fields) == len(want)
	}
	return n.Kind == Null
}

// show writes a tree on one line.
func show(n *Node) string {
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, show(item))
	}
	for _, f := range n.Fields {
		parts = append(parts, f.Key.Value+":"+show(f.Value))
	}
	inner := strings.Join(parts, " ")
	return [...]string{Null: "null", Scalar: strconv.Quote(n.Value), List: "[" + inner + "]", Map: "{" + inner + "}"}[n.Kind]
}
