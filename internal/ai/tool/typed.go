package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// Typed declares a tool whose arguments are the fields of the struct A. It
// derives the schema, and checks each call's arguments before prepare sees them.
// The Action's Arguments are the struct as prepare leaves it.
//
// A field is a string, an int, a float64 or a bool, a pointer to one, a []string
// or a map[string]string. The fields of an embedded struct count as A's own. Tags:
//
//	json     its name; with neither omitempty nor a default, it is required
//	doc      its description
//	default  its value when it is left out
//	enum     a string's choices, joined by commas
//	range    a number's bounds, as in 1..120
//	limit    the most bytes of a string, or of each one in a list or map; 256 if left out
//	joined   present on a string or list for which "a,b" and ["a","b"] are the same
//	also     another name under which it is taken, if its own is not given
//	content  present on what goes into a file or may hold a key, of which a card gives only the size
//	empty    present on a required string that may be empty
//	file     present on a map that is an MCP client's file parameter
func Typed[A any](about api.Tool, prepare func(ctx context.Context, env Env, arguments *A) (*Action, error)) Tool {
	fields := fieldsOf(reflect.TypeFor[A]())
	about.InputSchema = schemaOf(fields)
	t := Tool{Tool: about}
	for _, f := range fields {
		if f.content {
			t.room += len(`\u003c`) * f.limit // as JSON may spell each byte
		}
		if f.file {
			t.FileParams = append(t.FileParams, f.name)
		}
	}
	t.Prepare = func(ctx context.Context, env Env, raw json.RawMessage) (*Action, error) {
		arguments := new(A)
		if err := decode(t, fields, raw, reflect.ValueOf(arguments).Elem()); err != nil {
			return nil, OwnWordsError{Err: err}
		}
		action, err := prepare(ctx, env, arguments)
		if err != nil {
			return nil, err
		}
		action.Arguments = Encode(arguments)
		if t.room > 0 {
			action.Abridged = sizes(fields, *arguments)
		}
		return action, nil
	}
	return t
}

// sizes encodes arguments with the size of each that is content in its place.
func sizes[A any](fields []field, arguments A) json.RawMessage {
	for _, f := range fields {
		switch value := reflect.ValueOf(&arguments).Elem().FieldByIndex(f.place); {
		case f.file:
			value.SetZero()
		case f.content && value.Len() > 0:
			value.SetString(fmt.Sprintf("(%d bytes)", value.Len()))
		}
	}
	return Encode(arguments)
}

// field is one argument.
type field struct {
	name, doc                    string
	also                         string
	place                        []int
	kind                         reflect.Kind
	required                     bool
	fallback                     string
	choices                      []string
	bounded                      bool
	low, high                    float64
	limit                        int
	joined, content, empty, file bool
}

var jsonTypes = map[reflect.Kind]string{
	reflect.String: "string", reflect.Int: "integer", reflect.Float64: "number", reflect.Bool: "boolean",
	reflect.Slice: "array", reflect.Map: "object",
}

// fieldsOf panics at a declaration that it cannot follow.
func fieldsOf(t reflect.Type) (fields []field) {
	for _, declared := range reflect.VisibleFields(t) {
		if declared.Anonymous {
			continue
		}
		name, option, _ := strings.Cut(declared.Tag.Get("json"), ",")
		f := field{name: name, doc: declared.Tag.Get("doc"), also: declared.Tag.Get("also"), place: declared.Index, kind: declared.Type.Kind(), fallback: declared.Tag.Get("default"), limit: 256}
		f.required = option == "" && f.fallback == ""
		_, f.joined = declared.Tag.Lookup("joined")
		_, f.content = declared.Tag.Lookup("content")
		_, f.empty = declared.Tag.Lookup("empty")
		_, f.file = declared.Tag.Lookup("file")
		if f.kind == reflect.Pointer {
			f.kind = declared.Type.Elem().Kind()
		}
		if name == "" || jsonTypes[f.kind] == "" {
			panic(fmt.Sprintf("%v.%s cannot be a tool's argument", t, declared.Name))
		}
		if choices, ok := declared.Tag.Lookup("enum"); ok {
			f.choices = strings.Split(choices, ",")
		}
		if low, high, ok := strings.Cut(declared.Tag.Get("range"), ".."); ok {
			f.bounded, f.low, f.high = true, tagNumber(low), tagNumber(high)
		}
		if limit, ok := declared.Tag.Lookup("limit"); ok {
			f.limit = int(tagNumber(limit))
		}
		fields = append(fields, f)
	}
	return fields
}

func tagNumber(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		panic(err)
	}
	return n
}

type property struct {
	Type        string              `json:"type"`
	Description string              `json:"description,omitempty"`
	Enum        []string            `json:"enum,omitempty"`
	Minimum     *float64            `json:"minimum,omitempty"`
	Maximum     *float64            `json:"maximum,omitempty"`
	Default     any                 `json:"default,omitempty"`
	Items       *property           `json:"items,omitempty"`
	Values      *property           `json:"additionalProperties,omitempty"`
	Properties  map[string]property `json:"properties,omitempty"`
	Required    []string            `json:"required,omitempty"`
}

// schemaOf keeps to what every client and every server's grammar can read, and keeps the fields' order.
func schemaOf(fields []field) json.RawMessage {
	var properties, required []string
	for _, f := range fields {
		p := property{Type: jsonTypes[f.kind], Description: f.doc, Enum: f.choices}
		if f.bounded {
			p.Minimum, p.Maximum = &f.low, &f.high
		}
		if f.fallback != "" {
			var err error
			if p.Default, err = f.convert(f.fallback); err != nil {
				panic(err)
			}
		}
		if f.kind == reflect.Slice {
			p.Items = &property{Type: "string"}
		}
		if text := (property{Type: "string"}); f.file {
			p.Properties = map[string]property{"download_url": text, "file_id": text, "file_name": text, "mime_type": text}
			p.Required = []string{"download_url", "file_id"}
		} else if f.kind == reflect.Map {
			p.Values = &text
		}
		properties = append(properties, fmt.Sprintf("%q:%s", f.name, Encode(p)))
		if f.required {
			required = append(required, f.name)
		}
	}
	schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + "}"
	if required != nil {
		schema += `,"required":` + string(Encode(required))
	}
	return json.RawMessage(schema + "}")
}

// Encode is json.Marshal for values that always encode, with < and > left as they are.
func Encode(value any) json.RawMessage {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return json.RawMessage(strings.TrimSuffix(text.String(), "\n"))
}
