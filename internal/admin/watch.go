package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// watchGap is how soon a change that passed no door is announced.
const watchGap = time.Second

// Watch announces edits of config.yaml, and grants that expire, until ctx ends.
func (s *Service) Watch(ctx context.Context) {
	settings, problem, expired := s.Started, fmt.Sprint(nil), s.Authority.Expired()
	for pause.For(ctx, watchGap) == nil {
		if now, wrong := s.Config.Current(), fmt.Sprint(s.Config.Problem()); now != settings || wrong != problem {
			settings, problem = now, wrong
			s.Events.Changed(api.TopicConfig, api.TopicNetwork, api.TopicModels, api.TopicWorkdirs) // gateways, profiles and workdirs are settings
		}
		if now := s.Authority.Expired(); now != expired {
			expired = now
			s.Events.Changed(api.TopicTokens)
		}
	}
}
