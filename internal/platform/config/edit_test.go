package config

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// samples holds, for some keys, values to write in a file or to type.
var samples = map[string][]string{
	"farm_name":            {"a b", "it's", "x#y", "Super Farm", "é: [1]"},
	"server.port":          {"1", "7700"},
	"server.tls_cert":      {"/a/b", "c # d"},
	"server.audit_log":     {"no", "true"},
	"network.dns":          {"9.9.9.9", "1.0.0.1,8.8.4.4"},
	"network.vpn.profile":  {"p", "null"},
	"gpu.balance.per_igpu": {"2"},
	"gpu.nvidia.debug":     {"on"},
	"device.extra_props.a": {"1", "b,c"},
}

// scribe writes a config.yaml as awkwardly as YAML allows.
type scribe struct {
	t        *rapid.T
	comments int
}

func (s *scribe) pick(options ...string) string { return rapid.SampledFrom(options).Draw(s.t, "") }

// end ends a line, perhaps with a comment, and perhaps adds lines without content.
func (s *scribe) end() string {
	var out strings.Builder
	for range rapid.IntRange(1, 3).Draw(s.t, "lines") {
		if rapid.Bool().Draw(s.t, "comment") {
			s.comments++
			fmt.Fprintf(&out, "%s# C%d: it's {\"", s.pick(" ", "   ", "       "), s.comments)
		}
		out.WriteString("\n")
	}
	return out.String()
}

func (s *scribe) scalar(v string) string {
	forms := []string{"'" + strings.ReplaceAll(v, "'", "''") + "'", `"` + v + `"`}
	if !strings.ContainsAny(v, ":,'") && !strings.Contains(v, " #") && v != "null" {
		forms = append(forms, v)
	}
	return s.pick(forms...)
}

func (s *scribe) key(k string) string {
	if k == "a" {
		return k
	}
	return s.pick(k, k, strings.ToUpper(k), `"`+k+`"`)
}

func (s *scribe) keys(m map[string]any) []string {
	return rapid.Permutation(slices.Sorted(maps.Keys(m))).Draw(s.t, "order")
}

func (s *scribe) inline(v any, indent string) string {
	gap := func() string {
		if rapid.IntRange(0, 3).Draw(s.t, "break") == 3 {
			return s.end() + indent + " "
		}
		return s.pick("", " ")
	}
	var parts []string
	brackets := "[]"
	switch v := v.(type) {
	case nil:
		return s.pick("null", "~")
	case string:
		return s.scalar(v)
	case []string:
		for _, item := range v {
			parts = append(parts, gap()+s.scalar(item))
		}
	case map[string]any:
		brackets = "{}"
		for _, k := range s.keys(v) {
			parts = append(parts, gap()+s.key(k)+": "+s.inline(v[k], indent))
		}
	}
	return brackets[:1] + strings.Join(parts, ",") + gap() + brackets[1:]
}

func (s *scribe) block(m map[string]any, indent string) string {
	var out strings.Builder
	for _, k := range s.keys(m) {
		out.WriteString(indent + s.key(k) + ":")
		deeper, plain := indent+s.pick(" ", "  ", "     "), rapid.Bool().Draw(s.t, "block")
		switch v := m[k].(type) {
		case nil:
			if plain {
				out.WriteString(s.end())
				continue
			}
		case map[string]any:
			if plain {
				out.WriteString(s.end() + s.block(v, deeper))
				continue
			}
		case []string:
			if plain {
				out.WriteString(s.end())
				deeper = s.pick(indent, deeper)
				for _, item := range v {
					out.WriteString(deeper + "- " + s.scalar(item) + s.end())
				}
				continue
			}
		case string:
			if plain && rapid.Bool().Draw(s.t, "text block") {
				s.comments++
				fmt.Fprintf(&out, " %s # C%d:\n%s%s\n", s.pick("|", ">-"), s.comments, deeper, v)
				continue
			} else if plain {
				out.WriteString(s.end() + deeper + s.scalar(v) + s.end())
				continue
			}
		}
		out.WriteString(s.pick(" ", "   ") + s.inline(m[k], indent) + s.end())
	}
	return out.String()
}

func awkwardFile(t *rapid.T) []byte {
	tree := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(samples)) {
		at := path(strings.Split(key, "."))
		switch v := rapid.SampledFrom(samples[key]).Draw(t, key); rapid.IntRange(0, 5).Draw(t, "presence") {
		case 0, 1:
		case 2:
			bury(tree, at[:rapid.IntRange(1, len(at)).Draw(t, "depth")], nil)
		default:
			if bury(tree, at, v); key == "network.dns" {
				bury(tree, at, splitList(v))
			}
		}
	}
	s := &scribe{t: t}
	text := s.pick("", "---") + s.end()
	if rapid.IntRange(0, 5).Draw(t, "all inline") == 5 {
		text += s.inline(tree, "") + s.end()
	} else {
		text += s.block(tree, s.pick("", "", "  "))
	}
	text = strings.TrimSuffix(text, s.pick("", "\n"))
	return []byte(s.pick("", "\uFEFF") + strings.ReplaceAll(text, "\n", s.pick("\n", "\r\n")))
}

var (
	commentPattern = regexp.MustCompile(`# C\d+:[^\n]*`)
	blankPattern   = regexp.MustCompile(`(?m)^\n`)
)

// topKeys lists the keys of a file's top level, but for one.
func topKeys(t *rapid.T, data []byte, except string) []string {
	root, err := parseYAML(data)
	if err != nil {
		t.Fatalf("%v in\n%s", err, data)
	}
	var keys []string
	for _, f := range root.Fields {
		if !sameKey(f.Key.Value, except) {
			keys = append(keys, f.Key.Value)
		}
	}
	return keys
}

