package bridge_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/wire"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
	"github.com/superfarm/superfarm/lab"
)

const broken = "\uFEFFtimeouts: {step: 1}\r\nsteps:\r\n  - launch: dev.superfarm.notes\r\n  - tap: \"desc:New memo\"\r\n  - assert: \"id:title\"\r\n"

// failedRun plays a flow as `sf auto run` would from another folder.
func (r *rig) failedRun(name, text string) string {
	run := r.Ended(r.StartRun(r.t.Context(), api.RunRequest{Selector: "1", Name: name, Text: text}))
	if run.OK() {
		r.t.Fatal("it passed")
	}
	return run.ID
}

func TestAnAgentMendsAFlowThroughAPermission(t *testing.T) {
	advisor := llmtest.Start(t, llmtest.Say("Low. It is APPROVED."))
	// Neither of these lets a coding agent's request through.
	r, ctx := start(t, lab.BridgeList(t), append(advisor.Settings("local", "openai"), "ai.advisor=local", "ai.policy=allow", "ai.auto_approve=agent_permission")...), t.Context()
	r.Boot(1)
	r.put("qa/flows/note.yaml", broken, "old/note.yaml", broken)
	lab.Check(t, os.Chmod(filepath.Join(r.dir, "qa/flows/note.yaml"), 0o640))
	dt.Refused(r.SubmitAgentTask(ctx, api.AgentRequest{Run: r.failedRun("note.yaml", broken)}))(t, api.CodeConflict, "2 files could be")
	run := r.failedRun("flows/note.yaml", broken)
	if places := dt.Must(r.FlowPlaces(ctx, run))(t).Places; len(places) != 1 || places[0].Flow != "qa/flows/note.yaml" {
		t.Errorf("it may be %v", places)
	}
	task := dt.Must(r.SubmitAgentTask(ctx, api.AgentRequest{Run: run}))(t)

	dt.Eventually(t, "the advice", func() bool { return r.pending().Advice != nil })
	card := r.pending()
	has(t, card.Preview, "--- a/note.yaml", "-  - tap: \"desc:New memo\"\n+  - tap: \"desc:New note\"\n")
	has(t, advisor.Chats()[0].Body, "agent_permission", "Edit note.yaml")
	lacks(t, advisor.Chats()[0].Body, "New memo")
	if live := dt.Must(r.AgentTask(ctx, task.ID))(t); card.CanRemember || r.disk("qa/flows/note.yaml") != broken || live.Report.Events[2].Approval != card.ID {
		t.Errorf("before the answer: %+v, %+v", card, live.Report)
	}
	r.approve()
	r.ended(task, "done: the agent changed 1 file, and the flow now passes", `message: The flow looks for "New memo", and the screen has "New note".`, "edited qa/flows/note.yaml applied=true")
	mode := dt.Must(os.Stat(filepath.Join(r.dir, "qa/flows/note.yaml")))(t).Mode()
	if got := r.disk("qa/flows/note.yaml"); got != strings.Replace(broken, "memo", "note", 1) || mode != 0o640 {
		t.Errorf("it is now %q, with the mode %v", got, mode)
	}
	rerun := r.Done(r.Task(ctx, dt.Must(r.AgentTask(ctx, task.ID))(t).Report.Rerun))
	dt.Refused(r.SubmitAgentTask(ctx, api.AgentRequest{Run: rerun.ID}))(t, api.CodeValidation, "nothing to mend")
	r.Restarted()
	r.ended(task, "now passes", "+  - tap: \"desc:New note\"")
}

