package pilot_test

import (
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestABadRequestIsRefusedAtOnce(t *testing.T) {
	r := newRig(t, 1)
	ctx := t.Context()
	r.Sims(1)
	dt.Must(r.AddDataset(ctx, api.DatasetRequest{Name: "Other", Package: settingsApp}))(t)
	dt.Must(r.SetSecret(ctx, "elsewhere", api.SecretRequest{Value: "open sesame", SecretBindings: api.SecretBindings{Packages: []string{settingsApp}}}))(t)
	type request = *api.PilotRequest
	for words, c := range map[string]struct {
		code  api.Code
		spoil func(request)
	}{
		"the goal takes":             {api.CodeValidation, func(q request) { q.Goal = " " }},
		"to 500 characters":          {api.CodeValidation, func(q request) { q.Goal = strings.Repeat("a", 501) }},
		"give one with --dataset":    {api.CodeValidation, func(q request) { q.Goal = "打开设置" }},
		"is of the app":              {api.CodeConflict, func(q request) { q.Dataset = "other" }},
		"--app":                      {api.CodeValidation, func(q request) { q.Package = "" }},
		"a.b is not installed":       {api.CodeNotFound, func(q request) { q.Package = "a.b" }},
		"a;b":                        {api.CodeValidation, func(q request) { q.AllowedPackages = []string{"a;b"} }},
		"Android 2":                  {api.CodeDeviceUnavailable, func(q request) { q.Selector = "all" }},
		"runs: 11":                   {api.CodeValidation, func(q request) { q.Runs = 11 }},
		"max_steps: 201":             {api.CodeValidation, func(q request) { q.MaxSteps = 201 }},
		"no model profile":           {api.CodeNotFound, func(q request) { q.Model = "other" }},
		"begin it with text:":        {api.CodeValidation, func(q request) { q.Success = "Saved" }},
		"nothing follows id:":        {api.CodeValidation, func(q request) { q.Success = "id: " }},
		"success: ":                  {api.CodeValidation, func(q request) { q.Success = "regex:(" }},
		"the limit is 200 bytes":     {api.CodeValidation, func(q request) { q.Success = "text:" + strings.Repeat("a", 200) }},
		"would prove nothing":        {api.CodeValidation, func(q request) { q.Success = "package:" + notesApp }},
		"a name is up to 64":         {api.CodeValidation, func(q request) { q.Values = map[string]string{"a b": "c"} }},
		"both a name and a text":     {api.CodeValidation, func(q request) { q.Values = map[string]string{"a": ""} }},
		"the farm gives serial":      {api.CodeValidation, func(q request) { q.Values = map[string]string{"serial": "c"} }},
		`the value "none"`:           {api.CodeNotFound, func(q request) { q.Secrets = []string{"none"} }},
		`the value "elsewhere"`:      {api.CodeForbidden, func(q request) { q.Secrets = []string{"elsewhere"} }},
		"at most 20 values, as many": {api.CodeValidation, func(q request) { q.Secrets = make([]string, 21) }},
	} {
		req := editor()
		c.spoil(&req)
		dt.Refused(r.StartPilot(ctx, req))(t, c.code, words)
	}
	if list := dt.Must(r.PilotSessions(ctx))(t); len(list.Sessions)+len(r.model.Chats()) != 0 {
		t.Errorf("%+v", list)
	}
	s := r.start(editor(), thinks)
	dt.Refused(r.StartPilot(ctx, editor()))(t, api.CodeBusy, s.ID)
}

func TestASessionIsItsMakersAndThoseWhoReachItsAndroids(t *testing.T) {
	r := newRig(t, 2)
	ctx := t.Context()
	_, maker := r.As(api.ScopeOperate, "1")
	_, colleague := r.As(api.ScopeOperate, "1")
	_, outsider := r.As(api.ScopeOperate, "2")
	_, agent := r.As(api.ScopeAssistant, "")
	dt.Must(r.SetSecret(ctx, "pass", api.SecretRequest{Value: "open sesame", SecretBindings: api.SecretBindings{Packages: []string{notesApp}}}))(t)

	training, secret := editor(), editor()
	training.Train, secret.Secrets = true, []string{"pass"}
	dt.Refused(maker.StartPilot(ctx, training))(t, api.CodeForbidden, "--train")
	dt.Refused(maker.StartPilot(ctx, secret))(t, api.CodeForbidden, "limited to some Androids")
	dt.Refused(outsider.StartPilot(ctx, editor()))(t, api.CodeForbidden, "")
	dt.Refused(agent.StartPilot(ctx, editor()))(t, api.CodeForbidden, "operate")

	r.model.Script(thinks)
	s := r.reaches(dt.Must(maker.StartPilot(ctx, editor()))(t), api.PilotRunning)
	_, newcomer := r.As(api.ScopeOperate, "1")
	dt.Refused(outsider.PilotSession(ctx, s.ID))(t, api.CodeNotFound, "no session")
	dt.Refused(newcomer.PilotSession(ctx, s.ID))(t, api.CodeNotFound, "no session")
	dt.Refused(outsider.CancelPilot(ctx, s.ID, api.PilotCancelRequest{}))(t, api.CodeNotFound, "no session")
	if len(dt.Must(outsider.PilotSessions(ctx))(t).Sessions) != 0 || len(dt.Must(colleague.PilotSessions(ctx))(t).Sessions) != 1 {
		t.Error("the list is not of the token's Androids")
	}
	dt.Refused(colleague.TakeOverPilot(ctx, s.ID, 1))(t, api.CodeForbidden, "belongs to")
	dt.Refused(colleague.ConfirmPilot(ctx, s.ID, api.PilotConfirmRequest{Instance: 1}))(t, api.CodeForbidden, "belongs to")

	dt.Must(maker.TakeOverPilot(ctx, s.ID, 1))(t)
	newNote := api.RecordTargetRequest{RecordTarget: api.RecordTarget{Element: "desc:New note"}}
	dt.Refused(colleague.RecordTap(ctx, 1, newNote))(t, api.CodeForbidden, "belongs to")
	dt.Must(maker.RecordTap(ctx, 1, newNote))(t)
	r.has(r.ended(s), "1.1 done r1")
	if mine, theirs := dt.Must(maker.PilotSummary(ctx, s.Dataset))(t), dt.Must(outsider.PilotSummary(ctx, s.Dataset))(t); len(mine.Common) != 3 || len(theirs.Common) != 0 {
		t.Errorf("%+v\n%+v", mine, theirs)
	}
}
