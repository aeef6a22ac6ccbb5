package control

import (
	"context"
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/selftest"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/version"
)

// Selftest checks on one Android each thing that the farm assumes of a device.
func (s *Service) Selftest(ctx context.Context, caller *auth.Caller, id int) (api.Task, error) {
	if _, err := s.Farm.Get(caller, id); err != nil {
		return api.Task{}, err
	}
	if err := farm.Act.Permit(caller); err != nil {
		return api.Task{}, err
	}
	spec := task.Spec{Kind: "selftest", Title: "selftest", Targets: []int{id}, Hold: task.HoldScreen}
	return s.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		// The handle outlasts a cancel, so that the device is still put back as it was.
		h, err := s.Farm.Acquire(context.WithoutCancel(ctx), caller, id, farm.Act)
		if err != nil {
			return "", err
		}
		defer h.Release()
		report := selftest.Run(ctx, h.Device(), selftest.Options{
			Reverse: h.Reverse, Scrcpy: new(h.Scrcpy()), AndroidID: h.AndroidID(), Network: networkOf(h),
			Progress: func(done, total int, title string) {
				if done < total {
					job.Report(api.Progress{Step: done + 1, Steps: total, Message: title})
				}
			},
		})
		android := h.Instance()
		report.Version, report.Runtime, report.Simulated = version.Version, android.Runtime, android.Simulated
		job.Output = &api.Output{Selftest: &report}
		if err := context.Cause(ctx); err != nil {
			return "", err
		}
		return verdict(report)
	})
}

// networkOf returns nil for an Android that has no sidecar.
func networkOf(h *farm.Handle) *selftest.Network {
	net := h.Instance().Net
	if net == nil {
		return nil
	}
	return &selftest.Network{Mode: net.Mode, Bait: sidecar.Bait(), Drill: func(ctx context.Context, send func() error) (selftest.Drill, error) {
		found, err := h.Drill(ctx, send)
		return selftest.Drill(found), err
	}}
}

func verdict(report api.SelftestReport) (string, error) {
	var failed []string
	for _, check := range report.Checks {
		if check.Status == api.CheckFail {
			failed = append(failed, check.ID)
		}
	}
	if len(failed) > 0 {
		return "", api.Errorf(api.CodeCommandFailed, "%d of %d checks failed: %s", len(failed), len(report.Checks), strings.Join(failed, ", "))
	}
	return fmt.Sprintf("none of %d checks failed", len(report.Checks)), nil
}
