package yamldoc

import (
	"fmt"
	"strings"
	"testing"
)

func TestDoubts(t *testing.T) {
	for text, want := range map[string]string{
		"a: “hunter2”":           "[1:4: the curly quote “ ",
		"a:\n- b: ‘hunter2’":     "[2:6: the curly quote ‘ ",
		"a: „hunter2“":           "[1:4: the curly quote „ ",
		"a: [“hunter2, too”]":    "[1:5: the curly quote “ ",
		"a: hunter2\u00a0":       "[1:4: this text starts or ends with a special space (U+00A0)",
		"- \u200bhunter2":        "[1:3: this text starts or ends with a special space (U+200B)",
		"a:\n  – hunter2\n  – b": `[2:3: "–" starts no list item`,
		"a:\n  – b: hunter2":     `[2:3: "–" starts no list item`,

		`a: "“meant”"`:        "[]",
		"a: “Save” is gone":   "[]",
		"a: Delete “Milk”":    "[]",
		"a: Zoë’s 10\u00a0kg": "[]",
		"a: • Milk":           "[]",
		"a: |\n  – b":         "[]",
		"a:":                  "[]",
	} {
		root, err := Parse([]byte(text), Limits{})
		if got := fmt.Sprint(Doubts(root)); err != nil || !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestWhatOtherProgramsDidIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"steps:\n  – tap: Save\n    optional: true": `2:3: "–" starts no list item`,
		"a: 1\nb\x00:\x00 \x002\x00\r\x00\n\x00":    "PowerShell's >>",
	} {
		if _, err := Parse([]byte(text), Limits{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
