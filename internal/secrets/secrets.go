// Package secrets says who may do what with the vault.
package secrets

import (
	"context"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/audit"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

// watchEvery is how soon a change that a command made to the vault is announced.
const watchEvery = time.Second

// Service is the vault as callers reach it.
type Service struct {
	Vault  *vault.Vault
	Events *event.Hub
	// Audit is told of each reading, whatever server.audit_log says.
	Audit *audit.Log

	mu    sync.Mutex
	reads []time.Time // of the last minute
}

// List returns the vault's entries, without their values.
func (s *Service) List(caller *auth.Caller) (api.SecretList, error) {
	if err := caller.Require(api.ScopeAdmin, "list secrets"); err != nil {
		return api.SecretList{}, err
	}
	list, err := s.Vault.List()
	return api.SecretList{Secrets: list}, err
}

// Set stores an ordinary secret.
func (s *Service) Set(caller *auth.Caller, name string, req api.SecretRequest) (api.Secret, error) {
	if err := caller.Require(api.ScopeAdmin, "store a secret"); err != nil {
		return api.Secret{}, err
	}
	defer s.Events.Changed(api.TopicSecrets)
	return s.Vault.Set(name, req)
}

// Remove deletes a secret or a model key.
func (s *Service) Remove(caller *auth.Caller, name string) (api.Secret, error) {
	if err := caller.Require(api.ScopeAdmin, "remove a secret"); err != nil {
		return api.Secret{}, err
	}
	defer s.Events.Changed(api.TopicSecrets, api.TopicModels)
	return s.Vault.Remove(name)
}

// Resolve reads a secret back. It gives nothing that it could not record.
func (s *Service) Resolve(caller *auth.Caller, name string) (api.SecretValue, error) {
	if err := caller.Require(api.ScopeAdmin, "read a secret back"); err != nil {
		return api.SecretValue{}, err
	}
	secret, err := s.Vault.Secret(name)
	if err != nil {
		return api.SecretValue{}, err
	}
	value, err := secret.Resolve()
	if err != nil {
		return api.SecretValue{}, err
	}
	if err := s.countRead(); err != nil {
		return api.SecretValue{}, err
	}
	defer s.Events.Changed(api.TopicAudit)
	if err := s.Audit.Append(api.AuditEntry{Actor: caller.Name(), Scope: string(caller.Scope()), Method: "SECRET", Path: name, Detail: "read back"}); err != nil {
		return api.SecretValue{}, api.Errorf(api.CodeUnavailable, "the secret is not given, since the audit log cannot be written: %w", err)
	}
	return api.SecretValue{Name: name, Value: value}, nil
}

func (s *Service) countRead() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads = slices.DeleteFunc(s.reads, func(at time.Time) bool { return time.Since(at) >= time.Minute })
	if len(s.reads) >= api.SecretReadsPerMinute {
		wait := int(math.Ceil((time.Minute - time.Since(s.reads[0])).Seconds()))
		return api.Errorf(api.CodeRateLimited, "secrets can be read back %d times a minute; try again in %d s", api.SecretReadsPerMinute, wait)
	}
	s.reads = append(s.reads, time.Now())
	return nil
}

// Watch takes in key files, and announces what commands change, until ctx ends.
func (s *Service) Watch(ctx context.Context) {
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	before, _ := s.Vault.List()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		now, _ := s.Vault.List() // whoever asks for the list is told what is wrong
		if !reflect.DeepEqual(now, before) {
			s.Events.Changed(api.TopicSecrets, api.TopicModels)
		}
		before = now
	}
}
