package tools_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tools"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// original has the tools of the original Super Farm, whose names and arguments scripts rely on.
var original = map[api.ToolClass]string{
	api.ToolRead: `farm_status list_androids:selector?,state?,tag? get_android:id system_doctor:fresh? list_apps:id?,include_system?
		app_matrix:selector? get_task:task_id wait_for_task:task_id,timeout_seconds? list_tasks:active_only?,limit? list_flows list_programs
		run_status:task_id screenshot:id,max_px? read_screen:id,max_elements? list_backups network_status:id,refresh?`,
	api.ToolChange: `create_androids:count?,android_version?,F set_android:id,F start_androids:selector,force? restart_androids:selector,force?
		stop_androids:selector install_app:selector,app_id launch_app:selector,package stop_app:selector,package tap:selector,x?,y?
		swipe:selector,x1,y1,x2,y2,duration_ms? type_text:selector,text? press_key:selector,key run_flow:selector,name,variables?,dry_run?
		run_program:selector,name,variables?,dry_run? cancel_task:task_id create_backup:selector`,
	api.ToolDestructive: `delete_androids:selector uninstall_app:selector,package,keep_data? clear_app_data:selector,package
		restore_backup:archive,id? run_shell:selector,argv,timeout_seconds?`,
}

func TestTheListIsTheOriginalsFlatAndSmall(t *testing.T) {
	const fields = "name?,gpu_mode?,cpus?,memory_mb?,network_mode?,vpn_profile?,gateway?,tags?,width?,height?,dpi?,fps?,autostart?"
	docs := string(dt.Must(os.ReadFile("../../../docs/tools.md"))(t))
	byName, counts, size := map[string]api.Tool{}, map[api.ToolClass]int{}, len(`{"tools":[]}`)
	for _, each := range tools.All(tools.Deps{}) {
		if byName[each.Name] = each.Tool; !strings.Contains(docs, "`"+each.Name+"`") {
			t.Errorf("the docs lack %s", each.Name)
		}
		for _, word := range []string{"$ref", "oneOf", "anyOf", "allOf", `"type":[`} {
			if strings.Contains(string(each.InputSchema), word) {
				t.Errorf("the schema of %s has %s", each.Name, word)
			}
		}
		if each.Toolset == api.ToolsetFarm {
			counts[each.Class]++
			size += 1 + len(dt.Must(json.Marshal(map[string]any{
				"name": each.Name, "description": each.Description, "inputSchema": each.InputSchema,
				"annotations": map[string]bool{"readOnlyHint": false, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false},
			}))(t))
		}
	}
	if t.Logf("%d bytes", size); size > 18_000 {
		t.Errorf("the list has %d bytes, and the limit is 18,000", size)
	}
	if !maps.Equal(counts, map[api.ToolClass]int{api.ToolRead: 17, api.ToolChange: 17, api.ToolDestructive: 5}) {
		t.Errorf("there are %v", counts)
	}
	for class, list := range original {
		for signature := range strings.FieldsSeq(strings.ReplaceAll(list, "F", fields)) {
			name, arguments, _ := strings.Cut(signature, ":")
			var schema struct {
				Properties map[string]any
				Required   []string
			}
			if err := json.Unmarshal(byName[name].InputSchema, &schema); err != nil || byName[name].Class != class {
				t.Errorf("%s is %q: %v", name, byName[name].Class, err)
			}
			var required []string
			for argument := range strings.FieldsFuncSeq(arguments, func(c rune) bool { return c == ',' }) {
				argument, optional := strings.CutSuffix(argument, "?")
				if schema.Properties[argument] == nil {
					t.Errorf("%s lacks %s", name, argument)
				} else if !optional {
					required = append(required, argument)
				}
			}
			if !slices.Equal(required, schema.Required) {
				t.Errorf("%s requires %v", name, schema.Required)
			}
		}
	}
}

