package integration_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/modellab"
)

// TestRealServers asserts only what holds whatever a model says. With -v it
// shows what the model did say, and with modellab.ModelEnv it gives it more to do.
func TestRealServers(t *testing.T) {
	lab.Enclosed(t)
	ollama := modellab.Ollama(t)
	t.Run("ollama", func(t *testing.T) { tryServer(t, llm.Ollama, ollama.URL) })
	ollama.Stop(os.Interrupt)
	t.Run("llama-server", func(t *testing.T) { tryServer(t, llm.OpenAI, modellab.Llama(t, ollama.GGUF).URL) })
}

func tryServer(t *testing.T, provider, url string) {
	f, program := dt.Start(t, "ai.approval_timeout_seconds=1", "ai.assistant.max_seconds=3600"), lab.Built(t, lab.SF)
	f.Boot(2)
	sf := func(t *testing.T, answer any, args ...string) {
		t.Helper()
		cmd := exec.Command(program, append(args, "--json", "--home", string(f.Home))...)
		var problems bytes.Buffer
		cmd.Stderr = &problems
		output, _ := cmd.Output() // a model that fails is an exit code too
		if err := json.Unmarshal(output, answer); err != nil {
			t.Fatalf("sf %s: %v\n%s", args, err, &problems)
		}
	}
	sf(t, new(any), "ai", "models", "add", "real", "--provider", provider, "--base-url", url, "--model", modellab.Name,
		"--vision", "--timeout", "1800", "--num-ctx", fmt.Sprint(modellab.Context))
	larger := os.Getenv(modellab.ModelEnv) != ""
	if f.Set("ai.models.real.temperature=0", "ai.models.real.max_tokens=40", "ai.assistant.max_steps=1"); larger {
		f.Set("ai.models.real.max_tokens=128", "ai.assistant.max_steps=4")
	}

	var test api.ModelTest
	sf(t, &test, "ai", "models", "test", "real")
	if len(test.Checks) != 5 {
		t.Fatalf("got %+v", test)
	}
	for i, check := range test.Checks {
		t.Logf("%s: %s in %.1f s: %s", check.ID, check.Status, check.Seconds, check.Detail)
		// No SmolLM2 reads pictures, and whether it calls a tool is up to it.
		if i < 3 && check.Status != api.ModelCheckOK || check.Status == api.ModelCheckSkipped || check.ID == "vision" && check.Status != api.ModelCheckFailed || check.Detail == "" {
			t.Errorf("got %+v", check)
		}
	}
	f.Set("ai.models.real.vision=false")

	ask := func(t *testing.T, questions []string) {
		for _, question := range questions {
			var c api.Conversation
			start := time.Now()
			sf(t, &c, "ask", question)
			t.Logf("%.1f s:\n%s", time.Since(start).Seconds(), outline(c))
			if len(c.Entries) < 3 {
				t.Fatalf("got %+v", c)
			}
			// It may fail to answer, but not because the farm and the server misunderstand each other.
			// The prompt has the machine's capacity, so replies vary, and llama-server fails on one that it cannot parse.
			end, record := c.Entries[c.Length-2], c.Entries[c.Length-1].Record
			if end.Code == api.CodeUnavailable && !strings.Contains(end.Text, "Failed to parse input") || record == nil || len(slices.Concat(record.Ran, record.Failed, record.Unfinished)) > 0 || f.Android(1).State != api.StateBooted {
				t.Errorf("ended with %+v and %+v", end, record)
			}
		}
	}
	questions := []string{"Stop Android 1."}
	if larger {
		questions = append(questions, "How many Androids are running?")
		t.Run("all tools", func(t *testing.T) { ask(t, questions) })
	}
	// Reading the tools is most of the work.
	var others []string
	for _, tool := range dt.Must(f.Tools(t.Context(), api.ToolQuery{All: true}))(t).Tools {
		if tool.Name != "farm_status" && tool.Name != "stop_androids" {
			others = append(others, tool.Name)
		}
	}
	f.Set("ai.deny=" + strings.Join(others, ","))
	t.Run("two tools", func(t *testing.T) { ask(t, questions) })

	t.Run("pilot", func(t *testing.T) {
		f.Set("ai.models.real.max_tokens=200", "ai.pilot.max_model_calls=2")
		var s api.PilotSession
		sf(t, &s, "ai", "pilot", "Open the Date & time settings", "1", "--app", "com.android.settings", "--success", "text:Set time automatically")
		checkPilotRun(t, s.Androids[0].Runs[0])
	})

	client := llm.Client{Provider: provider, BaseURL: url, Model: modellab.Name, Context: modellab.Context, MaxTokens: 8}
	var seen []string
	reply, _ := client.Chat(t.Context(), llm.Request{
		Messages: []llm.Message{{Role: llm.User, Content: "Count from 1 to 20."}}, Stream: func(text string) { seen = append(seen, text) },
	})
	if len(seen) < 2 || seen[len(seen)-1] != reply.Content {
		t.Errorf("%q was streamed as %q", reply.Content, seen)
	}
	_, err := client.Chat(t.Context(), llm.Request{Messages: []llm.Message{
		{Role: llm.User, Content: "Add."},
		{Role: llm.Assistant, Calls: []llm.Call{{ID: "a", Name: "add", Arguments: `{"a":2}`}}},
		{Role: llm.Result, CallID: "a", Tool: "add", Content: strings.Repeat("1 2 ", modellab.Context)},
	}})
	if t.Log(err); !errors.Is(err, llm.ErrTooLong) {
		t.Errorf("a chat longer than the context: got %v", err)
	}
}

func checkPilotRun(t *testing.T, run api.PilotRun) {
	t.Helper()
	t.Logf("%+v", run)
	// The second request is mostly cached, and counts whole all the same.
	if u := run.Usage; u.Calls != 2 || u.Estimated || u.InputTokens < 2*300 || u.InputTokens > 2*700 {
		t.Errorf("got %+v", run)
	}
	// The server holds the model to the schema, whose every answer is valid.
	if slices.ContainsFunc(run.Actions, func(a api.PilotAction) bool { return strings.Contains(a.Detail, "cannot be done") }) {
		t.Errorf("got %+v", run.Actions)
	}
}
