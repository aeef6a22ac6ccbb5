package flow

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/internal/android/element"
)

// The schemas take their keys from the parser's tables. They know each word only
// as the manual spells it, where the parser takes any letter case.

type object = map[string]any

// Schema returns the JSON Schema of a flow, for editors.
func Schema() []byte {
	root := record(flowKeys, "steps")
	maps.Copy(root, object{"title": "Super Farm flow", "definitions": definitions(true)})
	return marshal(root)
}

// ProfileSchema returns the JSON Schema of an app's profile.
func ProfileSchema() []byte {
	root := record(profileKeys, "package")
	maps.Copy(root, object{"title": "Super Farm app profile", "definitions": definitions(false)})
	return marshal(root)
}

func marshal(root object) []byte {
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	data, _ := json.MarshalIndent(root, "", "  ") // it holds nothing that JSON lacks
	return append(data, '\n')
}

func definitions(steps bool) object {
	all := object{
		// YAML takes 007 and No for other things, which a flow reads as typed.
		"text":    object{"type": []string{"string", "number", "boolean"}},
		"element": either(ref("text"), record(elementKeys())),
		"overlay": record(overlayKeys, "name", "guard"),
	}
	if !steps {
		return all
	}
	var actions []any
	var bare []string
	for _, syn := range syntaxes() {
		step := record(slices.Concat(syn.beside, stepKeys), syn.name)
		step["properties"].(object)[syn.name] = described(syn.doc, syn.schema())
		actions = append(actions, step)
		if syn.standsAlone() {
			bare = append(bare, syn.name)
		}
	}
	condition := record(conditionKeys)
	condition["maxProperties"] = 1
	maps.Copy(all, object{
		"condition": either(ref("element"), condition),
		"steps":     object{"type": "array", "minItems": 1, "items": either(append(actions, object{"enum": bare})...)},
		"seconds":   either(object{"type": "number", "minimum": 0}, object{"type": "string", "pattern": `^([0-9.]+ ?(ms|s|m|h))+$`}),
		"point":     object{"type": "array", "minItems": 2, "maxItems": 2, "items": object{"type": "number", "minimum": 0, "maximum": 1}},
	})
	return all
}

// standsAlone reports whether the action's name by itself is a step.
func (syn syntax) standsAlone() bool {
	_, err := Parse("", []byte("package: a.b\nsteps: ["+syn.name+"]"))
	return err == nil
}

// schema describes an action's value.
func (syn syntax) schema() object {
	var forms []any
	switch syn.name {
	case "tap", "long_press":
		forms = append(forms, ref("element"), record([]string{"at"}, "at"))
	case "clear", "scroll_to", "wait_gone":
		forms = append(forms, ref("element"))
	case "wait_for", "assert", "if":
		forms = append(forms, ref("condition"))
	case "home":
		forms = append(forms, object{"enum": []any{true, object{}}})
	default:
		fields := record(syn.fields)
		if syn.name == "set" {
			fields["properties"].(object)["from"] = described("The element to read.", ref("element"))
		}
		if syn.name == "http" {
			fields["properties"].(object)["save"] = described("The variable for the answer, or for a part of it.", either(ref("text"), record(saveKeys, "var")))
			fields["required"] = []string{"url"}
		}
		if forms = append(forms, fields); syn.bare != "" {
			forms = append(forms, keys()[syn.bare])
		}
	}
	// YAML reads "repeat:" with all its keys beside it as null.
	if syn.standsAlone() || syn.name == "repeat" {
		forms = append(forms, object{"type": "null"})
	}
	return either(forms...)
}

func record(names []string, required ...string) object {
	known, properties := keys(), object{}
	for _, name := range names {
		properties[name] = known[name]
	}
	r := object{"type": "object", "additionalProperties": false, "properties": properties}
	if len(required) > 0 {
		r["required"] = required
	}
	return r
}

