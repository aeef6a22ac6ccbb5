package maestro

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/lab"
)

const head = "appId: dev.superfarm.notes\n---\n"

// folder takes flow.yaml's text, and then other files as name, text, name, text.
func folder(text string, others ...string) fstest.MapFS {
	files := fstest.MapFS{"flow.yaml": {Data: []byte(text)}}
	for i := 0; i < len(others); i += 2 {
		files[others[i]] = &fstest.MapFile{Data: []byte(others[i+1])}
	}
	return files
}

func load(t testing.TB, text string, others ...string) *Flow {
	t.Helper()
	f, err := Load(folder(text, others...), "flow.yaml")
	lab.Check(t, err)
	return f
}

// refused checks that Load finds one mistake, whose line starts with want up to a "…" and holds the rest.
func refused(t *testing.T, files fstest.MapFS, want string) {
	t.Helper()
	_, err := Load(files, "flow.yaml")
	e, ok := errors.AsType[*api.Error](err)
	if !ok {
		t.Errorf("got %v, want %s", err, want)
		return
	}
	start, rest, _ := strings.Cut(want, "…")
	if problems, _ := e.Detail["problems"].([]api.Problem); len(problems) != 1 || !strings.HasPrefix(e.Message, start) || !strings.Contains(e.Message, rest) {
		t.Errorf("got  %.500s\nwant %s", e.Message, want)
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                            "1:1: the flow is empty",
		"- back":                                                      "1:1: the header is missing",
		"appId: a.b":                                                  "1:1: no commands follow",
		"appID: a.b\n---\n- back":                                     `1:1: …did you mean "appId"`,
		"name: x\n---\n- back":                                        `1:1: the header needs "appId"`,
		"url: https://example.com\n---\n- back":                       "1:6: …web browser",
		"env: {A: }\n" + head + "- back":                              "1:…A has no value",
		"tags: smoke\n" + head + "- back":                             "1:7: tags takes a list",
		"jsEngine: rhino\n" + head + "- back":                         "1:11: jsEngine: rhino cannot be honoured",
		head + "- back\n---\n- back":                                  "5:1: this would never run",
		head + "back: {}":                                             "3:1: …takes a list of commands",
		head + "- tapOn: 'x":                                          "3:10: this ' is never closed",
		head + "- tapon: x":                                           `3:3: …did you mean "tapOn"`,
		head + "- tapOn:x":                                            "3:3: …space after the colon",
		head + "- tapOn: #1":                                          "3:3: …in quotes if it starts with #",
		head + "- tapOn: {text: }":                                    "3:…text has no value",
		head + "- tapOn: x\n  optional: true":                         "4:3: …indent it further",
		head + "- tapOn: {txt: x}":                                    `3:11: …did you mean "text"`,
		head + "- tapOn: {below: {idd: x}}":                           `3:19: …did you mean "id"`,
		head + "- tapOn: {id: x, index: last}":                        "3:25: index must be a number",
		head + "- tapOn: {point: '50%,101%'}":                         "3:18: point must be two whole numbers",
		head + "- tapOn: {traits: sqare}":                             `3:19: …did you mean "square"`,
		head + "- tapOn: {enabled: maybe}":                            "3:20: enabled must be true or false",
		head + "- tapOn: {css: .a}":                                   "3:16: css cannot be honoured",
		head + "- inputText: {txt: x}":                                `3:15: …did you mean "text"`,
		head + "- inputText: ${faker.cat().name()}":                   "3:14: faker's cat.name cannot be honoured",
		head + "- pressKey: Entre":                                    `3:13: …did you mean "Enter"`,
		head + "- action: jump":                                       "3:11: …it is one of back, ",
		head + "- swipe: {duration: 1}":                               `3:10: swipe needs "direction"`,
		head + "- swipe: {start: '1,1'}":                              `3:10: swipe needs "end"`,
		head + "- swipe: UP":                                          "3:10: swipe takes a mapping",
		head + "- extendedWaitUntil: {visible: x, timeout: 5s}":       "3:44: timeout must be a number of milliseconds",
		head + "- setLocation: {latitude: 91, longitude: 0}":          "3:27: latitude must be a number from -90 to 90",
		head + "- travel: {points: ['1']}":                            "3:21: a point must be a latitude and a longitude",
		head + "- travel: {points: [], speed: 0}":                     "3:31: speed must be more than 0",
		head + "- setAirplaneMode: on":                                "3:20: …disabled, enabled",
		head + "- addMedia: [a.pdf]":                                  "3:14: …those end in .png",
		head + "- runFlow: {when: {platform: Androyd}, commands: []}": `3:30: …did you mean "Android"`,
		head + "- runFlow: {file: a, commands: []}":                   "3:19: …not both",
		head + "- repeat: {times: 2}":                                 `3:11: repeat needs "commands"`,
		head + "- assertWithAI: it looks fine":                        "3:3: assertWithAI cannot be honoured",
		head + "- runFlow: flow.yaml":                                 "3:12: these flows run each other for ever",
		head + "- runFlow: flwo.yaml":                                 `3:12: …did you mean "flow.yaml"`,
		head + "- runFlow: ../flow.yaml":                              "3:12: …outside the folder",
		head + "- runScript: /etc/passwd":                             "3:14: …a whole path means nothing",
		head + "- runFlow: .":                                         "3:12: …is a folder",
	} {
		refused(t, folder(text), "flow.yaml:"+want)
	}
}