func TestEditsKeepCommentsOrderAndBlankLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := awkwardFile(t)
		for range 3 {
			before := readFile(data)
			if len(before.problems) > 0 {
				t.Fatalf("%v in\n%s", before.problems, data)
			}
			key := rapid.SampledFrom(slices.Sorted(maps.Keys(samples))).Draw(t, "key")
			changes, err := planSet(key, rapid.SampledFrom(samples[key]).Draw(t, "value"))
			if err != nil {
				t.Fatal(err)
			}
			c := &changes[0]
			if rapid.Bool().Draw(t, "unset") {
				*c = assignment{at: c.at[:rapid.IntRange(1, len(c.at)).Draw(t, "depth")]}
			}
			edited, after, err := new(File).rewrite(data, before, changes)
			old, text := string(textfile.Decode(data)), string(textfile.Decode(edited))
			if err != nil {
				text, _ = applyAll(old+"\n", changes, nil)
				t.Fatalf("%v = %v: %v\n%s\nbecame\n%s", c.at, c.value, err, old, text)
			}
			want := before.values(false)
			if bury(want, c.at, c.value); c.value == nil {
				reset, _ := dig(new(reading).values(false), c.at)
				bury(want, c.at, reset)
			}
			if props, _ := dig(want, path{"device", "extra_props"}); props.(map[string]any)["a"] == nil {
				delete(props.(map[string]any), "a")
			}
			switch {
			case !reflect.DeepEqual(want, after.values(false)):
				t.Errorf("wrong values")
			case !slices.Equal(commentPattern.FindAllString(old, -1), commentPattern.FindAllString(text, -1)):
				t.Errorf("comments changed")
			case len(blankPattern.FindAllString(old, -1)) != len(blankPattern.FindAllString(text, -1)):
				t.Errorf("blank lines changed")
			case !slices.Equal(topKeys(t, data, c.at[0]), topKeys(t, edited, c.at[0])):
				t.Errorf("order changed")
			case strings.Contains(string(data), "\r") && strings.Count(string(edited), "\r\n") != strings.Count(text, "\n"):
				t.Errorf("line ends changed")
			}
			if t.Failed() {
				t.Fatalf("%v = %v:\n%s\nbecame\n%s", c.at, c.value, old, text)
			}
			data = edited
		}
	})
}

// Whatever is accepted reads back the same, to us and to another YAML reader.
func TestAnyTextReadsBack(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split("a| |#|: |'|\"|\\|-|~|null|no|1|.|e3|[|}|,|&|*|!|>|%|@|`|\u00a0|\u2028|\ufeff|é|😀|<<|?|---|_|/", "|"))
	joined := rapid.Map(rapid.SliceOfN(pieces, 1, 5), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.OneOf(joined, rapid.StringN(1, 20, -1)).Draw(t, "text")
		r := &reading{}
		r.read(schema(), nil, nodeOf(map[string]any{"android": map[string]any{"extra_boot_args": []any{v}, "extra_props": map[string]any{v: v}}}))
		if (len(r.problems) == 0) != excerpt.IsPlain(v) {
			t.Fatalf("problems: %v", r.problems)
		} else if !excerpt.IsPlain(v) {
			return
		}
		old := []byte(rapid.SampledFrom([]string{"", "{}"}).Draw(t, "file"))
		data, after, err := new(File).rewrite(old, readFile(old), r.assignments)
		if err != nil {
			t.Fatal(err)
		}
		if got := after.config().Android; got.ExtraBootArgs[0] != v || got.ExtraProps[v] != v {
			t.Fatalf("read back %q and %q from\n%s", got.ExtraBootArgs, got.ExtraProps, data)
		}
		var other any
		if err := yaml.Unmarshal([]byte(render(v)), &other); err != nil || other != v {
			t.Fatalf("goccy/go-yaml reads %s as %#v, %v", render(v), other, err)
		}
	})
}

func FuzzEdit(f *testing.F) {
	f.Add([]byte("server: {port: 1} # a\nfarm_name: |\n  x\n"), "server.host", "::1")
	f.Add([]byte("ai:\n  models:\n    a: {provider: ollama, extra: {b: [1, {c: d}]}}\n"), "ai.models.a.extra.b.c", "[1.5, ~]")
	f.Add([]byte("%YAML 1.2\n---\nnetwork:\n  dns:\n  - a\n  -\n...\n"), "network.dns", "[1.0.0.1]")
	f.Add([]byte("media: {camera: {rtmp_bind: a}}\nMedia: 1\n"), "backup.schedule", "* * * * *")
	f.Fuzz(func(t *testing.T, data []byte, key, typed string) {
		before := readFile(data)
		before.config()
		changes, err := planSet(key, typed)
		if err != nil || !before.editable() {
			return
		}
		edited, after, err := new(File).rewrite(data, before, append(before.strays(key), changes...))
		if err != nil {
			if api.CodeOf(err) == "" {
				t.Fatalf("an error without a code: %v", err)
			}
			return
		}
		if len(after.problems) > len(before.problems) {
			t.Fatalf("new mistakes %v in\n%s", after.problems, edited)
		}
		if len(changes) == 1 && !changes[0].isDefault() {
			if got, _ := dig(after.values(false), changes[0].at); !reflect.DeepEqual(got, changes[0].value) {
				t.Fatalf("read back %#v from\n%s", got, edited)
			}
		}
	})
}
