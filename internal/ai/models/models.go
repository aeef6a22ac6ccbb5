// Package models knows the farm's model profiles, and is the one road to a model.
package models

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

// Service opens and tests profiles. It reads the settings anew each time.
type Service struct {
	Config func() *config.Config
	Vault  *vault.Vault
}

// Model is a profile that is ready to be asked.
type Model struct {
	*llm.Client
	Name          string
	Tools, Vision bool
}

// Ask puts one request to a profile, or to the default one if the name is empty.
func (s *Service) Ask(ctx context.Context, profile string, r llm.Request) (llm.Message, error) {
	model, err := s.Open(profile)
	if err != nil {
		return llm.Message{}, err
	}
	return model.Chat(ctx, r)
}

// Open returns a profile, or the default one if the name is empty. It calls nothing.
func (s *Service) Open(name string) (*Model, error) {
	p, err := find(s.Config(), name)
	if err != nil {
		return nil, err
	}
	if err := p.incomplete(); err != nil {
		return nil, err
	}
	return &Model{Name: p.name, Tools: p.Tools, Vision: p.Vision, Client: &llm.Client{
		Provider: p.Provider, BaseURL: p.BaseURL, Model: p.Model.Model,
		Timeout: p.Timeout.Duration(), Temperature: p.Temperature, Context: p.NumCtx, MaxTokens: p.MaxTokens,
		Headers: p.Headers, Extra: p.Extra,
		Transport: s.Vault.Transport(p.APIKeySecret, nil),
		Mask:      func(text string) string { return s.Vault.Masker().Text(text) },
	}}, nil
}

// Automation returns the model that helps a stuck run.
func (s *Service) Automation() (*llm.Client, error) {
	model, err := s.Open(api.AutomationProfile)
	if err != nil {
		return nil, err
	}
	return model.Client, nil
}

// List returns the profiles by name. It calls nothing.
func (s *Service) List(caller *auth.Caller) (api.ModelList, error) {
	if err := caller.Require(api.ScopeRead, "list the model profiles"); err != nil {
		return api.ModelList{}, err
	}
	settings := s.Config()
	all, list := profiles(settings), api.ModelList{Default: defaultName(settings)}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		p := all[name]
		view := api.ModelProfile{
			Name: name, Provider: p.Provider, Model: p.Model.Model, Default: name == list.Default,
			Tools: p.Tools, Vision: p.Vision, NumCtx: p.NumCtx, Key: api.KeyNotNeeded, Setting: p.setting,
		}
		stored, problem := s.Vault.CheckModelKey(p.APIKeySecret, p.BaseURL)
		if stored {
			view.Key = api.KeyStored
		} else if p.needsKey() {
			view.Key = api.KeyMissing
		}
		if caller.Has(api.ScopeAdmin) {
			view.BaseURL, view.KeyName, view.KeyCommand = p.BaseURL, p.APIKeySecret, "sf ai models key "+name
			if problem = cmp.Or(p.incomplete(), problem); problem != nil {
				view.Problem = problem.Error()
			}
		}
		list.Models = append(list.Models, view)
	}
	return list, nil
}

type profile struct {
	config.Model
	name, setting string
}

func (p profile) incomplete() error {
	if p.Model.Model == "" {
		return api.Errorf(api.CodeConflict, "no model is named; set %s.model", p.setting)
	}
	return nil
}

// needsKey allows for automation.llm, which names a key unless it is told not to.
func (p profile) needsKey() bool {
	return p.APIKeySecret != "" && (p.setting != automationSetting || p.Provider != llm.Ollama)
}

const automationSetting = "automation.llm"

// profiles returns those of ai.models, and automation.llm if it is set.
func profiles(c *config.Config) map[string]profile {
	all := map[string]profile{}
	for name, model := range c.AI.Models {
		all[name] = profile{model, name, "ai.models." + name}
	}
	if old := c.Automation.LLM; old.Provider != "none" {
		all[api.AutomationProfile] = profile{config.Model{
			Provider: old.Provider, BaseURL: old.BaseURL, Model: old.Model, APIKeySecret: old.APIKeySecret,
			Timeout: old.Timeout, Temperature: old.Temperature, NumCtx: old.NumCtx, MaxTokens: 1024,
		}, api.AutomationProfile, automationSetting}
	}
	return all
}

// defaultName returns ai.default_model, or else the only profile of ai.models.
func defaultName(c *config.Config) string {
	if names := slices.Collect(maps.Keys(c.AI.Models)); c.AI.DefaultModel == "" && len(names) == 1 {
		return names[0]
	}
	return c.AI.DefaultModel
}

func find(c *config.Config, name string) (profile, error) {
	if name == "" {
		name = defaultName(c)
	}
	all := profiles(c)
	names := strings.Join(slices.Sorted(maps.Keys(all)), ", ")
	switch p, found := all[name]; {
	case found:
		return p, nil
	case len(all) == 0 || name == "" && len(c.AI.Models) == 0:
		return p, api.Errorf(api.CodeNotFound, "no model profile is set up; add one with: sf ai models add local --provider ollama --model MODEL")
	case name == "":
		return p, api.Errorf(api.CodeConflict, "no model profile is the default; name one of %s, or set ai.default_model", names)
	default:
		return p, api.Errorf(api.CodeNotFound, "there is no model profile %.64q; there are: %s", name, names)
	}
}
