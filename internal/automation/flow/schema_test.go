package flow

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

var update = flag.Bool("update", false, "rewrite the schemas in docs")

// judge compiles a schema, and returns its verdict on a YAML text.
func judge(t *testing.T, schema []byte) func(text string) error {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", doc); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(value)
	}
}

func TestTheSchemaAgreesWithTheParser(t *testing.T) {
	verdict := judge(t, Schema())
	texts := append(manualFlows(t), everything)
	for _, name := range Builtins() {
		text, _ := Builtin(name)
		texts = append(texts, string(text))
	}
	for _, text := range texts {
		if err := verdict(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
	for _, step := range []string{
		"tap", "{tapp: a}", "{tap: {txt: a}}", "{tap: {at: [2, 0]}}", "{tap: a, key: enter}", "{swipe: sideways}", "{back: {presses: 6}}",
		"{if: a, then: []}", "{assert: {app: a.b, gone: c}}", "{repeat: many, steps: [home]}", "{set: {var: a, from: b, attr: colour}}", "{sleep: soon}",
	} {
		text := "steps: [" + step + "]"
		if _, err := Parse("f", []byte(text)); err == nil || verdict(text) == nil {
			t.Errorf("%s: the parser says %v, and the schema %v", step, err, verdict(text))
		}
	}

	verdict = judge(t, ProfileSchema())
	if err := verdict(profile); err != nil {
		t.Error(err)
	}
	if verdict("roles: {a: b}") == nil {
		t.Error("a profile needs no package")
	}
}

func TestTheSchemasInTheManualAreFresh(t *testing.T) {
	for name, want := range map[string][]byte{"flow": Schema(), "profile": ProfileSchema()} {
		path := "../../../docs/schema/" + name + ".json"
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is stale: run this test with -update", path)
		}
	}
}
