package pilot

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

// holdsItsText checks that a check is refused in words, or else is stored as what reads back the same.
func holdsItsText(t interface{ Fatalf(string, ...any) }, text string) {
	c, err := parseCheck(text)
	if err != nil {
		if api.CodeOf(err) != api.CodeValidation || !strings.HasPrefix(err.Error(), "success: ") {
			t.Fatalf("%q: %v", text, err)
		}
		return
	}
	if again, err := parseCheck(c.String()); err != nil || again.String() != c.String() || strings.TrimSpace(c.value) == "" {
		t.Fatalf("%q is stored as %q: %v", text, c, err)
	}
}

func TestEveryCheckIsRefusedOrReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		holdsItsText(t, rapid.SampledFrom([]string{"", "text:", "id:", "desc:", "regex:", "package:", "activity:", "activity:a.b/"}).Draw(t, "kind")+rapid.String().Draw(t, "value"))
	})
}

func FuzzParseCheck(f *testing.F) {
	for _, seed := range []string{"text:a:b", "regex:(", "activity: a.b/.C", "package:;", "id: ", "Save"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { holdsItsText(t, text) })
}
