package pilot

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Summary says what a dataset's recordings agree on.
func (s *Service) Summary(caller *auth.Caller, dataset string) (api.PilotSummary, error) {
	summary, err := s.opts.Teach.Summary(caller, dataset)
	return summary, s.explain(caller, dataset, err)
}

// Train is the ordinary training, with the dataset's summary.
func (s *Service) Train(ctx context.Context, caller *auth.Caller, dataset string, req api.TrainRequest) (api.PilotTraining, error) {
	summary, err := s.Summary(caller, dataset)
	if err != nil {
		return api.PilotTraining{}, err
	}
	training, err := s.opts.Teach.Train(ctx, caller, dataset, req)
	return api.PilotTraining{Training: training, Summary: summary}, err
}

// explain says why a session has made no dataset.
func (s *Service) explain(caller *auth.Caller, dataset string, err error) error {
	if api.CodeOf(err) != api.CodeNotFound {
		return err
	}
	for _, x := range s.newest() {
		if x.Dataset == dataset && x.visibleTo(caller) && x.view(false).Verified == 0 {
			return api.Errorf(api.CodeNotFound, "no run of %s is verified, so there is nothing to train; `sf ai pilot show %s` says how they ended, and which can be confirmed", dataset, x.ID)
		}
	}
	return err
}

// train starts the training that the session's request asked for.
func (x *session) train() (api.Training, error) {
	if x.view(false).Verified == 0 {
		return api.Training{}, api.Errorf(api.CodeConflict, "no run was verified, so there is nothing to train")
	} else if x.caller == nil {
		return api.Training{}, api.Errorf(api.CodeInterrupted, "the daemon restarted; run `sf ai pilot train %s`", x.Dataset)
	}
	return x.service.opts.Teach.Train(context.Background(), x.caller, x.Dataset, api.TrainRequest{ClearData: x.ClearData})
}