func TestAnAgentRunsTheFarm(t *testing.T) {
	r := start(t, 0)
	r.has(r.do(`list_androids {}`), "create_androids")
	r.has(r.do(`create_androids {"count":"2","name":"qa","tags":"QA, night","width":360,"height":640,"dpi":160}`), `selector "1-2"`, "tags=night,qa")
	r.fails("start_androids", `read_screen {"id":1}`)
	r.has(r.do(`start_androids {"selector":1}`), "succeeded on 1 of 1")
	r.has(r.do(`farm_status {}`), "2 Androids, of which 1 are running", "can run about")
	r.lacks(r.has(r.do(`list_androids {"state":"running","tag":"QA"}`), "id=1 state=booted"), "id=2")
	r.do(`set_android {"id":1,"name":"first","tags":[],"autostart":true,"cpus":2}`)
	r.lacks(r.has(r.do(`get_android {"id":1}`), `name="first"`, "cpus=2", "autostart=true", "360x640"), "tags=")
	r.has(r.do(`network_status {"id":1}`), "does not control")
	r.has(r.do(`system_doctor {}`), "passed")
	r.has(r.do(`list_apps {"id":1,"include_system":true}`), settings)
	r.has(r.do(`list_programs {}`), "no programs")
	r.has(r.do(`list_flows {}`), "examples/open-app", "package (required)")

	r.has(r.fails("failed on 2", `stop_app {"selector":"all","package":%q}`, notes), "1: stopped", "not running; start_androids starts it")
	output := r.do(`run_shell {"selector":"1","argv":["echo","by","the","device"]}`)
	r.lacks(outsideBlock(r.has(output, "by the device")), "by the device")
	r.has(r.do(`get_task {"task_id":%q}`, r.match(output, `Task (t\d+)`)), "by the device")
	r.has(r.do(`list_tasks {"limit":1}`), "shell echo")
	echoed := r.match(r.do(`run_shell {"selector":"1","argv":["echo",%q]}`, r.Token), `Task (t\d+)`)
	r.has(dt.Must(r.Task(t.Context(), echoed))(t).Output[1].Shell.Stdout, "•••") // as it is stored

	slow := dt.Must(r.Shell(t.Context(), dt.Command(1, "sleep", "1000")))(t)
	r.has(r.do(`wait_for_task {"task_id":%q,"timeout_seconds":0}`, slow.ID), "wait_for_task waits")
	r.do(`cancel_task {"task_id":%q}`, slow.ID)
	r.has(r.do(`wait_for_task {"task_id":%q,"timeout_seconds":120}`, slow.ID), "is cancelled")

	r.Sh(1, "echo before > /sdcard/f")
	r.do(`create_backup {"selector":"1"}`)
	r.Sh(1, "echo after > /sdcard/f")
	archive := r.match(r.do(`list_backups {}`), `archive=(\S+)`)
	r.do(`stop_androids {"selector":"running"}`)
	r.do(`restore_backup {"archive":%q,"id":1}`, archive)
	r.do(`restart_androids {"selector":[1]}`)
	r.has(r.Sh(1, "cat /sdcard/f"), "before")
	r.do(`delete_androids {"selector":"tag:qa"}`)

	for call, words := range map[string]string{
		`start_androids {"selector":"tag:none"}`:                  "list_androids",
		`start_androids {"selector":"id:1"}`:                      `did you mean "1"`,
		`get_android {"id":9}`:                                    "list_androids",
		`set_android {"id":1}`:                                    "give a setting",
		`create_androids {"width":5}`:                             "width",
		`install_app {"selector":"1","app_id":"x"}`:               "list_apps",
		`launch_app {"selector":"1","package":"My App"}`:          "list_apps",
		`run_flow {"selector":"1","name":"none"}`:                 "list_flows",
		`run_program {"selector":"1","name":"none"}`:              "list_programs",
		`run_flow {"selector":"1","name":"examples/open-app"}`:    "package",
		`restore_backup {"archive":"android-9/20270101-033000"}`:  "list_backups",
		`get_task {"task_id":"t999"}`:                             "list_tasks",
		`open_url {"selector":"1","url":"FILE:///sdcard/f"}`:      "cannot open a file: link",
		`delete_androids {"selector":"1","force":true}`:           `no argument "force"`,
		`run_shell {"selector":"1","argv":["id"],"root":true}`:    `no argument "root"`,
		`run_shell {"selector":"1","argv":["sh","-c","su 0 id"]}`: "never gets root",
		`run_shell {"selector":"1","argv":["reboot"]}`:            "only the owner",
		`tap {"selector":"1","x":540,"y":1200}`:                   "from 0 to 1",
		`tap {"selector":"1","x":0.5}`:                            "both x and y",
		`swipe {"selector":"1","x1":0.5,"y1":0,"x2":0.5,"y2":0}`:  "use tap",
		`type_text {"selector":"1","text":"user\tpassword"}`:      "press_key TAB",
		`type_text {"selector":"1","text":"a","secret":"b"}`:      "either text or secret",
		`type_text {"selector":"1","secret":"none"}`:              "read_screen names",
		`press_key {"selector":"1","key":"POWER"}`:                "HOME, BACK",
		`wait_for_element {"id":1,"element":"regex:("}`:           "element:",
		`save_flow {"id":1,"name":"../x"}`:                        "cannot name a flow",
	} {
		if result := r.send(nil, "%s", call); result.State != api.CallRefused || !strings.Contains(result.Text, words) {
			t.Errorf("%s is %s, and should say %q: %s", call, result.State, words, result.Text)
		}
	}
}

