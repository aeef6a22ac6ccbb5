// Package models knows the farm's model profiles, and is the one road to a model.
package models

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// Service opens and tests profiles. It reads the settings anew each time.
type Service struct {
	Config func() *config.Config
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
	if p.Model.Model == "" {
		return nil, api.Errorf(api.CodeConflict, "no model is named; set %s.model", p.setting)
	}
	return &Model{Name: p.name, Tools: p.Tools, Vision: p.Vision, Client: &llm.Client{
		Provider: p.Provider, BaseURL: p.BaseURL, Model: p.Model.Model,
		Timeout: p.Timeout.Duration(), Temperature: p.Temperature, Context: p.NumCtx, MaxTokens: p.MaxTokens,
		Headers: p.Headers, Extra: p.Extra,
	}}, nil
}

type profile struct {
	config.Model
	name, setting string
}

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
		}, api.AutomationProfile, "automation.llm"}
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
