package tool

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

type target struct {
	Selector string `json:"selector" joined:"" also:"id" doc:"Whom"`
}

type sample struct {
	target
	Count int               `json:"count" default:"1" range:"1..9"`
	X     *float64          `json:"x,omitempty" range:"0..1"`
	Force bool              `json:"force,omitempty"`
	Key   string            `json:"key,omitempty" enum:"HOME,BACK"`
	Text  string            `json:"text,omitempty" limit:"8"`
	Argv  []string          `json:"argv,omitempty"`
	Tags  []string          `json:"tags,omitempty" joined:""`
	Vars  map[string]string `json:"vars,omitempty"`
}

var try = Typed(api.Tool{Name: "try"}, func(context.Context, Env, *sample) (*Action, error) { return &Action{}, nil })

func canonical(arguments string) (string, error) {
	action, err := try.Prepare(context.Background(), Env{}, json.RawMessage(arguments))
	if err != nil {
		return "", err
	}
	return string(action.Arguments), nil
}

var slips = map[string]string{
	`{"id":1}`:       `{"selector":"1","count":1}`,
	`{"selector":1}`: `{"selector":"1","count":1}`,
	`{"count":" 2","selector":[1,"3"],"force":"TRUE","key":"back"}`:      `{"selector":"1,3","count":2,"force":true,"key":"BACK"}`,
	`"{\"selector\":\"all\",\"count\":2.0}"`:                             `{"selector":"all","count":2}`,
	`{"selector":"1","count":null,"x":"","key":"","force":false}`:        `{"selector":"1","count":1}`,
	`{"selector":"1","x":-0,"text":1.50}`:                                `{"selector":"1","count":1,"x":0,"text":"1.50"}`,
	`{"selector":"1","argv":"[\"a b\",1]","tags":"a, b","vars":{"n":1}}`: `{"selector":"1","count":1,"argv":["a b","1"],"tags":["a","b"],"vars":{"n":"1"}}`,
	`{"\u0073elector":"<\u0031>","vars":"{\"b\":true,\"a\":\"\"}"}`:      `{"selector":"<1>","count":1,"vars":{"a":"","b":"true"}}`,
}

func TestSlipsComeToOneSpelling(t *testing.T) {
	for given, want := range slips {
		if got, err := canonical(given); got != want {
			t.Errorf("%s: got %s, %v", given, got, err)
		}
	}
}

func TestBadArgumentsSayWhatToTry(t *testing.T) {
	for given, want := range map[string]string{
		``:                                       "selector is missing or empty. try takes selector (required), count, x,",
		`{"selecter":"1"}`:                       `did you mean "selector"?`,
		`{"selector":"1","id":2}`:                `no argument "id"`,
		`{"Selector":"1"}`:                       `no argument "Selector"`,
		`{"selector":"1","\u0073elector":"all"}`: "appears twice",
		`{"selector":"1","vars":{"a":"1","a":"2"}}`:              "appears twice",
		`"{\"selector\":\"1\",\"selector\":\"2\"}"`:              "appears twice",
		`{"selector":"1"} {}`:                                    "not valid JSON",
		"{\"selector\":\"\xff\"}":                                "UTF-8",
		`["1"]`:                                                  "one JSON object",
		`{"selector":{"id":1}}`:                                  "give a string, not an object",
		`{"selector":"1","count":1.5}`:                           "a whole number from 1 to 9, not 1.5",
		`{"selector":"1","count":10}`:                            "from 1 to 9",
		`{"selector":"1","count":"0x2"}`:                         "a whole number",
		`{"selector":"1","x":"NaN"}`:                             "a number from 0 to 1",
		`{"selector":"1","x":1e999}`:                             "a number from 0 to 1",
		`{"selector":"1","force":"yes"}`:                         "true or false",
		`{"selector":"1","key":"bak"}`:                           `not one of HOME, BACK; did you mean "BACK"?`,
		`{"selector":"1","text":"123456789"}`:                    "the limit is 8",
		`{"selector":"1","text":"\u0000"}`:                       "NUL",
		`{"selector":"1","argv":"ls -l"}`:                        "a list of strings",
		`{"selector":"1","argv":[null]}`:                         "item 1: give a string",
		`{"selector":"1","vars":{"a":[]}}`:                       `"a": give a string`,
		`{"selector":[` + strings.Repeat("1,", maxItems) + `1]}`: "give fewer",
		strings.Repeat(" ", maxArguments+1):                      "the limit is 65536",
	} {
		if _, err := canonical(given); api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", given, err, want)
		}
	}
}

// checker returns a check that whatever is taken comes out as the schema says, and stays so when it is sent again.
func checker(t testing.TB) func(fail func(string, ...any), given string) {
	document, _ := jsonschema.UnmarshalJSON(strings.NewReader(string(try.InputSchema)))
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:try", document); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("urn:try")
	if schema.Validate(map[string]any{"selector": "1", "count": 10}) == nil || schema.Validate(map[string]any{}) == nil {
		t.Fatal("the schema takes anything")
	}
	return func(fail func(string, ...any), given string) {
		once, err := canonical(given)
		if err != nil {
			return
		}
		value, _ := jsonschema.UnmarshalJSON(strings.NewReader(once))
		if twice, err := canonical(once); twice != once || schema.Validate(value) != nil {
			fail("%s became %s, and then %s: %v, %v", given, once, twice, err, schema.Validate(value))
		}
	}
}

func TestWhatIsTakenFitsTheSchema(t *testing.T) {
	check := checker(t)
	values := rapid.SampledFrom([]string{`1`, `"1"`, `0.5`, `""`, `null`, `true`, `"home"`, `[]`, `[""]`, `["a",2]`, `"a,b"`, `"[1]"`, `{}`, `{"a":1}`})
	rapid.Check(t, func(t *rapid.T) {
		given := []string{`"selector":` + values.Draw(t, "selector")}
		for _, name := range rapid.SliceOfN(rapid.SampledFrom([]string{"count", "x", "force", "key", "text", "argv", "tags", "vars"}), 0, 2).Draw(t, "names") {
			given = append(given, `"`+name+`":`+values.Draw(t, name))
		}
		check(t.Fatalf, "{"+strings.Join(given, ",")+"}")
	})
}

func FuzzArguments(f *testing.F) {
	for given := range slips {
		f.Add(given)
	}
	check := checker(f)
	f.Fuzz(func(t *testing.T, given string) { check(t.Fatalf, given) })
}