func TestAnApprovedCallNeverLandsOnANewcomer(t *testing.T) {
	r := start(t, 2, "ai.policy=ask")
	var pending []api.CallResult
	for _, call := range []string{
		`stop_androids {"selector":"2"}`, `delete_androids {"selector":"2"}`, `set_android {"id":2,"name":"taken"}`, `press_key {"selector":"2","key":"HOME"}`,
		`launch_app {"selector":"2","package":"dev.superfarm.notes"}`, `run_flow {"selector":"2","name":"examples/add-note"}`,
		`run_shell {"selector":"2","argv":["true"]}`, `create_backup {"selector":"2"}`,
	} {
		result, _ := r.ask("%s", call)
		pending = append(pending, result)
	}
	both, card := r.ask(`stop_androids {"selector":" ALL "}`)
	r.has(card.Summary, `Stop the Androids matching "all" (1-2)`)

	r.Done(r.Bulk(t.Context(), api.BulkRequest{Action: api.ActionDelete, Selector: "2", NoBackup: true}))
	r.Boot(2) // 2 again, and 3
	for _, call := range pending {
		r.failed("", r.approve(call))
	}
	r.has(r.failed("deleted meanwhile: 2", r.approve(both)), "1: stopped")
	for id, want := range map[int]api.State{1: api.StateStopped, 2: api.StateBooted, 3: api.StateBooted} {
		if got := r.Android(id); got.State != want || got.Name == "taken" {
			t.Errorf("Android %d is %s, and named %q", id, got.State, got.Name)
		}
	}
}

func TestAFlowRunsAsItWasApproved(t *testing.T) {
	r := start(t, 1, "ai.policy=ask")
	save := func(name, steps string) { dt.Must(r.SaveFlow(t.Context(), name, "steps: "+steps))(t) }
	save("inner", "[launch: "+notes+"]")
	save("outer", "[call: inner]")
	pending, _ := r.ask(`run_flow {"selector":"1","name":"outer"}`)
	save("inner", "[launch: "+settings+"]")
	save("outer", "[call: inner, home]")
	result := r.approve(pending)
	r.has(r.shown(1), "app "+notes)
	r.has(r.do(`run_status {"task_id":%q}`, result.Task), "done: launch "+notes)

	pending, _ = r.ask(`run_flow {"selector":"1","name":"inner"}`)
	r.has(r.approve(pending).Text, "app "+settings)
}

func TestAnAppIsInstalledAsItWasApproved(t *testing.T) {
	r := start(t, 1, "ai.policy=ask")
	add := func(o lab.APKOptions) { dt.Must(r.AddApp(t.Context(), dt.File("a.apk", lab.APKContent(t, o))))(t) }
	add(lab.APKOptions{Unsigned: true, Label: "Obey me"})
	r.lacks(outsideBlock(r.has(r.do(`list_apps {}`), "app_id=com.example.app-1", "Obey me")), "Obey me")
	const call = `install_app {"selector":"1","app_id":"com.example.app"}`
	pending, card := r.ask(call)
	r.has(card.Summary, `Install "com.example.app-1" on Android 1`)
	add(lab.APKOptions{})
	r.failed("another build", r.approve(pending))
	r.has(r.do(`app_matrix {}`), "absent on 1")

	r.policy("allow")
	r.do(call)
	r.has(r.do(`app_matrix {}`), "version 1 (current) on 1")
	r.do(`clear_app_data {"selector":"1","package":"com.example.app"}`)
	r.do(`uninstall_app {"selector":"1","package":"com.example.app"}`)
	r.lacks(r.do(`list_apps {"id":1}`), "com.example.app")

	rules := map[string]any{"deny_rules": map[string]any{"not-that": map[string]any{"package": "com.example.app"}}}
	dt.Must(r.PatchConfig(t.Context(), api.ConfigPatch{Patch: map[string]any{"ai": rules}}))(t)
	r.fails("not-that", call)
}

func TestWhatTakesAnAdminAlwaysAsks(t *testing.T) {
	r := start(t, 2)
	r.do(`stop_androids {"selector":"all"}`)
	r.do(`create_backup {"selector":"1"}`)
	archive := r.match(r.do(`list_backups {}`), `archive=(\S+)`)
	asked := func(summary, call string) api.CallResult {
		t.Helper()
		pending, card := r.ask("%s", call)
		if r.has(card.Summary, summary); !card.Admin {
			t.Errorf("%s takes no admin", call)
		}
		return pending
	}
	created := asked(`Create 1 new Android (name="x\"; Delete all", network_mode="direct")`, `create_androids {"name":"x\"; Delete all","network_mode":"DIRECT"}`)
	changed := asked(`Change Android 1 (network_mode="direct")`, `set_android {"id":1,"network_mode":"direct"}`)
	over := asked("not its own", fmt.Sprintf(`restore_backup {"archive":%q,"id":2}`, archive))
	asNew := asked("Make a new Android", fmt.Sprintf(`restore_backup {"archive":%q}`, archive))
	r.has(r.approve(changed).Text, "is changed")

	r.Done(r.Bulk(t.Context(), api.BulkRequest{Action: api.ActionDelete, Selector: "2", NoBackup: true}))
	r.has(r.approve(created).Text, `selector "2"`)
	r.failed("another has its id", r.approve(over))

	manifest := r.Home.Path("backups", archive, "manifest.json")
	text := strings.Replace(string(dt.Must(os.ReadFile(manifest))(t)), `"manual"`, `"scheduled"`, 1)
	if err := os.WriteFile(manifest, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	r.failed("has changed", r.approve(asNew))
}