func TestEveryMistakeIsListedOnce(t *testing.T) {
	problems := mistakes(folder(head+"- runFlow: sub.yaml\n- &bad {tap: x}\n- *bad\n- runFlow: sub.yaml\n- pressKey: x", "sub.yaml", head+"- bock"))
	var got []string
	for _, p := range problems {
		got = append(got, fmt.Sprint(p.File, ":", p.Line))
	}
	if want := []string{"sub.yaml:3", "flow.yaml:4", "flow.yaml:7"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if n := len(mistakes(folder(head + strings.Repeat("- nope\n", 500)))); n != maxProblems+1 {
		t.Errorf("%d are listed", n)
	}
}

func mistakes(files fs.FS) []api.Problem {
	_, err := Load(files, "flow.yaml")
	if e, ok := errors.AsType[*api.Error](err); ok {
		return e.Detail["problems"].([]api.Problem)
	}
	return nil
}

func TestAMissingFileIsAMistake(t *testing.T) {
	for _, command := range []string{"runFlow: a.yaml", "runScript: ../a.js", "addMedia: [a.png]", "retry: {file: a.yaml}"} {
		refused(t, folder(head+"- "+command), "flow.yaml:3:")
	}
	refused(t, folder(head+"- runFlow: nope.yaml"), "flow.yaml:3:12: …a path starts at the folder")
	refused(t, folder(head+"- runFlow: flow.yml"), `flow.yaml:3:12: …did you mean "flow.yaml"`)
}

func TestTheShellVariablesThatAFlowMentions(t *testing.T) {
	f := load(t, head+"- runScript: a.js\n- inputText: ${MAESTRO_USER}${MAESTRO_SHARD_ID}${NOT_MAESTRO_X}${HOME}", "a.js", "MAESTRO_API + MAESTRO_USER")
	if want := []string{"MAESTRO_API", "MAESTRO_USER"}; !slices.Equal(f.ShellVariables(), want) {
		t.Errorf("got %v, want %v", f.ShellVariables(), want)
	}
}

func TestABlockForAnotherPlatformIsNoObstacle(t *testing.T) {
	others := []string{"ai.yaml", head + "- assertNoDefectsWithAI\n- tapOn: {css: a}"}
	for _, when := range []string{"{platform: iOS}", "{platform: web, visible: {css: a}}", `{true: "${maestro.platform == 'ios'}"}`} {
		block := "- runFlow: {when: " + when + ", file: ai.yaml}\n"
		load(t, head+block, others...)
		if _, err := Load(folder(head+block+"- runFlow: ai.yaml", others...), "flow.yaml"); err == nil || !strings.HasPrefix(err.Error(), "ai.yaml:3:3:") {
			t.Errorf("outside the block: %v", err)
		}
	}
	refused(t, folder(head+"- runFlow: {when: {platform: iOS}, commands: [bock]}"), "flow.yaml:3:47:")
	refused(t, folder(head+"- runScript: a.js", "a.js", "\nfaker.cat().name()"), "a.js:2:1: faker's cat.name")
}

func TestWhatAFlowHolds(t *testing.T) {
	f := load(t, "name: Sign in\ntags: [a, b]\nproperties: {id: 7}\nonFlowStart: [runScript: js/a.js]\n"+head+`
- runFlow: sub/a.yaml
- addMedia: [media/a.png]
- assertScreenshot: shots/home
- assertScreenshot: shots/${OS}/list-${N}.png
- assertScreenshot: taken-by-the-flow`,
		"js/a.js", "", "sub/a.yaml", head+`- runFlow: ..\b.yaml`, "b.yaml", head+"- back", "media/a.png", "", "unused.yaml", "",
		"shots/home.png", "", "shots/android/list-1.png", "", "shots/android/other.png", "")
	want := []string{"b.yaml", "flow.yaml", "js/a.js", "media/a.png", "shots/android/list-1.png", "shots/home.png", "sub/a.yaml"}
	if f.Name != "Sign in" || !slices.Equal(f.Tags, []string{"a", "b"}) || f.Properties["id"] != "7" || !slices.Equal(f.Files, want) {
		t.Errorf("got %+v", f)
	}
}

func TestAScreenshotsPathMayStartWithAVariable(t *testing.T) {
	f, err := Load(folder("", "e2e/app/flows/a.yaml", head+"- runFlow: ../../steps/b.yaml", "e2e/steps/b.yaml", head+"- assertScreenshot: ${ROOT}/shots/${NAME}",
		"e2e/app/shots/a.png", "", "e2e/app/icon.png", "", "private/shots/a.png", ""), "e2e/app/flows/a.yaml")
	lab.Check(t, err)
	if want := []string{"e2e/app/flows/a.yaml", "e2e/app/shots/a.png", "e2e/steps/b.yaml"}; !slices.Equal(f.Files, want) {
		t.Errorf("got %v", f.Files)
	}
}

func TestWarnings(t *testing.T) {
	f := load(t, "onFlowstart: []\nteam: qa\n"+head+"- swipe: {direction: up, speed: 2}\n- launchApp: {permissions: {camra: allow, location: always, photos: allow, homekit: deny}}")
	for i, want := range []string{`1:1: the header has no key "onFlowstart"; did you mean`, `5:26: swipe has no key "speed"`, `did you mean "camera"`, `"always" takes the permission away`} {
		if len(f.Warnings) != 4 || !strings.Contains(f.Warnings[i], want) {
			t.Fatalf("%q lacks %s", f.Warnings, want)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(open, middle, end string, n int) fstest.MapFS {
		return folder(head + "- " + strings.Repeat(open, n) + middle + strings.Repeat(end, n))
	}
	// chain makes each of n sub-flows run the next so many times.
	chain := func(n, times int) fstest.MapFS {
		files := folder(head + "- runFlow: 1.yaml")
		for i := 1; i <= n; i++ {
			files[fmt.Sprint(i, ".yaml")] = &fstest.MapFile{Data: []byte(head + strings.Repeat(fmt.Sprintf("- runFlow: %d.yaml\n", i+1), times))}
		}
		files[fmt.Sprint(n, ".yaml")].Data = []byte(head + "- back")
		return files
	}
	scripts := func(n, size int) fstest.MapFS {
		files := folder(head)
		for i := range n {
			files["flow.yaml"].Data = fmt.Appendf(files["flow.yaml"].Data, "- runScript: %d.js\n", i)
			files[fmt.Sprint(i, ".js")] = &fstest.MapFile{Data: make([]byte, size)}
		}
		return files
	}
	for want, c := range map[string]struct{ within, past fstest.MapFS }{
		"…commands are nested too deeply":  {nested("{retry: {commands: [", "back", "]}}", maxNesting-1), nested("{retry: {commands: [", "back", "]}}", maxNesting)},
		"…selectors are nested too deeply": {nested("", "tapOn: "+strings.Repeat("{below: ", maxNesting-1)+"x"+strings.Repeat("}", maxNesting-1), "", 0), nested("", "tapOn: "+strings.Repeat("{below: ", maxNesting)+"x"+strings.Repeat("}", maxNesting), "", 0)},
		"…sub-flows are nested too deeply": {chain(maxNesting, 1), chain(maxNesting+1, 1)},
		"…too many commands":               {chain(4, 10), chain(14, 10)},
		"…too many files":                  {scripts(maxFiles-1, 0), scripts(maxFiles, 0)},
		"…too large together":              {scripts(10, MaxBytes), scripts(11, MaxBytes)},
		"…the file is too large":           {scripts(1, MaxBytes), scripts(1, MaxBytes+1)},
	} {
		if _, err := Load(c.within, "flow.yaml"); err != nil {
			t.Errorf("within the limit: %.300v", err)
		}
		refused(t, c.past, want)
	}
}

func TestFileVariants(t *testing.T) {
	const text = "# é\n" + head + "- tapOn: Zoë\n- runScript: a.js\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, variant := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), string(wide), "---\n" + text + "...\n", strings.ReplaceAll(text, "\n", "  \n\n")} {
		f := load(t, variant, "a.js", "\ufeff1\r\n")
		if commands := f.root.commands; !Detect([]byte(variant)) || *commands[0].action.(tap).Text != "Zoë" || commands[1].action.(runScript).source != "1\n" {
			t.Errorf("%q reads differently", variant)
		}
	}
}

func TestDetect(t *testing.T) {
	for text, want := range map[string]bool{
		head + "- back": true, "appId: a": true, "appid: a\n---\n\n- back": true, "{appId: a}\n---\n[back]": true,
		"steps:\n- tap: x": false, "appId: a\nsteps: []": false, "---\n- tap: x": false, "flows: ['*']": false, "": false,
	} {
		if Detect([]byte(text)) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
	for _, name := range flow.Builtins() {
		if text, _ := flow.Builtin(name); Detect(text) {
			t.Errorf("our own %s is taken for Maestro's", name)
		}
	}
}

// sound checks what must hold for any text: a mistake has a place, and a flow that loads can be described.
func sound(t rapid.TB, text string) {
	files := folder(text, "sub.yaml", head+"- back", "a.js", "1")
	for _, p := range mistakes(files) {
		if len(text) <= MaxBytes && (p.Line < 1 || p.Column < 1 || p.Message == "" || strings.Contains(p.Message, "%!") && !strings.Contains(text, "%!")) {
			t.Fatalf("%q: %+v", text, p)
		}
	}
	if f, err := Load(files, "flow.yaml"); err == nil {
		for _, c := range slices.Concat(f.root.commands, certain(nil, f.root)) {
			describe(c.action)
		}
	}
}

func TestAnyCommandWithAnyOptions(t *testing.T) {
	var names, keys []string
	for name, options := range documented() {
		names, keys = append(names, name), append(keys, options...)
	}
	slices.Sort(names)
	slices.Sort(keys)
	var value func(depth int) *rapid.Generator[string]
	value = func(depth int) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string {
			if depth == 0 || rapid.Bool().Draw(t, "plain") {
				return rapid.SampledFrom([]string{"", "1", "-1", "true", "UP", "'1,2'", "'${A}'", "sub.yaml", "a.js", "[back]", "[]", "{}", "[~]"}).Draw(t, "value")
			}
			var fields []string
			for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 1, 3).Draw(t, "keys") {
				fields = append(fields, key+": "+value(depth-1).Draw(t, key))
			}
			return "{" + strings.Join(fields, ", ") + "}"
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range names {
			sound(t, head+"- "+name+": "+value(2).Draw(t, name))
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add("env: {A: b}\n" + head + "- &a {tapOn: {id: x, below: y, point: '1,2'}}\n- retry: {commands: [*a, runFlow: sub.yaml]}\n- swipe: {from: x, direction: UP}\n- assertScreenshot: ${A}/b\n- scrollUntilVisible: {element: x}\n- extendedWaitUntil: {visible: x}")
	f.Fuzz(func(t *testing.T, text string) { sound(t, text) })
}

func TestCurlyQuotesAreTextWithAWarning(t *testing.T) {
	f := load(t, "appId: a.b\n---\n- assertNotVisible: “Error”\n- tapOn: '“Quote”'")
	if len(f.Warnings) != 1 || !strings.Contains(f.Warnings[0], "3:21: the curly quote") {
		t.Errorf("got %q", f.Warnings)
	}
}
