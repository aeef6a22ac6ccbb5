package mend

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	noProvider   = "none"
	probeTimeout = 5 * time.Second
)

// Model says whether the recovery model can be asked. With no provider it calls nothing.
func (s *Service) Model(ctx context.Context, caller *auth.Caller) (api.RecoveryModel, error) {
	if err := caller.Require(api.ScopeRead, "check the recovery model"); err != nil {
		return api.RecoveryModel{}, err
	}
	settings := s.opts.Config().Automation.LLM
	if settings.Provider == noProvider {
		return api.RecoveryModel{Provider: noProvider}, nil
	}
	model := api.RecoveryModel{Provider: settings.Provider, Model: settings.Model}
	switch err := s.probe(ctx, settings); {
	case err == nil:
		model.Available = true
	case caller.Has(api.ScopeAdmin):
		model.Problem = err.Error()
	default:
		model.Problem = "the model cannot be asked; an admin is told why"
	}
	return model, nil
}

func (s *Service) probe(ctx context.Context, settings config.LLM) error {
	client, err := s.client(settings)
	if err != nil {
		return err
	}
	client.Timeout = min(client.Timeout, probeTimeout)
	names, err := client.Models(ctx)
	// llama.cpp serves its one model under any name.
	single := settings.Provider == llm.OpenAI && len(names) == 1
	if err != nil || single || slices.Contains(names, settings.Model) || slices.Contains(names, settings.Model+":latest") {
		return err
	}
	return fmt.Errorf("the server has no model %q; it has %.80q", settings.Model, names[:min(len(names), 10)])
}

func (s *Service) client(settings config.LLM) (*llm.Client, error) {
	if settings.Model == "" {
		return nil, errors.New("no model is named; set automation.llm.model")
	}
	key, err := s.key(settings.APIKeySecret)
	return &llm.Client{
		Provider: settings.Provider, BaseURL: settings.BaseURL, Model: settings.Model, Key: key,
		Timeout: settings.Timeout.Duration(), Temperature: settings.Temperature, Context: settings.NumCtx,
	}, err
}

// key returns the API key, or "" if there is none: a local server needs none.
func (s *Service) key(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	data, err := s.opts.Home.Secret(name, func() ([]byte, error) { return nil, fs.ErrNotExist })
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	// The folder also holds the farm's own secrets. Those not named here have several lines.
	key := strings.TrimSpace(string(textfile.Decode(data)))
	own := strings.EqualFold(name, "api-token") || strings.EqualFold(name, "farm-key") || strings.EqualFold(name, "rtmp-key")
	if own || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("the secret %q is not an API key; put the key, alone on one line, in a file of its own in the home's secrets folder, and name that in automation.llm.api_key_secret", name)
	}
	return key, nil
}
