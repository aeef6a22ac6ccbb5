package server

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// encoding is encoding/json's, except that a nil slice or map is written as an
// empty one. The OpenAPI document promises that, and generated clients rely on it.
var encoding = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(),
	jsonv2.FormatNilSliceAsNull(false), jsonv2.FormatNilMapAsNull(false), jsontext.EscapeForHTML(false))

func encode(v any) ([]byte, error) { return jsonv2.Marshal(v, encoding) }

// answers spares the collector two copies of each long list.
var answers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

var jsonFormat = huma.Format{
	Marshal: func(w io.Writer, v any) error {
		text := answers.Get().(*bytes.Buffer)
		defer answers.Put(text)
		text.Reset()
		err := jsonv2.MarshalWrite(text, v, encoding)
		if err == nil {
			text.WriteByte('\n')
			_, err = text.WriteTo(w)
		}
		return err
	},
	Unmarshal: json.Unmarshal,
}
