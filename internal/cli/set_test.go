package cli

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
)

func TestSpecPatch(t *testing.T) {
	for line, want := range map[string]string{
		"name=007 width=720 autostart=Yes": `{"autostart":true,"name":"007","width":720}`,
		"tags=a,,b":                        `{"tags":["a","b"]}`,
		"tags= notes=":                     `{"notes":"","tags":[]}`,
		"Resources.CPUs=1.5 resources.memory-mb=default": `{"resources":{"cpus":1.5,"memory_mb":null}}`,
		"sim.faults=slow=200ms,hang":                     `{"sim":{"faults":["slow=200ms","hang"]}}`,
		"device.geo=-1,2 device.props.ro.Foo=a=b":        `{"device":{"geo":"-1,2","props":{"ro.Foo":"a=b"}}}`,
		"network=default extra_props.a.b=default":        `{"extra_props":{"a.b":null},"network":null}`,
	} {
		patch, err := specPatch(strings.Fields(line))
		if got, _ := json.Marshal(patch); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", line, got, err, want)
		}
	}
}

func TestSpecPatchMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"name":                             "not FIELD=VALUE",
		"widht=1":                          `did you mean "width"?`,
		"memory=1":                         `did you mean "resources.memory_mb"?`,
		"id=1":                             `did you mean "device.android_id"?`,
		"width=1.5":                        "a whole number",
		"resources.cpus=Inf":               "a number",
		"camera=maybe":                     "true or false",
		"network=vpn":                      "is a group",
		"tags=a tags=b":                    "given twice",
		"network=default network.mode=vpn": "given twice",
	} {
		if _, err := specPatch(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

// FuzzSpecPatch starts from every key, so a field of a type that set cannot
// write fails here. Whatever set accepts must fit the API's Spec.
func FuzzSpecPatch(f *testing.F) {
	for _, key := range specKeys() {
		if _, err := specPatch([]string{key + "=1"}); err != nil {
			f.Error(err)
		}
		f.Add(key+"=1", "name=x")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		patch, err := specPatch([]string{first, second})
		if err != nil {
			return
		}
		data, err := json.Marshal(patch)
		if err != nil {
			t.Fatal(err)
		}
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.DisallowUnknownFields()
		if err := dec.Decode(new(api.Spec)); err != nil {
			t.Errorf("%s: %v", data, err)
		}
	})
}
