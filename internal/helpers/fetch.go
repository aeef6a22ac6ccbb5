package helpers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const (
	downloadTimeout = 5 * time.Minute
	// retryAfter keeps a hundred Androids from each trying a download that has just failed.
	retryAfter = 5 * time.Minute
)

// Fetch starts a task that downloads what is lacking of a helper.
func (s *Service) Fetch(ctx context.Context, caller *auth.Caller, name string) (api.Task, error) {
	h, err := find(caller, name)
	if err != nil {
		return api.Task{}, err
	}
	spec := task.Spec{Kind: "helper-fetch", Title: "fetch " + h.name, Targets: []int{task.Farm}}
	return s.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		err := s.alone(ctx, func() error {
			return s.fetch(ctx, h, func(file string) { job.Say("downloading " + file) })
		})
		if err != nil {
			return "", err
		}
		return h.name + " " + h.version + " is ready", nil
	})
}

// fetchUnasked downloads a helper that an Android needs.
func (s *Service) fetchUnasked(ctx context.Context, h helper) error {
	return s.alone(ctx, func() error {
		if last := s.failures[h.name]; last.err != nil && time.Since(last.at) < retryAfter {
			return last.err
		}
		err := s.fetch(ctx, h, func(file string) { s.opts.Log.Info("downloading a helper", "file", file) })
		if ctx.Err() == nil {
			s.failures[h.name] = failedFetch{err, time.Now()}
		}
		return err
	})
}

func (s *Service) alone(ctx context.Context, do func() error) error {
	select {
	case s.fetching <- struct{}{}:
		defer func() { <-s.fetching }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Service) fetch(ctx context.Context, h helper, begin func(file string)) error {
	for _, p := range h.files {
		if s.state(h, p) == api.HelperReady {
			continue
		}
		begin(p.name)
		err := s.download(ctx, h, p)
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // without the address again, which after a redirect is long and signed
		}
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case api.CodeOf(err) == api.CodeRefused:
			return api.Errorf(api.CodeRefused, "downloaded %s, but %w; take %s instead, and run `sf helpers add FILE`", s.url(h, p), err, h.elsewhere)
		default:
			return api.Errorf(api.CodeUnavailable, "could not download %s: %v; try `sf helpers fetch %s` again, "+
				"or download it elsewhere and run `sf helpers add FILE`", s.url(h, p), err, h.name)
		}
	}
	return nil
}

func (s *Service) download(ctx context.Context, h helper, p pin) error {
	ctx, cancel := context.WithTimeoutCause(ctx, downloadTimeout, fmt.Errorf("it took more than %s", downloadTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url(h, p), nil)
	if err != nil {
		return err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, ResponseHeaderTimeout: 30 * time.Second, TLSHandshakeTimeout: 15 * time.Second,
		DialContext: (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer was HTTP %d", response.StatusCode)
	}
	return s.store(h, p, response.Body)
}
