package media

import (
	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Key returns the stream key, which is made on first use.
func (s *Service) Key(caller *auth.Caller) (api.StreamKey, error) {
	if err := caller.Require(api.ScopeAdmin, "see the stream key"); err != nil {
		return api.StreamKey{}, err
	}
	key, err := s.opts.Home.StreamKey()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reconcile()
	return api.StreamKey{URL: s.rtmpStatus().URL, Key: key}, err
}

// RotateKey replaces the stream key, and cuts off whoever publishes with the old one.
func (s *Service) RotateKey(caller *auth.Caller) (api.StreamKey, error) {
	if err := caller.Require(api.ScopeAdmin, "replace the stream key"); err != nil {
		return api.StreamKey{}, err
	}
	if err := s.opts.Home.RotateStreamKey(); err != nil {
		return api.StreamKey{}, err
	}
	s.mu.Lock()
	if s.ingest != nil {
		s.ingest.Dismiss()
	}
	s.mu.Unlock()
	return s.Key(caller)
}
