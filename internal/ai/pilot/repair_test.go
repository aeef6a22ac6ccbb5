package pilot_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
)

const cafeApp = "com.example.cafe"

const cafe = `version: 1
package: com.example.cafe
screens:
  home:
    elements:
      - {field: Your name, id: guest}
      - {button: Next, tap: cups}
  cups:
    elements:
      - {button: "Cup for ${guest}", tap: thanks}
  thanks:
    title: Thank you
`

// newRepairRig waits little for a step that is broken, and for the person whom a script that goes astray would need.
func newRepairRig(t *testing.T, androids int) *rig {
	return newRig(t, androids, "automation.step_timeout=2", "automation.attention_timeout=1")
}

// installCafe installs the app, with some of its texts replaced.
func (r *rig) installCafe(oldNew ...string) {
	r.t.Helper()
	done, err := r.AddSimApp(r.t.Context(), "all", dt.File("cafe.yaml", strings.NewReplacer(oldNew...).Replace(cafe)))
	r.Done(done.Task, err)
}

// writeProgram stores a program as a person would, and returns its file.
func (r *rig) writeProgram(slug, text string) string {
	r.t.Helper()
	file := r.Home.Path("automation", "programs", slug, "flow.yaml")
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		r.t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return file
}

func (r *rig) beginRepair(req api.RepairRequest, script ...llmtest.Reply) api.PilotSession {
	r.t.Helper()
	r.model.Script(script...)
	return dt.Must(r.StartRepair(r.t.Context(), req))(r.t)
}

func (r *rig) repaired(req api.RepairRequest, want api.RepairState, actions ...string) api.PilotSession {
	r.t.Helper()
	s := r.ended(r.beginRepair(req, does(actions...)...))
	if s.Repair.State != want {
		r.t.Fatalf("%+v\n%s", *s.Repair, outline(s))
	}
	return s
}

