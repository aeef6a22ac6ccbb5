package mask_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/platform/mask"
)

const password = `pä/ss w+rd&"<😀>\?~~`

func inner(quoted string) string { return quoted[1 : len(quoted)-1] }

func inJSON(s string) string {
	quoted, _ := json.Marshal(s)
	return inner(string(quoted))
}

// spellings are made by the standard library's encoders.
var spellings = map[string]func(string) string{
	"itself":       func(s string) string { return s },
	"upper case":   strings.ToUpper,
	"query":        url.QueryEscape,
	"path":         url.PathEscape,
	"query twice":  func(s string) string { return url.QueryEscape(url.QueryEscape(s)) },
	"JSON":         inJSON,
	"JSON twice":   func(s string) string { return inJSON(inJSON(s)) },
	"Go":           func(s string) string { return inner(strconv.QuoteToASCII(s)) },
	"regexp":       regexp.QuoteMeta,
	"HTML":         html.EscapeString,
	"hex":          func(s string) string { return hex.EncodeToString([]byte(s)) },
	"base64":       func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"base64url":    func(s string) string { return base64.URLEncoding.EncodeToString([]byte(s)) },
	"base64 query": func(s string) string { return url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(s))) },
}

func TestSpellings(t *testing.T) {
	m := mask.New(password)
	written := map[string]string{
		"Python's json.dumps":          `p\u00e4/ss w+rd&\"<\ud83d\ude00>\\?~~`,
		"Android's JSONObject":         `pä\/ss w+rd&\"<😀>\\?~~`,
		"encodeURI, in lower case":     `p%c3%a4/ss%20w+rd&%22%3c%f0%9f%98%80%3e%5c?~~`,
		"Java's URLEncoder":            `p%C3%A4%2Fss+w%2Brd%26%22%3C%F0%9F%98%80%3E%5C%3F%7E%7E`,
		"XML, with numbers":            `p&#228;/ss w&#43;rd&amp;&quot;&lt;&#x1F600;&gt;\?~~`,
		"base64 that a line break cut": regexp.MustCompile(`^.{12}`).ReplaceAllString(spellings["base64"](password), "$0\r\n"),
	}
	for name, spell := range spellings {
		written[name] = spell(password)
	}
	for name, text := range written {
		if got := m.Text("a=" + text + ";"); got != "a="+mask.Mark+";" {
			t.Errorf("%s: %s became %s", name, text, got)
		}
		if got := mask.New("another secret").Text(text); got != text {
			t.Errorf("%s: another secret's masker made it %s", name, got)
		}
	}
}

func TestLengths(t *testing.T) {
	key := strings.Repeat("0123456789abcdefghijklmnopqrstuvwxyz-", 2) + "THE-END-OF-IT"
	for _, c := range []struct {
		m          *mask.Masker
		text, want string
	}{
		{nil, "abc", "abc"},
		{mask.New("abc", "", " "), "abc", "abc"},
		{mask.New("pass"), "pass password x%20pass", "••• password x%20•••"},
		{mask.New("passwd"), "mypasswds", "my•••s"},
		{mask.New().With("42"), "42 of 1420", "••• of 1420"},
		{mask.New("hunter2").With("4711"), "hunter2 047110", "••• 0•••0"},
		{mask.New("abcdef", "defghi"), "-abcdefghi-", "-•••-"},
		{mask.New(key), key[:82] + "…", mask.Mark + key[80:82] + "…"},
	} {
		if got := c.m.Text(c.text); got != c.want {
			t.Errorf("%q became %q, want %q", c.text, got, c.want)
		}
	}
}

func TestJSONStaysValid(t *testing.T) {
	got := string(mask.New(password, "123456", "nothing").JSON([]byte(`{"nothing" : ["a \"` + inJSON(password) + `", 123456, "123456", "\nothing"]}`)))
	if want := `{"nothing" : ["a \"•••", 123456, "•••", "\nothing"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

var (
	awkward = rapid.RuneFrom([]rune(`ab01Zé😀 +%\&;#ux25"/` + "\n"))
	secrets = rapid.Custom(func(t *rapid.T) string { return "k" + rapid.StringOfN(awkward, 5, 60, -1).Draw(t, "") + "q" })
	filler  = rapid.StringOfN(awkward, 0, 30, -1)
)

func TestEverySpellingIsMaskedAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := strings.ReplaceAll(secrets.Draw(t, "secret"), "\n", "-")
		m, before, after := mask.New(secret), filler.Draw(t, "before"), filler.Draw(t, "after")
		for name, spell := range spellings {
			if got := m.Text(before + spell(secret) + after); !strings.Contains(got, mask.Mark) || len(got) > len(before+mask.Mark+after) {
				t.Fatalf("%s: %q is left", name, got)
			}
		}
		// Inside something longer, at each alignment: what is left decodes to the rest, and a few bits.
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			got := m.Text(alphabet.EncodeToString([]byte(before + secret + after)))
			if rest := len(before+after)*4/3 + 5; !strings.Contains(got, mask.Mark) || len(got) > rest+len(mask.Mark) {
				t.Fatalf("%q is left", got)
			}
		}
	})
}

func streamed(m *mask.Masker, text string, size func() int) string {
	var out strings.Builder
	s := m.Stream()
	for text != "" {
		n := min(size(), len(text))
		out.WriteString(s.Add(text[:n]))
		text = text[n:]
	}
	return out.String() + s.Flush()
}

func TestAStreamEqualsTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret, short := secrets.Draw(t, "secret"), rapid.StringOfN(awkward, 1, 3, -1).Draw(t, "short")
		m, text := mask.New(secret).With(short), ""
		for range 3 {
			name := rapid.SampledFrom([]string{"itself", "query twice", "JSON twice", "HTML", "base64"}).Draw(t, "spelling")
			text += filler.Draw(t, "filler") + spellings[name](secret)
		}
		size := rapid.IntRange(1, 40).Draw(t, "size")
		if got, want := streamed(m, text, func() int { return size }), m.Text(text); got != want {
			t.Fatalf("streamed %q, whole %q", got, want)
		}
	})
}

func TestWhatAStreamHoldsBackTellsNothing(t *testing.T) {
	m := mask.New("hunter2-hunter2")
	for _, guess := range []string{"hunt", "xyzw"} {
		if got := m.Stream().Add("is it " + guess); got != "is it " {
			t.Errorf("%s: passed on %q", guess, got)
		}
	}
	if got := m.Stream().Add(strings.Repeat("語", 200)); got == "" || !utf8.ValidString(got) {
		t.Errorf("of a text without spaces it passed on %q", got)
	}
}

func FuzzMask(f *testing.F) {
	f.Add(password, "a "+inJSON(password)+" b", uint8(3))
	f.Add(`\\\\\\\\\\\\`, strings.Repeat(`\`, 60), uint8(1))
	f.Add("a b", `{"a":"a+b%2 &#; \ud83d\u"}`, uint8(7))
	f.Fuzz(func(t *testing.T, secret, text string, size uint8) {
		m := mask.New().With(secret)
		whole := m.Text(text)
		if got := streamed(m, text, func() int { return int(size) + 1 }); got != whole {
			t.Fatalf("streamed %q, whole %q", got, whole)
		}
		if utf8.ValidString(text) && !utf8.ValidString(whole) || json.Valid([]byte(text)) && !json.Valid(m.JSON([]byte(text))) {
			t.Fatalf("%q was broken", text)
		}
		if strings.TrimSpace(secret) != "" && !m.Finds(text+" "+secret+" ") {
			t.Fatal("it was not found")
		}
	})
}

func BenchmarkText(b *testing.B) {
	line := `12-31 09:10:57.123  1234  1301 I ActivityManager: Start proc 4321:com.example.shop/u0a123 for {"url":"https:\/\/example.com\/a?q=1%202&b=3"}` + "\n"
	text := strings.Repeat(line, 1<<20/len(line))
	for _, count := range []int{8, 256} {
		var all []string
		for i := range count {
			all = append(all, base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%c%d is a key of usual length", i, i*7919)))
		}
		m := mask.New(all...)
		b.Run(fmt.Sprint(count, " secrets"), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				m.Text(text)
			}
		})
	}
}

func TestValueMasksACopy(t *testing.T) {
	type state string
	type report struct {
		State state
		Path  string `mask:"no"`
		Lines []string
		Next  *report
		More  map[string]any
		own   string
	}
	const secret = "hunter2"
	before := report{State: secret, Path: secret, Lines: []string{"a", secret}, Next: &report{Lines: []string{secret}}, More: map[string]any{"a": secret, "b": 1, "c": nil}, own: "b"}
	was, _ := json.Marshal(before)
	after := mask.Value(mask.New(secret), before)
	got, _ := json.Marshal(after)
	want := `{"State":"hunter2","Path":"hunter2","Lines":["a","•••"],"Next":{"State":"","Path":"","Lines":["•••"],"Next":null,"More":null},"More":{"a":"•••","b":1,"c":null}}`
	if still, _ := json.Marshal(before); string(got) != want || after.own != "b" || string(still) != string(was) {
		t.Errorf("got %s, and the original is %s", got, still)
	}
}
