package promises_test

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// schema is as much of JSON Schema as ours use. A bare true or false is the empty one.
type schema struct {
	Ref                  string `json:"$ref"`
	Type                 any
	Properties           map[string]*schema
	Definitions          map[string]*schema
	AdditionalProperties *schema
	Items                *schema
	AllOf, AnyOf, OneOf  []*schema
	Required             []string
	Enum                 []any
	Const, Default       any
	Pattern              string

	Minimum, MinLength, MinItems *float64
	Maximum, MaxLength, MaxItems *float64
}

func (c *schema) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	type plain schema
	return json.Unmarshal(data, (*plain)(c))
}

func (c *schema) types() []string {
	if c.Type == nil {
		return nil
	}
	return strings.Fields(strings.Trim(fmt.Sprint(c.Type), "[]"))
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	lab.Check(t, json.Unmarshal(text, &value))
	return value
}

// The ways that a value travels. What a caller sends may be widened, and what it gets narrowed.
const (
	sent     = "sent"
	received = "received"
)

// reader puts schemas into a surface. Each that has a name is a subject of its own.
type reader struct {
	surface
	named map[string]*schema
}

func (r reader) read(way, subject string, c *schema) { r.readPart(way, subject, c, true) }

// readPart leaves out the demands of a schema that is only one of several choices.
func (r reader) readPart(way, subject string, c *schema, binding bool) {
	if c == nil {
		return
	}
	r.add(subject)
	if c.Ref != "" {
		name := path.Base(c.Ref)
		r.add(subject, "is "+name)
		if _, seen := r.surface[way+" "+name]; !seen {
			r.read(way, way+" "+name, r.named[name])
		}
	}
	if way == sent {
		r.add(subject, c.accepts()...)
		if binding {
			r.add(subject, c.demands()...)
		}
	} else if types := c.types(); types != nil {
		r.add(subject, strings.Join(types, " or "))
	}
	for name, property := range c.Properties {
		r.readPart(way, subject+"."+name, property, binding)
		if way == received && slices.Contains(c.Required, name) {
			r.add(subject+"."+name, "always")
		}
	}
	r.readPart(way, subject+"[]", c.Items, binding)
	if more := c.AdditionalProperties; more != nil && (more.Type != nil || more.Ref != "") {
		r.readPart(way, subject+".*", more, binding)
	}
	for _, part := range c.AllOf {
		r.readPart(way, subject, part, binding)
	}
	for _, choice := range slices.Concat(c.AnyOf, c.OneOf) {
		r.readPart(way, subject, choice, false)
	}
}

func (c *schema) accepts() []string {
	facts := c.types()
	for _, value := range append(slices.Clone(c.Enum), c.Const) {
		if value != nil {
			facts = append(facts, fmt.Sprint("= ", value))
		}
	}
	if c.Default != nil {
		facts = append(facts, fmt.Sprint("default ", c.Default))
	}
	return facts
}

func (c *schema) demands() (facts []string) {
	for _, name := range c.Required {
		facts = append(facts, needs+name)
	}
	if c.Enum != nil {
		facts = append(facts, needs+"a listed value")
	}
	if c.Pattern != "" {
		facts = append(facts, needs+"to match "+c.Pattern)
	}
	for what, limits := range map[string][2]*float64{"value": {c.Minimum, c.Maximum}, "length": {c.MinLength, c.MaxLength}, "items": {c.MinItems, c.MaxItems}} {
		for i, sign := range []string{atLeast, atMost} {
			if limits[i] != nil {
				facts = append(facts, bound(what, sign, *limits[i]))
			}
		}
	}
	return facts
}

func TestAChangedSchemaIsJudged(t *testing.T) {
	const before = `{"type":"object","required":["id"],"properties":{"id":{"type":"integer","maximum":9},"name":{"type":"string"},` +
		`"tags":{"type":"array","items":{"type":"string","enum":["a","b"]}}}}`
	for _, c := range []struct{ way, old, now, words string }{
		{sent, `"name"`, `"title"`, "x.name is gone"},
		{sent, `"integer"`, `"string"`, `x.id lost "integer"`},
		{sent, `["id"]`, `["id","name"]`, "x now needs name"},
		{sent, `9`, `8`, "x.id now needs value <= 8"},
		{sent, `,"b"`, ``, `x.tags[] lost "= b"`},
		{sent, `"string"}`, `"string","enum":["a"]}`, "x.name now needs a listed value"},
		{sent, `"string"}`, `"string","maxLength":5}`, "x.name now needs length <= 5"},
		{received, `["id"]`, `[]`, `x.id lost "always"`},
		{received, `"integer"`, `["integer","null"]`, `x.id lost "integer"`},

		{sent, `"name"`, `"more":{"required":["a"]},"name"`, ""},
		{sent, `["id"]`, `[]`, ""},
		{sent, `9`, `10`, ""},
		{sent, `"b"`, `"b","c"`, ""},
		{sent, `"integer"`, `["integer","null"]`, ""},
		{received, `["id"]`, `["id","name"]`, ""},
	} {
		was, is := reader{surface: surface{}}, reader{surface: surface{}}
		was.read(c.way, "x", decode[*schema](t, []byte(before)))
		is.read(c.way, "x", decode[*schema](t, []byte(strings.Replace(before, c.old, c.now, 1))))
		wantBreaks(t, was.surface, is.surface, c.words)
	}
}
