package apps

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// CheckFetch says why Fetch would fail, as far as that can be told without a download. It returns the URL less its query.
func (s *Service) CheckFetch(caller *auth.Caller, req api.FetchAppRequest) (shownURL string, err error) {
	if err := mayChange(caller); err != nil {
		return "", err
	}
	return s.Ingress.Check(req.URL)
}

// Fetch is Add for the file at a URL.
func (s *Service) Fetch(ctx context.Context, caller *auth.Caller, req api.FetchAppRequest) (api.AddedApp, error) {
	shown, err := s.CheckFetch(caller, req)
	if err != nil {
		return api.AddedApp{}, err
	}
	download, err := s.Ingress.Open(ctx, req.URL, s.limit().Bytes())
	if err != nil {
		return api.AddedApp{}, err
	}
	defer download.Close()
	return s.Add(ctx, caller, control.Upload{Name: shown, Size: -1, Body: download})
}
