package device

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// holds returns what a field holds.
func (b *bench) holds(id string) string {
	b.t.Helper()
	n := find(b.t, b.Device, id)
	if n.ShowsHint {
		return ""
	}
	return n.Text
}

func TestAnyTextIsTypedAndNothingLost(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		b.tap("New note", "body")
		var want strings.Builder
		for _, text := range []string{"Zoë 東京", " plain 100%s", "👩‍👩‍👧 <&\"'>", "\nمرحبا\n\nÅ\n", `ü\n`, "\u00a0\ufffd\u2028", strings.Repeat("😀", 9000)} {
			must(t, b.Type(t.Context(), text))
			want.WriteString(text)
			if got := b.holds("body"); got != want.String() {
				t.Fatalf("after %.40q the field holds %.200q", text, got)
			}
		}
	})
}

func TestSetText(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		set := func(text string) bool {
			done, err := b.SetText(t.Context(), text)
			must(t, err)
			return done
		}
		b.tap("New note")
		equal(t, "with no field in focus", set("a"), false)
		b.tap("body")
		for _, text := range []string{"one\ntwö\nthree", `C:\n`, "", "Ω"} {
			equal(t, "done", set(text), true)
			equal(t, "held", b.holds("body"), text)
		}
		b.fault("broken-server")
		equal(t, "without the server", set("a"), false)
		equal(t, "held", b.holds("body"), "Ω")
	})
}

func TestAPasswordIsAddedToAndNotTurnedIntoBullets(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		ctx := t.Context()
		b.tap("Sign in", "username")
		must(t, b.Type(ctx, "demo\topen sesame"))
		must(t, b.Type(ctx, "é😀"))
		must(t, b.Key(ctx, keyPaste)) // the clipboard keeps nothing
		equal(t, "length", utf8.RuneCountInString(b.holds("password")), len("open sesame")+2)
		must(t, b.Key(ctx, KeyDel, KeyDel, KeyEnter))
		equal(t, "the app's verdict", find(t, b.Device, "user").Text, "Signed in as demo")
	})
}

func TestWithoutTheServerNothingIsTyped(t *testing.T) {
	for _, c := range []struct{ fault, reader, fix string }{
		{"no-server", "", "not installed"}, {"broken-server", "", "NoSuchMethodError"}, {"", uitree.ReaderDump, "set it to auto"},
	} {
		onBench(t, c.fault, func(t *testing.T, b *bench) {
			b.tap("New note", "body")
			must(t, b.Type(t.Context(), "kept"))
			for _, text := range []string{"hunter2 é", "\nhunter2\né"} {
				err := b.WithReader(c.reader).Type(t.Context(), text)
				if wantError(t, err, api.CodeRefused, c.fix); strings.Contains(err.Error(), "hunter2") {
					t.Error(err)
				}
			}
			equal(t, "held", b.holds("body"), "kept")
		})
	}
	onBench(t, "", func(t *testing.T, b *bench) {
		wantError(t, b.Type(t.Context(), "é"), api.CodeCommandFailed, "no field")
	})
}

func TestCheckTypable(t *testing.T) {
	for text, want := range map[string]string{"é東\x1b[0m": "character 3", "é\xff": "UTF-8", "a\u0085": "control", strings.Repeat("é", MaxText+1): "10001"} {
		wantError(t, CheckTypable(text), api.CodeValidation, want)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		control := strings.ContainsFunc(text, func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' })
		if err := CheckTypable(text); (err != nil) != control {
			t.Fatal(err)
		}
	})
}
