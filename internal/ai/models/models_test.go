package models

import (
	"bytes"
	"fmt"
	"image/png"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

var hello = llm.Request{Messages: []llm.Message{{Role: llm.User, Content: "hello sk-0123456789"}}}

func newService(t *testing.T) (s *Service, set func(...string)) {
	dir := home.Dir(t.TempDir())
	if err := dir.Create(); err != nil {
		t.Fatal(err)
	}
	file := config.OpenAnyway(dir.Config())
	return &Service{Config: file.Current, Vault: vault.Open(dir, file.Current)}, func(settings ...string) {
		t.Helper()
		for _, setting := range settings {
			key, value, _ := strings.Cut(setting, "=")
			if err := file.Set(key, value); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestWhichProfileIsAsked(t *testing.T) {
	s, set := newService(t)
	server := llmtest.Start(t)
	for _, c := range []struct {
		settings   []string
		name, want string
	}{
		{nil, "", "no model profile is set up"},
		{nil, api.AutomationProfile, "no model profile is set up"},
		{[]string{"automation.llm.provider=ollama"}, api.AutomationProfile, "set automation.llm.model"},
		{[]string{"automation.llm.model=m"}, api.AutomationProfile, "automation, tools false"},
		{nil, "", "no model profile is set up"},
		{server.Settings("a", llm.Ollama), "", "a, tools true"},
		{server.Settings("b", llm.OpenAI), "", "name one of a, automation, b"},
		{[]string{"ai.default_model=b"}, "", "b, tools true"},
		{nil, "c", `no model profile "c"`},
	} {
		set(c.settings...)
		model, err := s.Open(c.name)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s, tools %t", model.Name, model.Tools)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%v, %q: got %s", c.settings, c.name, got)
		}
	}
}

func TestAKeyGoesOnlyToItsHost(t *testing.T) {
	s, set := newService(t)
	server, other := llmtest.Start(t), llmtest.Start(t)
	set(append(server.Settings("m", llm.OpenAI), "ai.models.m.api_key_secret=k")...)
	listed := func(caller *auth.Caller) api.ModelProfile {
		list, _ := s.List(caller)
		return list.Models[0]
	}
	if got := listed(auth.Daemon()); got.Key != api.KeyMissing || got.KeyCommand != "sf ai models key m" {
		t.Errorf("got %+v", got)
	}
	if _, err := s.Vault.SetModelKey("k", "sk-0123456789"); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Ask(t.Context(), "m", hello); err != nil {
		t.Fatal(err)
	}
	if chat := server.Chats()[0]; chat.Header.Get("Authorization") != "Bearer sk-0123456789" || strings.Contains(chat.Body, "sk-0") {
		t.Errorf("got %+v", chat)
	}
	set("ai.models.m.base_url=" + other.URL)
	if _, err := s.Ask(t.Context(), "m", hello); api.CodeOf(err) != api.CodeForbidden || len(other.Chats()) > 0 {
		t.Errorf("got %v", err)
	}
	if admins, readers := listed(auth.Daemon()), listed(auth.Daemon().Lend(api.ScopeRead)); admins.Key != api.KeyStored || admins.Problem == "" || readers.Problem+readers.BaseURL != "" {
		t.Errorf("got %+v and %+v", admins, readers)
	}
}

func TestEachCheckIsReportedApart(t *testing.T) {
	say, ready, adds := llmtest.Say, llmtest.Say("ready"), llmtest.Call("add", `{"a":2,"b":3}`)
	for _, provider := range []string{llm.Ollama, llm.OpenAI} {
		s, set := newService(t)
		server := llmtest.Start(t)
		set(append(server.Settings("m", provider), "ai.models.m.vision=true")...)
		for _, c := range []struct {
			setting      string
			script       []llmtest.Reply
			want, detail string
		}{
			{"", []llmtest.Reply{ready, adds, say("5"), say("Red.")}, "ok ok ok ok ok ", "add(a=2, b=3)"},
			{"", []llmtest.Reply{ready, adds, say("56"), say("Coloured")}, "ok ok ok fail fail ", "when given 5"},
			{"", []llmtest.Reply{ready, adds, adds, say("red")}, "ok ok ok fail ok ", "again"},
			{"", []llmtest.Reply{ready, llmtest.Call("add", `{"a":3,"b":3}`), say("red")}, "ok ok ok fail ok ", "not add with a=2"},
			{"", []llmtest.Reply{ready, say("add(a=2, b=3)"), say("red")}, "ok ok ok fail ok ", "as text"},
			{"vision=false", []llmtest.Reply{ready, say("5")}, "ok ok ok fail skip ", "called no tool"},
			{"tools=false", []llmtest.Reply{ready}, "ok ok ok skip skip ", "has tools off"},
			{"", []llmtest.Reply{say("")}, "ok ok fail skip skip ", "empty"},
			{"model=huge", nil, "ok fail skip skip skip ", `no model "huge"`},
			{"base_url=" + server.URL + "/x", nil, "fail skip skip skip skip ", "check provider and base_url"},
		} {
			if server.Script(c.script...); c.setting != "" {
				set("ai.models.m." + c.setting)
			}
			test, err := s.Test(t.Context(), auth.Daemon(), "m")
			var got, details string
			for _, check := range test.Checks {
				got, details = got+string(check.Status)+" ", details+check.Detail
			}
			if err != nil || got != c.want || test.OK == strings.Contains(got, "fail") || !strings.Contains(details, c.detail) {
				t.Errorf("%s, want %s: got %+v, %v", provider, c.want, test, err)
			}
		}
		picture, err := png.Decode(bytes.NewReader(server.Chats()[3].Messages[0].Images[0].Data))
		if err != nil {
			t.Fatal(err)
		}
		if r, g, b, _ := picture.At(9, 9).RGBA(); r != 0xffff || g+b != 0 {
			t.Errorf("the square is %v", picture.At(9, 9))
		}
	}
}
