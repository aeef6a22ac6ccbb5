package server_test

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/vault"
	"github.com/superfarm/superfarm/lab"
)

const vaultValue = "correct-horse-battery"

// filesWith lists the files of a farm's home that hold a text, but for its Androids' own.
func filesWith(t *testing.T, f *dt.Farm, text string) (names []string) {
	lab.Check(t, fs.WalkDir(os.DirFS(string(f.Home)), ".", func(name string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(f.Home.Path(name)); bytes.Contains(data, []byte(text)) && !strings.HasPrefix(name, "volumes/") {
			names = append(names, name)
		}
		return nil
	}))
	return names
}

func TestReadingASecretBack(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t, "server.audit_log=false"), t.Context()
	dt.Must(f.SetSecret(ctx, "closed", api.SecretRequest{Value: vaultValue}))(t)
	dt.Must(f.Idempotent("a").SetSecret(ctx, "open", api.SecretRequest{Value: vaultValue, SecretBindings: api.SecretBindings{Resolvable: true}}))(t)
	dt.Refused(f.ResolveSecret(ctx, "closed"))(t, api.CodeForbidden, "cannot be read back")
	dt.Refused(f.ResolveSecret(ctx, "api-token"))(t, api.CodeValidation, "farm's own keys")
	for range api.SecretReadsPerMinute {
		if got := dt.Must(f.Idempotent("b").ResolveSecret(ctx, "open"))(t); got.Value != vaultValue {
			t.Errorf("got %+v", got)
		}
	}
	dt.Refused(f.ResolveSecret(ctx, "open"))(t, api.CodeRateLimited, "try again in")
	if entries := dt.Must(f.Audit(ctx, 0, false))(t).Entries; len(entries) != api.SecretReadsPerMinute || entries[0].Path != "open" || entries[0].Actor != "owner" {
		t.Errorf("with the audit log off, it has %+v", entries)
	}
	bad := f.Raw("PUT /api/secrets/a", `{"value": "`+vaultValue+`", "hosts": 1}`, dt.Bearer(f.Token), "Content-Type: application/json")
	if shown := bad.Body + f.Raw("GET /api/secrets", "", dt.Bearer(f.Token)).Body; strings.Contains(shown, vaultValue) || len(filesWith(t, f, vaultValue)) > 0 {
		t.Errorf("the value is in %s, or in %v", shown, filesWith(t, f, vaultValue))
	}
}

func TestTheAPICannotMoveAModelKey(t *testing.T) {
	t.Parallel()
	var first, second atomic.Value
	serve := func(got *atomic.Value) string {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			got.Store(r.Header.Get("Authorization"))
			_, _ = w.Write([]byte(`{"data": [{"id": "m"}]}`))
		}))
		t.Cleanup(s.Close)
		return s.URL
	}
	own, other := serve(&first), serve(&second)
	f, ctx := dt.Start(t, "automation.llm={provider: openai, model: m, base_url: '"+own+"'}"), t.Context()
	ask := func(address string) string {
		dt.Must(f.PatchConfig(ctx, api.ConfigPatch{Patch: map[string]any{"automation": map[string]any{"llm": map[string]any{"base_url": address}}}}))(t)
		return dt.Must(f.RecoveryModel(ctx))(t).Problem
	}
	// The file has not been used when the profile is changed.
	lab.Check(t, os.WriteFile(f.Home.Path("secrets", "llm"), []byte(vaultValue+"\r\n"), 0o600))
	if problem := ask(other); !strings.Contains(problem, "is not sent to") || second.Load() != nil {
		t.Errorf("the other server got %v: %s", second.Load(), problem)
	}
	if problem := ask(own); problem != "" || first.Load() != "Bearer "+vaultValue {
		t.Errorf("its own server got %v: %s", first.Load(), problem)
	}
	dt.Refused(f.SetSecret(ctx, "llm", api.SecretRequest{Value: "another", SecretBindings: api.SecretBindings{Hosts: []string{other}}}))(t, api.CodeForbidden, "model key")
	dt.Refused(f.ResolveSecret(ctx, "llm"))(t, api.CodeForbidden, "model key")
	if list := dt.Must(f.Secrets(ctx))(t).Secrets; len(list) != 1 || list[0].Kind != api.SecretModelKey || list[0].Profiles[0] != "automation" || len(filesWith(t, f, vaultValue)) > 0 {
		t.Errorf("got %+v, and the key is in %v", list, filesWith(t, f, vaultValue))
	}
}

func TestNothingThatTheFarmKeepsHasASecret(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(1)
	// As a command does, behind the daemon's back.
	dt.Must(vault.Open(f.Home, nil).Set("a", api.SecretRequest{Value: vaultValue, SecretBindings: api.SecretBindings{Packages: []string{"dev.superfarm.notes"}}}))(t)
	encoded := base64.StdEncoding.EncodeToString([]byte("me:" + vaultValue))
	const text = `{package: dev.superfarm.notes, steps: [launch, {tap: "desc:New note"}, {type: {text: "{secret.a}", into: "id:title"}}, {tap: Save}, {tap: Missing, timeout: 0}]}`

	for _, androids := range []string{"1", ""} {
		_, c := f.As(api.ScopeOperate, androids)
		if _, err := c.StartRun(ctx, api.RunRequest{Selector: "1", Text: `steps: [{type: "{secret.a}"}]`, DryRun: true}); (err != nil) != (androids != "") {
			t.Errorf("a token for the Androids %q: %v", androids, err)
		}
	}
	dt.Eventually(t, "the dry run ends", func() bool { return dt.Must(f.Runs(ctx))(t).Tasks[0].State != api.TaskRunning })

	f.Sh(1, "echo control-text")
	f.Raw("DELETE /api/tokens/"+vaultValue, "", dt.Bearer(f.Token), "X-SF-Caller: "+encoded)
	run := f.Ended(f.StartRun(ctx, api.RunRequest{Selector: "1", Text: text}))
	var reports bytes.Buffer
	dt.Must(f.RunHTML(ctx, run.ID, &reports))(t)
	dt.Must(f.RunJUnit(ctx, run.ID, &reports))(t)
	reports.WriteString(f.Raw("GET /api/tasks/"+run.ID, "", dt.Bearer(f.Token)).Body)
	if all := reports.String(); strings.Contains(all, vaultValue) || !strings.Contains(all, `"text":"•••"`) {
		t.Errorf("the reports have the secret, or lack the note that it names: %.3000s", all[max(len(all)-3000, 0):])
	}
	if len(filesWith(t, f, "control-text")) == 0 {
		t.Error("the control was not stored")
	}
	for _, spelling := range []string{vaultValue, encoded[4:]} {
		if names := filesWith(t, f, spelling); len(names) > 0 {
			t.Errorf("%s is in %v", spelling, names)
		}
	}
	if got := f.Sh(1, "echo "+vaultValue); !strings.Contains(got, vaultValue) {
		t.Errorf("the owner's own command printed %s", got)
	}
}