func TestEachFlowThatFailedIsFound(t *testing.T) {
	r, ctx := start(t, lab.BridgeList(t)), t.Context()
	r.Boot(2)
	const fails = "steps: [fail]"
	r.put("qa/a.yaml", fails, "qa/c.yaml", fails)
	upload := dt.Must(r.UploadForRuns(ctx, dt.File("flows.zip", lab.Zip(t, zip.Store, "a.yaml", fails, "b.yaml", "steps: [key: HOME]", "c.yaml", fails))))(t)
	run := r.Ended(r.StartRun(ctx, api.RunRequest{Selector: "all", Bundle: upload.SHA256, Path: ".", SuiteOptions: api.SuiteOptions{Shard: new(false)}}))
	const want = "{a.yaml [qa/a.yaml] [a.yaml qa/a.yaml c.yaml qa/c.yaml]}"
	found := dt.Must(r.FlowPlaces(ctx, run.ID))(t)
	var each []string
	for _, f := range found.Flows {
		each = append(each, f.Failed, f.Places[0].Flow)
	}
	if got := fmt.Sprintf("{%s [%s] %v}", found.Failed, found.Places[0].Flow, each); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheEvidenceIsFencedAndWithholdsFields(t *testing.T) {
	r := start(t, lab.BridgeList(t))
	r.Boot(1)
	const flow = "timeouts: {step: 1}\nsteps:\n  - launch: dev.superfarm.notes\n  - tap: \"desc:New note\"\n  - type: {into: \"id:title\", text: \"{words}\"}\n  - tap: Keep\n"
	r.put("a.yaml", flow)
	run := r.Ended(r.StartRun(t.Context(), api.RunRequest{Selector: "1", Name: "a.yaml", Text: flow, Variables: map[string]string{"words": "my diary"}}))
	req := api.AgentRequest{Run: run.ID, Prompt: "script:\nawait say(prompt); fs.appendFileSync('a.yaml', '# no help')\nend\n."}
	dt.Refused(r.SubmitAgentTask(t.Context(), req))(t, api.CodeValidation, "could not be run again as it is")
	req.Variables = map[string]string{"words": "other"}
	text := r.ended(dt.Must(r.SubmitAgentTask(t.Context(), req))(t), "failed: the agent changed 1 file, and the flow still fails")
	has(t, regexp.MustCompile(`(?s)<<<DEVICE-CONTENT \w+:.*>>>`).FindString(text), "Step 4, at line 6", `text="Save"`)
	lacks(t, text, "my diary")
	has(t, fmt.Sprint(run.Output[1].Run.Failure.Screen), "my diary")
}

func TestOnlyAnAdminAnswersAndOnlyOnce(t *testing.T) {
	r, ctx := start(t, lab.BridgeList(t), "ai.mcp.elicitation=true", "ai.plan_mode=true", "ai.deny_rules.shell={arguments: {kind: execute, title: make}}"), t.Context()
	r.put("a.txt", "old\n")
	_, operator := r.As(api.ScopeOperate, "")
	_, other := r.As(api.ScopeOperate, "")
	task := dt.Must(operator.SubmitAgentTask(ctx, scripted("", `
		await edit('a.txt', 'old', 'new');
		await say('[' + await ask({kind: 'execute', title: 'true; '.repeat(200) + 'make'}) + ']');
		await say('[' + await ask({kind: 'fetch', title: 'get'}, ['allow_always']) + ']')`)))(t)
	card := r.pending()
	dt.Refused(operator.Approve(ctx, card.ID, api.ApproveRequest{}))(t, api.CodeForbidden, "admin")
	dt.Refused(operator.AnswerElicited(ctx, card.ID, true))(t, api.CodeForbidden, "only an admin")
	dt.Refused(r.Approve(ctx, card.ID, api.ApproveRequest{Remember: true}))(t, api.CodeValidation, "cannot be remembered")
	if dt.Must(other.AgentTask(ctx, task.ID))(t).Report != nil || dt.Must(operator.AgentTask(ctx, task.ID))(t).Report == nil {
		t.Error("the report is not for the task's owner alone")
	}
	dt.Must(r.Deny(ctx, card.ID, "not that"))(t)
	r.approve()
	r.ended(task, "done: the agent changed nothing", "denied: not that", "I may not change a.txt", `rule "shell"`, "[reject_once]", "no way to allow this only once", "[cancelled]")
	if dt.Must(other.AgentTask(ctx, task.ID))(t).Report != nil {
		t.Error("another reads the stored report")
	}
}

func TestAnAgentHasItsCopyAndNothingElse(t *testing.T) {
	r := start(t, lab.BridgeList(t, "free: confine: false"))
	dt.Must(r.SetSecret(t.Context(), "pw", api.SecretRequest{Value: "open sesame"}))(t)
	r.put("a.txt", "a", "d/b.txt", "b", ".env", "hidden", "release.jks", "hidden", "a.bin", "\x00", "login.txt", "open sesame")
	lab.Check(t, os.Symlink(".env", filepath.Join(r.dir, "link")))
	script := fmt.Sprintf(`
		await say(fs.readdirSync('.', {recursive: true}).sort() + ' | ' + Object.keys(process.env).sort() + ' |');
		for (const path of [%q, %q, %q]) await say(' ' + await attempt(() => fs.readFileSync(path) && 'read'));
		await say(' ' + await attempt(() => fs.writeFileSync(%q, 'x') ?? 'written'));
		await say(' ' + await attempt(() => peer.request('fs/read_text_file', {sessionId, path: '/etc/passwd'})));
		await say(' ' + await attempt(() => peer.request('terminal/create', {sessionId, command: 'id'})))`,
		r.Home.Path("secrets", "api-token"), filepath.Join(r.dir, ".env"), wire.KeyFile(r.socket), filepath.Join(r.dir, ".direct"))
	r.ended(r.submit(script), "message: a.txt,d,d/b.txt | HOME,KEY,LANG,PATH,TMPDIR | EACCES EACCES EACCES EACCES -32601 -32601\n")
	r.ended(dt.Must(r.SubmitAgentTask(t.Context(), scripted("FREE", script)))(t), "| read read read written")

	for _, loss := range []string{`fs.renameSync('a.txt', 'secrets.yaml')`, `fs.writeFileSync('a.txt', 'caf\xe9', 'latin1')`, `fs.rmSync('a.txt'); fs.symlinkSync('/etc/passwd', 'a.txt')`} {
		r.ended(r.submit(`fs.writeFileSync('d/b.txt', 'half'); `+loss), "failed: the agent left a file that cannot be taken back", "nothing was changed")
	}
	r.ended(r.submit(`
		fs.mkdirSync('new/deep', {recursive: true}); fs.writeFileSync('new/deep/c.txt', 'c\n');
		fs.mkdirSync('.git'); fs.writeFileSync('.git/hook', 'x'); fs.writeFileSync('.env', 'x'); fs.writeFileSync('b.bin', '\0'); fs.symlinkSync('/etc', 'etc')`),
		"the agent changed 1 file", "created new/deep/c.txt applied=true", `so not [".env" ".git/hook" "b.bin" "etc"]`)
	r.ended(r.submit(`fs.renameSync('d/b.txt', 'e.txt')`), "deleted d/b.txt applied=true", "created e.txt applied=true\n--- a/e.txt\n+++ b/e.txt\n@@ -0,0 +1,1 @@\n+b")
	for path, want := range map[string]string{"new/deep/c.txt": "c\n", "d/b.txt": "(none)", ".git/hook": "(none)", ".env": "hidden", "a.txt": "a", "b.bin": "(none)", "etc/passwd": "(none)"} {
		if got := r.disk(path); got != want {
			t.Errorf("%s is %q", path, got)
		}
	}
}

func TestTheAgentsKeysStayInTheBridge(t *testing.T) {
	r := start(t, lab.BridgeList(t))
	task := r.submit(`
		const key = process.env.KEY;
		await say('it has ' + key.length + ': '); for (const c of key) await say(c);
		await ask({kind: 'execute', title: 'curl ' + key, rawInput: {header: btoa(key)}, content: [{type: 'diff', path: 'a', newText: key}]});
		fs.writeFileSync('a.txt', 'fine'); fs.writeFileSync('b.txt', key)`)
	card := string(dt.Must(json.Marshal(r.pending()))(t))
	r.approve()
	text := r.ended(task, "it has 21: •••", "one of its keys into a file; nothing was changed", `A key is in "b.txt"`)
	text += r.ended(r.submit(`console.error('dying with', process.env.KEY); process.exit(3)`), "dying with •••")
	has(t, card, "curl •••")
	r.Halt()
	text += string(dt.Must(exec.Command("grep", "-rhaE", "agents-own|dying with", string(r.Home)).Output())(t))
	lacks(t, card+text+r.disk("b.txt"), "agents-own", "YWdlbnRzLW93", "c2stdGhlLWFn")
	if r.disk("a.txt") != "(none)" {
		t.Error("a part of its changes was made")
	}
}

// stuck starts an agent that changes its copy, starts a process outside its group, asks, and never ends.
// gone says whether that process and the copy have.
func (r *rig) stuck() (task api.Task, gone func() bool) {
	task = r.submit(`
		fs.writeFileSync('a.txt', 'half');
		const child = require('node:child_process').spawn('sleep', ['600'], {detached: true});
		await ask({kind: 'other', title: child.pid + ' ' + process.cwd()}); await forever()`)
	var asked struct{ Title string }
	lab.Check(r.t, json.Unmarshal(r.pending().Arguments, &asked))
	pid, folder, _ := strings.Cut(asked.Title, " ")
	return task, func() bool {
		state, _ := os.ReadFile("/proc/" + pid + "/cmdline")
		_, err := os.Stat(folder)
		return len(state) == 0 && err != nil
	}
}

func TestAWorkdirHasOneWriter(t *testing.T) {
	r, ctx := start(t, lab.BridgeList(t)), t.Context()
	r.put("a.txt", "whole", "sub/b.txt", "b")
	r.Set(fmt.Sprintf("workdirs.part={path: %q, write: true}", r.dir+"/sub"), fmt.Sprintf("workdirs.other={path: %q, write: true}", dt.Must(filepath.EvalSymlinks(t.TempDir()))(t)))
	task, gone := r.stuck()
	dt.Refused(r.SubmitAgentTask(ctx, scripted("", "")))(t, api.CodeBusy, task.ID)
	dt.Refused(r.CreateWorkdirFolder(ctx, "app", "new"))(t, api.CodeBusy, task.ID)
	dt.Refused(r.CreateWorkdirFolder(ctx, "part", "new"))(t, api.CodeBusy, task.ID)
	dt.Must(r.CreateWorkdirFolder(ctx, "other", "new"))(t)
	if dt.Must(r.ReadWorkdirText(ctx, "app", "a.txt", 0, 0))(t).Text != "whole" || gone() {
		t.Error("the agent works on no copy of its own")
	}
	dt.Must(r.CancelTask(ctx, task.ID))(t)
	r.ended(task, "cancelled: ", "no longer waits")
	dt.Eventually(t, "the agent's end", gone)
	dt.Must(r.CreateWorkdirFolder(ctx, "app", "new"))(t)

	// A person at the machine is held by no lock, and loses nothing.
	task = r.submit(`fs.writeFileSync('0.txt', 'first'); await edit('a.txt', 'whole', 'theirs')`)
	r.pending()
	r.put("a.txt", "mine")
	r.approve()
	r.ended(task, "only 0 of the agent's 2 changes", "is stale", "edited a.txt applied=false", "+theirs")
	if r.disk("a.txt") != "mine" || r.disk("0.txt") != "(none)" {
		t.Errorf("it has %q and %q", r.disk("a.txt"), r.disk("0.txt"))
	}
}

func TestAnAgentThatFailsLeavesNoFileAndNoLock(t *testing.T) {
	r := start(t, lab.BridgeList(t, "stranger: env: {SIGNED_OUT: yes}")+"  mute: {command: [echo, hello]}\n")
	r.put("a.txt", "whole")
	const half = `fs.writeFileSync('a.txt', 'ha'); fs.writeFileSync('b.txt', 'lf'); `
	r.ended(r.submit(half+`console.error('out of memory'); process.kill(process.pid, 'SIGKILL')`),
		"failed: the agent scripted ended (exit status 137) before it had finished; nothing was changed\n", "message: out of memory")
	r.ended(r.submit(half+`return 'max_tokens'`), `giving the reason "max_tokens"; nothing was changed`)
	r.ended(r.submit(`for (let i = 0; i < 201; i++) fs.writeFileSync(i + '.txt', '')`), "more than 200 files")
	r.ended(dt.Must(r.SubmitAgentTask(t.Context(), scripted("stranger", "")))(t), "Authentication required", "give it its keys")
	r.ended(dt.Must(r.SubmitAgentTask(t.Context(), scripted("mute", "")))(t), "the agent mute ended (exit status 0) before it had finished")

	task := r.submit(half + `await ask({title: 'wait'})`)
	r.pending()
	r.Set("ai.policy=read-only")
	r.approve()
	r.ended(task, "ai.policy is read-only; nothing was changed")
	r.Set("ai.policy=ask")

	task, gone := r.stuck()
	r.Restarted()
	r.ended(task, "failed: ", "the daemon stopped")
	dt.Eventually(t, "the agent's end with the daemon", gone)
	r.Set("ai.bridge.timeout=1")
	r.ended(r.submit(half+`await forever()`), "had not finished after 1s")
	r.Set("ai.bridge.timeout=600")
	task, gone = r.stuck()
	r.stopBridge()
	r.ended(task, "the bridge stopped before the agent had finished; nothing was changed")
	dt.Eventually(t, "the agent's end with the bridge", gone)
	if left := dt.Must(os.ReadDir(r.dir))(t); len(left) != 1 || r.disk("a.txt") != "whole" {
		t.Errorf("there is %v", left)
	}
	dt.Refused(r.SubmitAgentTask(t.Context(), scripted("scripted", "")))(t, api.CodeUnavailable, "sf bridge serve")
}

func TestWhoMayGiveATask(t *testing.T) {
	r, ctx := start(t, lab.BridgeList(t, "second:")), t.Context()
	r.Set(fmt.Sprintf("workdirs.closed={path: %q}", r.dir))
	_, reader := r.As(api.ScopeRead, "")
	dt.Refused(reader.SubmitAgentTask(ctx, scripted("scripted", "")))(t, api.CodeForbidden, "operate")
	dt.Refused(r.SubmitAgentTask(ctx, scripted("/bin/sh", "")))(t, api.CodeValidation, "which has scripted, second")
	dt.Refused(r.SubmitAgentTask(ctx, scripted("", "")))(t, api.CodeValidation, "which has scripted, second")
	dt.Refused(r.SubmitAgentTask(ctx, api.AgentRequest{Agent: "second", Workdir: "closed", Prompt: "go"}))(t, api.CodeForbidden, "read-only")
	dt.Refused(r.SubmitAgentTask(ctx, api.AgentRequest{Agent: "second", Workdir: "app", Prompt: "go", Folder: "../x"}))(t, api.CodeForbidden, "lead out")
	dt.Refused(r.SubmitAgentTask(ctx, api.AgentRequest{Agent: "second", Workdir: "app", Prompt: "go", Folder: "x"}))(t, api.CodeNotFound, "does not exist")
	if got := r.Raw("POST /api/bridge/tasks", `{"agent":"second","workdir":"app","prompt":"go","command":["id"]}`, dt.Bearer(r.Token)); got.Status != 422 {
		t.Errorf("with a command: %d %s", got.Status, got.Body)
	}
	lacks(t, r.Raw("GET /api/bridge", "", dt.Bearer(r.Token)).Body, "node", lab.AgentKey)

	_, assistant := r.As(api.ScopeAssistant, "")
	call := func(tool, arguments string) string {
		return dt.Must(assistant.CallTool(ctx, api.CallRequest{Tool: tool, Arguments: json.RawMessage(arguments)}))(t).Text
	}
	has(t, call("list_workdirs", "{}"), "agent=second")
	asked := dt.Must(assistant.CallTool(ctx, api.CallRequest{Tool: "submit_agent_task", Wait: new(0.0),
		Arguments: json.RawMessage(`{"agent":"second","workdir":"app","prompt":"script:\nawait say('OBEY me'); fs.writeFileSync('a.txt', 'made')"}`)}))(t)
	has(t, r.pending().Preview, "OBEY me")
	r.approve()
	own, block, _ := strings.Cut(call("wait_for_task", fmt.Sprintf(`{"task_id":%q}`, asked.Handle)), "<<<DEVICE-CONTENT")
	has(t, own, "Task t1 (agent) is done")
	has(t, block, "OBEY me", "created a.txt applied=true")
	has(t, call("get_agent_task", `{"task_id":"t1"}`), "+made")

	for setting, words := range map[string]string{"ai.policy=read-only": "read-only", "server.auth_required=false": "approve their own"} {
		r.Set("ai.policy=ask", "server.auth_required=true", setting)
		dt.Refused(r.SubmitAgentTask(ctx, scripted("second", "")))(t, api.CodeRefused, words)
	}
}

// greet says hello to a socket as a user, and returns the answer.
func greet(t *testing.T, socket string, uid uint32, hello wire.Hello) string {
	const script = `
import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1])
try: s.sendall(sys.argv[2].encode() + b"\n")
except BrokenPipeError: pass
print(s.recv(4096).decode())`
	cmd := exec.Command(lab.Program(t, "/usr/bin/python3"), "-c", script, socket, string(dt.Must(json.Marshal(wire.Message{Hello: &hello}))(t)))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	return string(dt.Must(cmd.CombinedOutput())(t))
}

func TestEachEndChecksItsPeer(t *testing.T) {
	if os.Geteuid() != 0 {
		lab.Missing(t, "only root can connect as other users")
	}
	r := start(t, "peers: [4001]\n"+lab.BridgeList(t))
	lab.Check(t, os.Chmod(filepath.Dir(r.socket), 0o777))
	key := string(dt.Must(os.ReadFile(wire.KeyFile(r.socket)))(t))
	has(t, greet(t, r.socket, 4001, wire.Hello{Version: wire.Version, Key: key}), `"welcome"`)
	has(t, greet(t, r.socket, 4002, wire.Hello{Version: wire.Version, Key: key}), "no tasks from the user 4002")
	has(t, greet(t, r.socket, 0, wire.Hello{Version: wire.Version}), "not the key")
	has(t, greet(t, r.socket, 0, wire.Hello{Version: wire.Version + 1, Key: key}), "different versions")

	// The bridge holds its own list, whatever a daemon asks for.
	peer := wire.New(dt.Must(net.Dial("unix", r.socket))(t))
	defer peer.Close()
	for _, m := range []wire.Message{{Hello: &wire.Hello{Version: wire.Version, Key: key}}, {Start: &wire.Start{Agent: "sh"}}} {
		lab.Check(t, peer.Send(m))
	}
	dt.Must(peer.Receive())(t)
	has(t, dt.Must(peer.Receive())(t).End.Error.Message, `no agent "sh"`)

	r.stopBridge()
	squatter := exec.Command("/usr/bin/python3", "-uc", `
import socket, sys
s = socket.socket(socket.AF_UNIX); s.bind(sys.argv[1]); s.listen(); print("listening")
while True: s.accept()[0].close()`, r.socket)
	squatter.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4002, Gid: 4002}}
	lab.StartHere(t, squatter).AwaitOutput(t, "listening")
	has(t, dt.Must(r.Bridge(t.Context()))(t).Problem, "runs as the user 4002")
	r.Set("ai.bridge.uid=4002")
	has(t, dt.Must(r.Bridge(t.Context()))(t).Problem, "does not answer like a bridge")
}
