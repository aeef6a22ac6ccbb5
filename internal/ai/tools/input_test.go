package tools_test

import (
	"bytes"
	"image/jpeg"
	"slices"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

const launchNotes = `launch_app {"selector":"1","package":"` + notes + `"}`

func TestWhatAnAgentDidReplaysWithNoModel(t *testing.T) {
	r := start(t, 2)
	r.store("notes-login", password, notes)
	r.fails("done nothing", `save_flow {"id":1,"name":"note"}`)
	screen := r.do(launchNotes)
	screen = r.do(`tap {"selector":"1","element":%q}`, r.ref(screen, "Sign in"))
	r.has(outsideBlock(screen), "For this app: notes-login")
	r.do(`type_text {"selector":"1","element":%q,"text":"demo"}`, r.ref(screen, "id:username"))
	r.do(`type_text {"selector":"1","element":%q,"secret":"notes-login","enter":true}`, r.ref(screen, "id:password"))
	r.do(`tap {"selector":"1",%s}`, r.point("desc:New note"))
	const title = `Größe {x} "牛乳" 🥛`
	r.lacks(r.do(`type_text {"selector":"1","element":"id:title","text":%q}`, title), "Größe")
	r.fails("stale", `tap {"selector":"1","element":"e999"}`) // and so is no step
	r.has(r.do(`tap {"selector":"1","element":"Save"}`), "Größe")
	r.do(`wait_for_element {"id":1,"element":"Signed in as demo"}`)
	r.fails("still not gone", `wait_for_element {"id":1,"element":"Signed in as demo","gone":true,"timeout_seconds":0}`)
	saved := r.do(`save_flow {"id":1,"name":"note","description":"Signs in: and writes"}`)
	r.lacks(r.has(saved, "Saved 8 steps", "{secret.notes-login}", `tap: "desc:New note"`), password, "at:")

	r.Done(r.StartRun(t.Context(), api.RunRequest{Selector: "2", Name: "note"}))
	r.has(r.shown(2), title, "Signed in as demo")

	r.fails("overwrite: true", `save_flow {"id":1,"name":"note","last":1}`)
	pending, card := r.ask(`save_flow {"id":1,"name":"note","last":1,"overwrite":true}`)
	r.has(card.Summary, "replacing the flow")
	dt.Must(r.SaveFlow(t.Context(), "note", "steps: [home]"))(t)
	r.failed("meanwhile", r.approve(pending))
	pending, _ = r.ask(`save_flow {"id":1,"name":"note","last":1,"overwrite":true}`)
	r.has(r.approve(pending).Text, "Saved 1 step")

	r.do(`run_flow {"selector":"1","name":"note"}`)
	r.fails("run_flow cannot be saved", `save_flow {"id":1,"name":"other"}`)
}

func TestScrollingIsSavedByWhatItFound(t *testing.T) {
	r := start(t, 1)
	r.do(`create_androids {"width":480,"height":640,"dpi":240}`)
	r.do(`start_androids {"selector":"2"}`)
	r.lacks(r.do(`launch_app {"selector":"1","package":%q}`, settings), `"System"`)
	r.has(r.do(`swipe {"selector":"1","x1":0.5,"y1":0.85,"x2":0.5,"y2":0.1,"duration_ms":50}`), `"System"`)
	r.do(`tap {"selector":"1","element":"System"}`)
	r.do(`press_key {"selector":"1","key":"back"}`)
	r.do(`tap {"selector":"1","element":"System"}`)
	r.lacks(r.has(r.do(`save_flow {"id":1,"name":"system"}`), `scroll_to: "System"`), "swipe:")
	r.has(r.do(`run_flow {"selector":"2","name":"system"}`), "Date & time")
}

func TestAnElementGoesByAnyLabelThatTheListingShows(t *testing.T) {
	r := start(t, 1)
	r.has(r.do(launchNotes), `button "New note"`) // which is its description
	r.fails("still not gone", `wait_for_element {"id":1,"element":"regex:New .*","gone":true,"timeout_seconds":0}`)
	r.fails("still not on", `wait_for_element {"id":1,"element":"text:New note","timeout_seconds":0}`)
	r.do(`wait_for_element {"selector":"1","element":"New note","timeout_seconds":120}`)
	r.do(`tap {"id":1,"element":"New note"}`)
	r.fails("there but disabled", `wait_for_element {"id":1,"element":"Save","timeout_seconds":0}`)
	for range 2 { // the second time, it is only the field's hint
		r.do(`type_text {"selector":"1","element":"Title","text":"ab"}`)
	}
	r.has(r.shown(1), "abab")
	r.has(r.do(`save_flow {"id":1,"name":"labels"}`), `wait_for: "desc:New note"`, `tap: "desc:New note"`)
}

func TestAPlansInputIsHeldToTheAppThatItOpens(t *testing.T) {
	r := start(t, 1, "ai.plan_mode=true")
	r.open(settings)
	pending, card := r.ask(`propose_plan {"calls":[%q,%q,%q]}`, launchNotes, `tap {"selector":"1","element":"New note"}`, `type_text {"selector":"1","element":"Title","text":"a"}`)
	if !slices.Equal(card.Packages, []string{notes}) {
		t.Errorf("it reaches %v", card.Packages)
	}
	r.lacks(r.has(r.approve(pending).Text, "The whole plan ran", `"Editor"`), "Nothing here yet", "From call 2")
	if _, card = r.ask(`propose_plan {"calls":[%q,%q]}`, `press_key {"selector":"1","key":"BACK"}`, `launch_app {"selector":"1","package":"`+settings+`"}`); len(card.Packages) != 2 {
		t.Errorf("with input ahead of the launch, it reaches %v", card.Packages)
	}
}

func TestAStaleReferenceIsRefused(t *testing.T) {
	r := start(t, 2)
	r.play(`[{call: examples/add-note, with: {title: Milk}}, {call: examples/add-note, with: {title: Eggs}}, tap: Milk 1]`)
	screen := r.do(`read_screen {"id":1}`)
	save := r.ref(screen, `"Save"`)
	r.fails("one Android", `tap {"selector":"all","element":%q}`, save)
	r.fails("stale", `tap {"selector":"2","element":%q}`, save)
	r.fails("is not a field", `type_text {"selector":"1","element":%q,"text":"a"}`, save)

	r.play(`[back]`)
	fresh := r.has(r.fails("stale", `tap {"selector":"1","element":%q}`, save), "New note")
	r.lacks(outsideBlock(fresh), "New note")
	r.fails("stale", `tap {"selector":"1","element":%q}`, save)

	// Between the request and its approval, another row takes the place of this one.
	r.policy("ask")
	pending, card := r.ask(`tap {"selector":"1","element":%q}`, r.ref(fresh, "Eggs"))
	if r.lacks(card.Summary, "Eggs"); card.Label != "Eggs 1" || !slices.Equal(card.Packages, []string{notes}) {
		t.Errorf("the card is %+v", card)
	}
	r.play(`[tap: Eggs 1, type: {text: Ham, into: "id:title", clear: true}, tap: Save]`)
	fresh = r.failed("stale", r.approve(pending))
	r.lacks(r.shown(1), "Editor")
	pending, _ = r.ask(`tap {"selector":"1","element":%q}`, r.ref(fresh, "Ham"))
	r.has(r.approve(pending).Text, "Editor")
}

func TestInputKeepsToTheNeverTapList(t *testing.T) {
	r := start(t, 1)
	r.play(`[launch: ` + notes + `, tap: "desc:New note", type: {text: Milk, into: "id:title"}]`)
	dt.Must(r.AddNeverTap(t.Context(), notes, "Save"))(t)
	r.fails("never_tap", `tap {"selector":"1","element":"Save"}`)
	r.fails("never_tap", `tap {"selector":"1",%s}`, r.point("Save"))
	r.has(r.shown(1), "Editor")
	dt.Must(r.RemoveNeverTap(t.Context(), notes, 0))(t)
	r.has(r.do(`tap {"selector":"1",%s}`, r.point("Save")), "Milk")

	const shop = `<hierarchy rotation="0"><node class="android.widget.FrameLayout" package="com.example.shop" enabled="true" bounds="[0,0][720,1280]">
		<node class="android.widget.Button" package="com.example.shop" text="Pay" enabled="true" clickable="true" focusable="true" focused="true" bounds="[0,600][720,700]"/>
		</node></hierarchy>`
	added, err := r.AddSimApp(t.Context(), "1", dt.File("shop.xml", shop))
	r.Done(added.Task, err)
	r.open(added.Package)
	r.do(`press_key {"selector":"1","key":"ENTER"}`)
	dt.Must(r.AddNeverTap(t.Context(), added.Package, "Pay"))(t)
	r.fails("never_tap", `press_key {"selector":"1","key":"ENTER"}`)
}

func TestASecretCannotBeEditedPastTheMask(t *testing.T) {
	r := start(t, 1)
	r.store("key", "hunter2-hunter2", notes)
	r.play(`[launch: ` + notes + `, tap: "desc:New note"]`)
	r.do(`type_text {"selector":"1","element":"id:title","text":"abc"}`)
	edits := []string{
		`press_key {"selector":"1","key":"DEL"}`, `type_text {"selector":"1","text":"x"}`, `tap {"selector":"1","x":0.5,"y":0.85}`,
		`run_flow {"selector":"1","name":"examples/type-into-focused-field","variables":{"text":"x"}}`,
	}
	for _, edit := range edits {
		r.do("%s", edit)
	}
	r.do(`type_text {"selector":"1","secret":"key","clear":true}`)
	for _, edit := range edits {
		r.fails("holds a secret", "%s", edit)
	}
	r.do(`type_text {"selector":"1","clear":true}`)
	r.do(`type_text {"selector":"1","secret":"key"}`)
	r.lacks(r.do(`tap {"selector":"1","element":"Save"}`), "hunter")
	r.has(r.shown(1), "hunter2-hunter2")
}

func TestAPasswordFieldTakesOnlyABoundSecret(t *testing.T) {
	r := start(t, 1)
	r.store("other", "belongs elsewhere", settings)
	r.store("right", password, notes)
	r.play(`[launch: ` + notes + `, tap: "desc:Sign in", type: {text: demo, into: "id:username"}]`)
	r.fails("password field", `type_text {"selector":"1","element":"id:password","text":"guess"}`)
	r.fails("password field", `type_text {"selector":"1","text":"guess"}`)
	r.fails("password field", `run_flow {"selector":"1","name":"examples/type-into-focused-field","variables":{"text":"guess"}}`)
	r.fails("password field", `tap {"selector":"1","x":0.5,"y":0.85}`) // the keyboard
	r.lacks(r.fails("other", `type_text {"selector":"1","secret":"other"}`), "belongs elsewhere")
	dt.Must(r.SaveFlow(t.Context(), "login", `steps: [type: "{password}!"]`))(t)
	r.fails("takes a secret", `run_flow {"selector":"1","name":"login","variables":{"password":"guess"}}`)
	// It signs in only if nothing else has gone into the field.
	r.has(r.do(`type_text {"selector":"1","secret":"right","enter":true}`), "Signed in as demo")
}

func TestWhatFieldsHoldIsWithheldEverywhere(t *testing.T) {
	r := start(t, 1, "ai.max_screenshot_px=200", "automation.step_timeout=0.1")
	r.play(`[launch: ` + notes + `, tap: "desc:New note"]`)
	picture := func(arguments string) []byte {
		result := r.send(nil, `screenshot {"id":1%s}`, arguments)
		if result.State != api.CallDone || result.ImageType != "image/jpeg" {
			t.Fatal("there is no picture")
		}
		return result.Image
	}
	for arguments, want := range map[string]int{`,"max_px":100`: 100, `,"max_px":4000`: 200} {
		if size := dt.Must(jpeg.DecodeConfig(bytes.NewReader(picture(arguments))))(t); size.Height != want {
			t.Errorf("with %s it is %dx%d", arguments, size.Width, size.Height)
		}
	}
	r.play(`[type: {text: my diary, into: "id:title"}]`)
	r.has(r.shown(1), "my diary")
	r.has(r.send(nil, `screenshot {"id":1}`).Text, "grey boxes")
	r.lacks(r.do(`read_screen {"id":1}`), "diary")
	r.fails("still not", `wait_for_element {"id":1,"element":"regex:my d.*","timeout_seconds":0}`)
	r.lacks(r.fails("not on screen", `tap {"selector":"1","element":"regex:my d.*"}`), "diary")

	dt.Must(r.SaveFlow(t.Context(), "near", `steps: [tap: my diar]`))(t)
	r.lacks(r.fails("the nearest", `run_flow {"selector":"1","name":"near"}`), "diary")
	owners := r.Ended(r.StartRun(t.Context(), api.RunRequest{Selector: "1", Name: "near"}))
	r.has(owners.Results[1].Detail, "diary")
	r.lacks(r.has(r.do(`run_status {"task_id":%q}`, owners.ID), "the nearest"), "diary")
}

func TestAGrantHoldsInputToItsApps(t *testing.T) {
	for _, reader := range []string{"u2", "uiautomator"} {
		t.Run(reader, func(t *testing.T) {
			r := start(t, 1, "ai.policy=ask", "automation.hierarchy_reader="+reader)
			pending, _ := r.ask(launchNotes)
			r.approveWith(pending, api.ApproveRequest{Grant: &api.InputGrantRequest{Seconds: 600}})
			r.has(r.do(`tap {"selector":"1","element":"desc:New note"}`), "Editor")
			for call, want := range map[string][]string{
				`swipe {"selector":"1","x1":0.5,"y1":0,"x2":0.5,"y2":0.6}`:   {"com.android.systemui"},
				`swipe {"selector":"1","x1":0.5,"y1":1,"x2":0.5,"y2":0.6}`:   {"com.android.systemui"},
				`tap {"selector":"1","x":0.5,"y":0.005}`:                     {"com.android.systemui"},
				`press_key {"selector":"1","key":"HOME"}`:                    nil,
				`press_key {"selector":"1","key":"APP_SWITCH"}`:              nil,
				`open_url {"selector":"1","url":"https://example.com"}`:      nil,
				`stop_app {"selector":"1","package":"com.android.settings"}`: {settings},
			} {
				if _, card := r.ask("%s", call); !slices.Equal(card.Packages, want) {
					t.Errorf("%s reaches %v", call, card.Packages)
				}
			}
		})
	}
}

func TestApprovedInputDoesNotFollowAnotherAppToTheFront(t *testing.T) {
	r := start(t, 1, "ai.policy=ask")
	r.open(notes)
	var pending []api.CallResult
	for _, call := range []string{
		`tap {"selector":"1","x":0.5,"y":0.5}`, `tap {"selector":"1","element":"Network & internet"}`, `press_key {"selector":"1","key":"BACK"}`,
		`swipe {"selector":"1","x1":0.5,"y1":0.7,"x2":0.5,"y2":0.3}`,
	} {
		result, _ := r.ask("%s", call)
		pending = append(pending, result)
	}
	r.open(settings)
	before := r.shown(1)
	for _, call := range pending {
		r.failed("would now reach "+settings, r.approve(call))
	}
	r.has(r.shown(1), before)
	again, _ := r.ask(`press_key {"selector":"1","key":"BACK"}`)
	r.lacks(r.has(r.approve(again).Text, "Done."), "app "+settings)
}

func TestWithoutTheServerOnlyASCIIIsTyped(t *testing.T) {
	r := start(t, 1, "automation.hierarchy_reader=uiautomator")
	r.play(`[launch: ` + notes + `, tap: "desc:New note"]`)
	r.fails("ASCII", `type_text {"selector":"1","element":"id:title","text":"zoë"}`)
	r.lacks(r.shown(1), "zo")
}

func TestAScreenThatCannotBeRead(t *testing.T) {
	r := start(t, 1, "ai.policy=ask")
	r.play(`[{call: examples/add-note, with: {title: 🥛}}]`)
	point := r.point("desc:New note")
	r.Faults(1, "broken-server", "emoji-crash")
	r.has(r.fails("no screenshot", `screenshot {"id":1}`), "tap with x and y")
	pending, card := r.ask(`tap {"selector":"1",%s}`, point)
	if !slices.Equal(card.Packages, []string{notes}) {
		t.Errorf("it reaches %v", card.Packages)
	}
	r.has(r.approve(pending).Text, "Editor")
}

func TestLinksLongPressesAndPrograms(t *testing.T) {
	r := start(t, 2)
	r.has(r.do(`open_url {"selector":"1","url":"notes://new"}`), "Editor")
	r.do(`tap {"selector":"1","element":"id:title","hold_ms":1,"x":0,"y":0}`)
	r.fails("last: 1", `save_flow {"id":1,"name":"hold"}`)
	r.has(r.do(`save_flow {"id":1,"name":"hold","last":1}`), `long_press: "id:title"`, "does not begin with launch_app")
	r.lacks(r.has(r.do(`press_key {"selector":"all","key":"HOME"}`), "2 of 2", "read_screen"), "launcher")

	dt.Must(r.AddDataset(t.Context(), api.DatasetRequest{Name: "open", Package: settings}))(t)
	dt.Must(r.StartRecording(t.Context(), api.RecordRequest{Dataset: "open", ID: 1}))(t)
	dt.Must(r.RecordLaunch(t.Context(), 1, api.RecordLaunchRequest{}))(t)
	r.fails("wait_for_task", `press_key {"selector":"1","key":"HOME"}`) // the recording holds it
	dt.Must(r.StopRecording(t.Context(), 1))(t)
	dt.Must(r.Train(t.Context(), "open", api.TrainRequest{}))(t)
	dt.Eventually(t, "the program", func() bool { return len(dt.Must(r.Programs(t.Context()))(t).Programs) > 0 })
	r.has(r.do(`list_programs {}`), "name=open")
	r.do(`run_program {"selector":"2","name":"open","dry_run":true}`)
	r.lacks(r.shown(2), "app "+settings)
	r.has(r.do(`run_program {"selector":"2","name":"open"}`), "app "+settings)
}

func TestLogsAndCrashes(t *testing.T) {
	r := start(t, 1)
	r.store("key", "hunter2-hunter2", notes)
	r.has(r.do(`list_crashes {"id":1}`), "no crash")
	r.do(launchNotes)
	r.do(`tap {"selector":"1","element":"desc:More options"}`)
	r.do(`tap {"selector":"1","element":"Crash"}`)
	crashes := r.has(r.do(`list_crashes {"id":1,"package":%q}`, notes), "crash of "+notes, "IllegalStateException", "MainActivity.kt:42")
	r.lacks(outsideBlock(crashes), "IllegalStateException")
	r.has(r.do(`list_crashes {"id":1,"package":%q}`, settings), "no crash")

	r.Sh(1, "log -t App sent hunter2-hunter2 home")
	r.lacks(r.has(r.do(`logcat {"id":1,"filter":"SENT","lines":1}`), "home"), "hunter")
	r.has(r.do(`logcat {"id":1,"filter":"sent hun"}`), "No line")
	r.lacks(r.has(r.do(`logcat {"id":1,"priority":"e"}`), "FATAL"), "sent")
}
