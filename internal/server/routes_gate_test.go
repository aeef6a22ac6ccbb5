package server_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func toolCall(line string) api.CallRequest {
	name, arguments, _ := strings.Cut(line, " ")
	return api.CallRequest{Tool: name, Arguments: json.RawMessage(arguments), Session: "s"}
}

// outcomeOf waits for the end of an approved call.
func outcomeOf(t *testing.T, c *client.Client, id string) (outcome api.ApprovalOutcome) {
	t.Helper()
	dt.Eventually(t, id+" has run", func() bool {
		outcome = *dt.Must(c.Approval(t.Context(), id))(t).Outcome
		return outcome.State != api.CallRunning
	})
	return outcome
}

func TestAnAssistantActsOnlyThroughTheGate(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 8)
	advisor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		question, _ := io.ReadAll(r.Body)
		asked <- string(question)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"message":{"role":"assistant","content":"Low: it only starts them."},"done":true}`)
	}))
	defer advisor.Close()
	f, ctx := dt.Start(t, "ai.models.m.provider=ollama", "ai.models.m.model=x", "ai.models.m.base_url="+advisor.URL, "ai.advisor=m"), t.Context()
	f.Sims(1)
	token, agent := f.As(api.ScopeAssistant, "")
	events := socket(t, f, bearing(f.Token))

	call := dt.Must(agent.SubmitCall(ctx, toolCall(`start_androids {"selector":"all"}`)))(t)
	awaitTopics(t, events, api.TopicApprovals)
	if call.State != api.CallPending || !strings.Contains(call.Text, f.URL()+"/#/approvals/a1\n") || !strings.Contains(<-asked, "start_androids") {
		t.Fatalf("got %+v", call)
	}
	dt.Eventually(t, "the note has come", func() bool { return dt.Must(f.Approval(ctx, "a1"))(t).Advice != nil })
	if got := f.Raw("GET /api/approvals/a1/wait?timeout=0.01", "", dt.Bearer(token.Token)); !strings.Contains(got.Body, `"state":"pending"`) {
		t.Errorf("got %+v", got)
	}

	// A browser that it signs in is no more than the token is.
	code := dt.Must(agent.SignInCode(ctx))(t).Code
	login := f.Raw("POST /api/auth/login", `{"code":"`+code+`"}`)
	var session api.Session
	dt.Must(0, json.Unmarshal([]byte(login.Body), &session))(t)
	cookie, _, _ := strings.Cut(login.Header.Get("Set-Cookie"), ";")
	for line, want := range map[string]int{"POST /api/approvals/a1/approve": 403, "GET /api/instances": 403, "GET /api/approvals/a1": 200} {
		if got := f.Raw(line, "", "Cookie: "+cookie, "X-SF-CSRF: "+session.CSRF); got.Status != want {
			t.Errorf("%s: %+v", line, got)
		}
	}
	dt.Refused(agent.AnswerElicited(ctx, "a1", true))(t, api.CodeForbidden, "elicitation")

	f.Sims(1)
	if got := f.Raw("POST /api/approvals/a1/approve", "", dt.Bearer(f.Token)); got.Status != http.StatusOK {
		t.Fatalf("with no body: %+v", got)
	}
	outcome := outcomeOf(t, agent, "a1")
	if task := dt.Must(f.Task(ctx, outcome.Task))(t); outcome.State != api.CallDone || task.Owner != token.Name || f.Android(1).State != api.StateBooted || f.Android(2).State.Up() {
		t.Errorf("got %+v, %+v", outcome, task)
	}
	var lines []string
	for _, e := range dt.Must(f.Audit(ctx, 0, false))(t).Entries {
		if e.Actor == token.Name && e.Status < 400 && e.Address != "" && !strings.Contains(e.Path, "auth") {
			lines = append(lines, e.Method+" "+e.Path+" "+e.Detail)
		}
	}
	if got := strings.Join(lines, "; "); got != "TOOL start_androids asked: a1; TOOL start_androids ran: a1 approved by owner" {
		t.Errorf("the audit log has: %s", got)
	}
}

func TestACallOutlastsItsRequestAndATaskTheDaemon(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t, "ai.auto_approve=start_androids"), t.Context()
	f.Sims(2, "never-boots")
	token, agent := f.As(api.ScopeAssistant, "")
	active := func() []api.Task { return dt.Must(f.Tasks(ctx, true, 0))(t).Tasks }

	cut, hangUp := context.WithCancel(ctx)
	ended := make(chan error)
	start := toolCall(`start_androids {"selector":"1"}`)
	go func() {
		_, err := agent.CallTool(cut, start)
		ended <- err
	}()
	dt.Eventually(t, "it has begun", func() bool { return len(active()) == 1 })
	if hangUp(); <-ended == nil {
		t.Fatal("it was answered")
	}
	start.Wait = new(0.0)
	retry := dt.Must(agent.CallTool(ctx, start))(t)
	if tasks := active(); retry.State != api.CallRunning || len(tasks) != 1 || retry.Task != tasks[0].ID {
		t.Fatalf("got %+v, %+v", retry, tasks)
	}
	pending := dt.Must(agent.SubmitCall(ctx, toolCall(`delete_androids {"selector":"2"}`)))(t)

	f.Restarted()
	dt.Refused(f.Approve(ctx, pending.Approval, api.ApproveRequest{}))(t, api.CodeConflict, "expired")
	f.Faults(1)
	f.Done(api.Task{ID: retry.Task}, nil)

	agent = dt.Must(client.New(f.URL(), token.Token))(t)
	defer agent.Close()
	second := dt.Must(agent.SubmitCall(ctx, toolCall(`start_androids {"selector":"2"}`)))(t)
	dt.Must(f.RevokeToken(ctx, token.Name))(t)
	if got := f.Ended(api.Task{ID: second.Task}, nil); got.State != api.TaskCancelled {
		t.Errorf("got %+v", got)
	}
}

func TestARuleKeepsInputOutOfAnApp(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "ai.policy=allow")
	f.Boot(1)
	f.Sims(1) // whose screen cannot be read
	_, agent := f.As(api.ScopeAssistant, "")
	expect := func(line string, want api.CallState) {
		t.Helper()
		if got := dt.Must(agent.CallTool(t.Context(), toolCall(line)))(t); got.State != want {
			t.Errorf("%s is %s: %s", line, got.State, got.Text)
		}
	}
	expect(`launch_app {"selector":"1","package":"com.android.settings"}`, api.CallDone)
	expect(`tap {"selector":"1","x":0.5,"y":0.5}`, api.CallDone)
	f.Set("ai.deny_rules.settings.package=com.android.set*")
	expect(`tap {"selector":"1","x":0.5,"y":0.5}`, api.CallRefused)
	expect(`tap {"selector":"all","x":0.5,"y":0.5}`, api.CallRefused)
	expect(`press_key {"selector":"1","key":"HOME"}`, api.CallDone)
	expect(`launch_app {"selector":"1","package":"com.android.settings"}`, api.CallRefused)
	expect(`launch_app {"selector":"1","package":"dev.superfarm.notes"}`, api.CallDone)
}