// keys describes every key of the format.
func keys() map[string]object {
	text, condition, elem := ref("text"), ref("condition"), ref("element")
	flag := object{"type": "boolean"}
	list := func(item object) object { return object{"type": "array", "items": item} }
	oneOrMore := func(item object) object { return either(list(item), item, object{"type": "null"}) }
	named := func(value object) object {
		return object{"type": []string{"object", "null"}, "additionalProperties": value}
	}
	whole := func(least, most int) object { return object{"type": "integer", "minimum": least, "maximum": most} }
	choice := func(words ...string) object { return object{"enum": words} }
	all := map[string]object{
		"name": text, "description": text, "notes": text, "label": text, "message": text,
		"version":    described("The version of the file's format.", object{"const": version}),
		"package":    described("An app, such as com.example.shop.", text),
		"tags":       described("Words that --include-tags and --exclude-tags choose flows by.", oneOrMore(text)),
		"variables":  described("Names with their defaults; null for one that must be given.", named(either(text, object{"type": "null"}))),
		"roles":      described("Names for elements, which steps use as @name.", named(elem)),
		"overlays":   described("Pop-ups to close whenever they show.", oneOrMore(ref("overlay"))),
		"never_tap":  described("Elements that no step may tap.", oneOrMore(elem)),
		"on_unknown": described("What to do when an element is missing: wait for a person, or skip the step.", choice(string(Stop), string(Continue))),
		"timeouts":   {"type": "object", "additionalProperties": false, "properties": object{"step": ref("seconds"), "run": ref("seconds")}},
		"recorded":   described("How elements looked when they were recorded.", named(object{"type": "object"})),
		"steps":      ref("steps"), "then": ref("steps"), "else": ref("steps"),

		"guard":          described("An element that only this pop-up shows.", elem),
		"dismiss":        described("What to tap to close it.", elem),
		"key":            choice("back"),
		"max_dismissals": described("How often it is closed in one run.", whole(1, 1000)),

		"timeout":  described("How long the step may wait.", ref("seconds")),
		"optional": described("Skip the step if what it needs never comes.", flag),

		"activity": text, "fresh": described("Stop the app first. Its data is kept.", flag), "wait": condition,
		"at": described("From [0, 0] at the top left to [1, 1].", ref("point")), "ms": whole(1, 60_000),
		"into": elem, "clear": flag, "enter": flag, "secret": flag,
		"until": condition, "presses": whole(1, maxPresses), "times": whole(0, maxTimes), "seconds": ref("seconds"),
		"direction": choice(string(Up), string(Down), string(Left), string(Right)), "distance": {"type": "number", "minimum": 0.05, "maximum": 1},
		"in": elem, "from": ref("point"), "to": ref("point"), "max_swipes": whole(1, 500),
		"flow": described("A file beside this one, or the name of a stored flow.", text), "with": named(text),
		"var": text, "value": text, "pool": text, "attr": choice(element.Text, element.Desc, element.ID),
		"regex": described("Keeps the pattern's first group.", text),

		"url": text, "method": choice(methods...), "headers": named(text),
		"body":   described("A text, or a mapping or a list to send as JSON.", either(text, object{"type": []string{"object", "array"}})),
		"status": described("The statuses that pass; by default 200 to 299.", either(whole(200, 599), list(whole(200, 599)))),
		"json":   described("A place in the answer, such as items.0.id.", text), "header": text,

		"index": described("One of the matches: 0 is the first, -1 the last.", whole(-9999, 9999)), "within": elem, "role": text,
		"like":    described("An entry of recorded, for the matcher.", text),
		"visible": elem, "gone": elem, "app": text, "not": condition, "any": list(condition), "all": list(condition),
		"equals": {"type": "array", "items": text, "minItems": 2, "maxItems": 2},
	}
	for _, key := range element.TextKeys() {
		if all[key] == nil {
			all[key] = text
		}
	}
	for _, key := range element.FlagKeys() {
		all[key] = flag
	}
	return all
}

func ref(name string) object { return object{"$ref": "#/definitions/" + name} }

func either(forms ...any) object { return object{"anyOf": forms} }

// described wraps a reference, beside which draft 7 allows nothing.
func described(doc string, schema object) object {
	if schema["$ref"] != nil {
		schema = object{"allOf": []object{schema}}
	}
	schema = maps.Clone(schema)
	schema["description"] = doc
	return schema
}
