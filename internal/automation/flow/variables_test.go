package flow

import (
	"fmt"
	"image"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

func TestExpand(t *testing.T) {
	values := Values{"a": "1+{b}", "b": "2", "L": "no"}
	for _, tt := range []struct {
		text  string
		regex bool
		want  string
	}{
		{"{a} {b}{b}", false, "1+{b} 22"},
		{"{{a}} {{{b}}} }} {", false, "{a} {2} } {"},
		{`{"k": 1} {} { a } {3}`, false, `{"k": 1} {} { a } {3}`},
		{"{unknown}", false, "{unknown}"},
		{`C:\{b}`, false, `C:\2`},
		{`{a}\d{2,3}x{{4}}`, true, `1\+\{b\}\d{2,3}x{4}`},
		{`\p{L}\p{{L}}\{b}\\{b}`, true, `\p{L}\p{L}\{b}\\2`},
	} {
		if got := splitText(tt.text, tt.regex).Expand(values); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.text, got, tt.want)
		}
	}
}

func TestAValueIsOnlyEverText(t *testing.T) {
	f := mustParse(t, `steps: [{tap: "{v}"}, {tap: "regex:{v}"}, {tap: {text: "{v}"}}]`)
	piece := rapid.SampledFrom([]string{"id:", "regex:", "@", "{v}", "{serial}", "{{", ".*", "(", `\E`, "|", "a", "é", " "})
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOfN(piece, 1, 5).Draw(t, "value"), "")
		box := image.Rect(0, 0, 9, 9)
		tree := &uitree.Tree{Nodes: []*uitree.Node{
			{N: 0, Text: "other", ID: "a", Enabled: true, Bounds: box},
			{N: 1, Text: value, Enabled: true, Bounds: box},
		}}
		values := f.Bind(map[string]string{"v": value}, 1, "s")
		for _, s := range f.Steps {
			q, err := s.Action.(Tap).Target.Query(values, nil)
			if found := q.FindAll(tree); err != nil || len(found) != 1 || found[0].N != 1 {
				t.Fatalf("%v found %d: %v", q, len(found), err)
			}
		}
	})
}

func TestBind(t *testing.T) {
	f := mustParse(t, `variables: {title: null, mood: calm, app: com.app}
steps:
- type: "{title} {mood}"
- type: {text: "{answer}", secret: true}
- launch: "{app}"
- tap: "{title}"
`)
	good := map[string]string{"title": "T", "answer": "hunter2"}
	values := f.Bind(good, 7, "S")
	if want := (Values{"title": "T", "mood": "calm", "app": "com.app", "answer": "hunter2", "instance_id": "7", "serial": "S"}); !maps.Equal(values, want) {
		t.Errorf("got %v", values)
	}
	for _, tt := range []struct{ name, value, want string }{
		{"mood", "", "<nil>"},
		{"Title", "x", `f.yaml: the flow has no variable "Title"; did you mean "title"?`},
		{"colour", "x", `f.yaml: the flow has no variable "colour"; it has title, mood, app, answer`},
		{"serial", "x", `f.yaml: the farm sets "serial" for each Android; leave out --var serial`},
		{"mood", "Zo\a", "f.yaml:3:9: with this value of title, mood: character 5 of the text cannot be typed"},
		{"mood", "a\n", "f.yaml:3:9: with this value of title, mood: a line break"},
		{"answer", "hunter2\t", "f.yaml:4:16: the secret value of answer cannot be used here"},
		{"app", "a; reboot", "f.yaml:5:11: with this value of app: "},
		{"title", "", "f.yaml:6:8: with this value of title: the element is empty"},
		{"title", strings.Repeat("a", MaxText+1), `f.yaml: the value of "title" is too long`},
	} {
		given := maps.Clone(good)
		given[tt.name] = tt.value
		if got := fmt.Sprint(f.CheckVariables(given)); !strings.HasPrefix(got, tt.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s=%.20q:\n got %s\nwant %s", tt.name, tt.value, got, tt.want)
		}
	}
	want := `f.yaml:1:13: the variable "title" has no value; give it with --var title=VALUE` + "\n" +
		`f.yaml:4:16: the variable "answer" has no value; give it with --secret answer`
	if got := fmt.Sprint(f.Check(Inputs{})); got != want {
		t.Errorf("got %s", got)
	}
}

func TestIsSecretName(t *testing.T) {
	for name, want := range map[string]bool{
		"password": true, "myPassword2": true, "adminpasswd": true, "PIN": true, "userPin": true, "pin2": true, "card_number": true,
		"code-2fa": true, "API_KEY": true, "auth_token": true, "iban": true,
		"shipping": false, "discard": false, "title": false, "key": false, "hotpot": false, "libanon": false,
	} {
		if got := IsSecretName(name, []string{"IBAN", ""}); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