func TestARepairOfATrainedProgram(t *testing.T) {
	r := newRepairRig(t, 1)
	ctx := t.Context()
	r.installCafe()
	s := r.fly(api.PilotRequest{Goal: "Order", Package: cafeApp, Selector: "1", Success: "text:Thank you", Values: map[string]string{"guest": "Ada"}, Train: true},
		"type {guest} into Your name", "tap Next", "tap Cup for Ada")
	r.Done(r.Task(ctx, s.TrainTask))
	before := dt.Must(r.Program(ctx, "order"))(t)
	req := api.RepairRequest{Program: "order", Values: map[string]string{"guest": "Grace Hopper"}}
	if s := r.repaired(req, api.RepairUnneeded, "give_up"); s.Usage.Calls != 0 {
		t.Errorf("the model was asked %d times", s.Usage.Calls)
	}

	// An offer comes between, and the button that repeats the value is renamed.
	r.installCafe("Cup for", "Mug for", "tap: cups", "tap: offer", "  thanks:", "  offer:\n    elements:\n      - {button: Not now, tap: cups}\n  thanks:")
	s = r.repaired(req, api.RepairProposed, "tap Not now", "tap Mug for Grace Hopper")
	r.holds(s.Repair.Diff, `-  - tap: "Cup for {guest}"`, `+  - tap: {text: "Not now", like: not-now}`, `+  - tap: "Mug for {guest}"`, "+  not-now:")
	if b := s.Repair.Broken; b.Step != 4 || len(s.Repair.Warnings) > 0 {
		t.Errorf("%+v, %+v", *b, *s.Repair)
	}
	if now := dt.Must(r.Program(ctx, "order"))(t); now.Flow != before.Flow {
		t.Errorf("it was written before it was applied:\n%s", now.Flow)
	}
	_, operator := r.As(api.ScopeOperate, "")
	dt.Refused(operator.ApplyRepair(ctx, s.ID))(t, api.CodeForbidden, "admin")

	r.Restarted()
	r.AwaitState(1, api.StateBooted)
	applied := dt.Must(r.ApplyRepair(ctx, s.ID))(t).Repair
	dt.Refused(r.ApplyRepair(ctx, s.ID))(t, api.CodeConflict, "applied already")
	after := dt.Must(r.Program(ctx, "order"))(t)
	if kept := dt.Must(os.ReadFile(filepath.Join(filepath.Dir(after.File), applied.Kept)))(t); string(kept) != before.Flow {
		t.Errorf("it kept:\n%s", kept)
	}
	var intents []string
	for _, step := range after.Steps[2:] {
		intents = append(intents, fmt.Sprint(step.ID, " ", step.Intent, step.SeenIn))
	}
	if got := strings.Join(intents, "; "); after.Edited || len(after.Repairs) != 1 || got != `3 tap "Next"[r1]; 4 tap "Not now"[]; 5 tap "Mug for {guest}"[]; 6 assert "Thank you"[r1]` {
		t.Errorf("%s\n%+v", got, after.ProgramInfo)
	}
	r.Done(r.StartRun(ctx, api.RunRequest{Selector: "1", Kind: api.RunProgram, Name: "order", Variables: map[string]string{"guest": "Alan"}}))

	err := filepath.WalkDir(r.Home.Path("automation"), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "Hopper") {
			t.Errorf("%s has the value", path)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestARepairOfAProgramThatWasWrittenByHand(t *testing.T) {
	r := newRepairRig(t, 2)
	ctx := t.Context()
	const secret, text = "correct horse", "package: com.example.cafe\nsteps:\n- launch\n- type: {text: \"{secret.door}\", into: \"id:guest\"}\n- tap: Next\n"
	file := r.writeProgram("enter", text)
	dt.Must(r.SetSecret(ctx, "door", api.SecretRequest{Value: secret, SecretBindings: api.SecretBindings{Packages: []string{cafeApp}}}))(t)
	req := api.RepairRequest{Program: "enter"}
	dt.Refused(r.StartRepair(ctx, req))(t, api.CodeValidation, "--success")
	req.Success = "regex:Cup.*"
	dt.Refused(r.StartRepair(ctx, req))(t, api.CodeValidation, "--goal")
	req.Goal = "Choose a cup"
	dt.Refused(r.StartRepair(ctx, req))(t, api.CodeNotFound, "not installed")
	dt.Refused(r.StartRepair(ctx, api.RepairRequest{Program: "entr"}))(t, api.CodeNotFound, `"enter"`)
	r.installCafe("field: Your name, id: guest", "password: Code, id: code", "${guest}", "you")

	// A narrow token repairs on its own Android.
	_, narrow := r.As(api.ScopeOperate, "2")
	r.model.Script(thinks)
	r.writeProgram("plain", "package: com.example.cafe\nsteps:\n- launch\n- tap: Onward\n")
	plain := api.RepairRequest{Program: "plain", Goal: req.Goal, Success: req.Success}
	s := dt.Must(narrow.StartRepair(ctx, plain))(t)
	r.asked(1)
	dt.Refused(r.ApplyRepair(ctx, s.ID))(t, api.CodeConflict, "its state is working")
	s = dt.Must(narrow.CancelPilot(ctx, s.ID, api.PilotCancelRequest{}))(t)
	if s.Androids[0].ID != 2 || s.State != api.TaskCancelled || s.Repair.State != api.RepairFailed {
		t.Errorf("%+v, %+v", s, *s.Repair)
	}

	s = r.repaired(req, api.RepairProposed, "type {door} into Code")
	r.holds(s.Repair.Diff, `+- type: {text: "{secret.door}", into: {id: "code"`, `+- assert: "regex:Cup.*"`)
	for _, chat := range r.model.Chats() {
		if strings.Contains(chat.Body, secret) {
			t.Error("the model saw the secret")
		}
	}
	r.writeProgram("enter", text+"# since\n")
	dt.Refused(r.ApplyRepair(ctx, s.ID))(t, api.CodeConflict, "has changed since")
	r.writeProgram("enter", text)
	dt.Must(r.ApplyRepair(ctx, s.ID))(t)
	r.holds(string(dt.Must(os.ReadFile(file))(t)), `id: "code"`)

	// The daemon stops while the model thinks.
	asked := len(r.model.Chats())
	s = r.beginRepair(plain, thinks)
	r.asked(asked + 1)
	r.Restarted()
	if s = r.ended(s); s.Repair.State != api.RepairFailed || s.Repair.Reason == "" || s.Repair.Broken.Step != 2 {
		t.Errorf("%+v", *s.Repair)
	}
}

func TestRepairsThatTakeMoreOrLessThanOneWay(t *testing.T) {
	r := newRepairRig(t, 1)
	var rows strings.Builder
	for i := range 12 {
		fmt.Fprintf(&rows, "      - item: Dish %c\n", 'A'+i)
	}
	r.installCafe("      - {field: Your name, id: guest}\n", "      - {button: Help, tap: help}\n"+rows.String(), "Cup for ${guest}", "Cup",
		"  thanks:", "  help:\n    title: Questions\n    elements:\n      - {button: Cup, tap: back}\n  thanks:")
	repair := func(steps string, want api.RepairState, actions ...string) api.PilotSession {
		r.writeProgram("p", "description: Order\npackage: com.example.cafe\nsteps:\n- launch\n- "+strings.ReplaceAll(steps, "; ", "\n- ")+"\n")
		return r.repaired(api.RepairRequest{Program: "p"}, want, actions...)
	}
	const quick = "\n  timeout: 0" // for what is not there

	// The next step's element is also on a wrong screen, and the right one lies further down.
	s := repair("tap: Onward"+quick+"; tap: Cup; assert: Thank you", api.RepairProposed, "tap Help", "scroll down", "scroll down", "tap Next")
	r.has(s, `tap "Help": changed `, `tap "Next": changed, kept`, "1.1 done")
	r.holds(s.Repair.Diff, "-- tap: Onward", `+- scroll_to: {text: "Next"`, `+- tap: {text: "Next"`)

	if s = repair("tap: Skip"+quick+"; tap: Help; assert: Questions", api.RepairProposed, "give_up"); s.Usage.Calls != 0 || len(s.Repair.Warnings) != 1 {
		t.Errorf("after %d calls: %+v", s.Usage.Calls, *s.Repair)
	}
	r.holds(repair("tap: Help; assert: Answers"+quick, api.RepairFailed, "give_up").Repair.Reason, "the model gave up", "never changes a check")
	r.holds(repair("tap: Skip"+quick+"; assert: Help", api.RepairFailed, "give_up").Repair.Reason, "proves nothing", "--clear-data")
}

// Android asks for a permission once, so the step that answers must not be needed the next time.
func TestARepairForAScreenThatComesOnce(t *testing.T) {
	r := newRepairRig(t, 1)
	for _, clears := range []bool{false, true} {
		r.writeProgram("remind", "description: Turn reminders on\npackage: "+notesApp+"\nsteps:\n- launch: {fresh: true}\n- tap: desc:Reminders\n- assert: Reminders are on\n")
		s := r.repaired(api.RepairRequest{Program: "remind", ClearData: clears}, api.RepairProposed, "tap Allow")
		r.holds(s.Repair.Diff, "+- tap: ", "+  optional: true")
		r.holds(strings.Join(s.Repair.Warnings, "\n"), "only once")
	}
}
