package excerpt

import (
	"io"
	"testing"

	"pgregory.net/rapid"
)

func TestText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Cut("äöü", 3), "äöü"},
		{Cut("äöüß", 3), "äö…"},
		{FirstLine("\n  one two\nthree"), "one two"},
		{Printable("a\x1b[2J\n\u202eü"), "a [2J  ü"},
		{OneLine(" a\x1b\r\n\tb\xffc\u00a0 "), "a b c"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
	for text, want := range map[string]bool{"": true, "São Paulo": true, "a\nb": false, "a\u0085": false, "a\xff": false} {
		if IsPlain(text) != want {
			t.Errorf("IsPlain(%q) is not %v", text, want)
		}
	}
}

func TestWritersKeepTheirEndHoweverItIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit, all := rapid.IntRange(0, 20).Draw(t, "limit"), ""
		head, tail := Head{Limit: limit}, Tail{Limit: limit}
		for _, part := range rapid.SliceOf(rapid.String()).Draw(t, "parts") {
			if _, err := io.WriteString(io.MultiWriter(&head, &tail), part); err != nil {
				t.Fatal(err)
			}
			all += part
		}
		if n := min(limit, len(all)); head.String() != all[:n] || tail.String() != all[len(all)-n:] {
			t.Fatalf("of %q they kept %q and %q", all, &head, &tail)
		}
	})
}
