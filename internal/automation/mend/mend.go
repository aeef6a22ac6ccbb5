// Package mend finds an element that its step no longer names: by a learned fix, or by asking a model.
package mend

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// Options is what a Service needs.
type Options struct {
	Home   home.Dir
	Config func() *config.Config
	Log    *slog.Logger
	Events *event.Hub
	// Model opens the profile that automation.llm is.
	Model func() (*llm.Client, error)
}

// Service keeps the learned fixes, and asks the model.
type Service struct {
	opts   Options
	memory memory
}

// New returns a Service.
func New(opts Options) *Service {
	return &Service{opts: opts, memory: memory{path: opts.Home.Path("automation", "memory", "fixes.jsonl")}}
}

// Mender returns what a run turns to when an element is missing. It takes no
// caller, since the run has been checked.
func (s *Service) Mender() engine.Mender { return mender{s} }

type mender struct{ *Service }

func (m mender) Suggest(ctx context.Context, stuck engine.Stuck) (engine.Suggestion, error) {
	settings := m.opts.Config().Automation
	if settings.LearnFixes {
		if suggestion, err := m.recall(stuck, settings.MatchThreshold); err != nil || suggestion.Node != nil {
			return suggestion, err
		}
	}
	if settings.LLM.Provider == noProvider {
		return engine.Suggestion{}, nil
	}
	return m.consult(ctx, stuck, settings)
}

// recall returns the element on which the step's fixes agree. A step may have
// several: one for each screen that it is taken on, or for each language.
func (s *Service) recall(stuck engine.Stuck, threshold float64) (found engine.Suggestion, err error) {
	fixes, err := s.memory.list()
	for _, f := range fixes {
		if !f.isFor(stuck) {
			continue
		}
		switch n := match.Find(f.Like, stuck.Tree, threshold).Node; {
		case n == nil:
		case found.Node != nil && found.Node != n:
			return engine.Suggestion{}, nil
		default:
			found = engine.Suggestion{Node: n, Source: api.FixLearned, Reason: "an earlier run passed with it (fix " + f.ID + ")"}
		}
	}
	return found, err
}

func (f fix) isFor(stuck engine.Stuck) bool {
	return f.Flow == stuck.Flow && f.Package == stuck.Package && f.Step == stuck.Step && f.Old == stuck.Element
}

func (m mender) Confirm(stuck engine.Stuck, with engine.Suggestion) {
	if with.Source != api.FixModel || with.Node == nil || !m.opts.Config().Automation.LearnFixes {
		return
	}
	name, _ := element.Name(stuck.Tree, with.Node)
	f := fix{
		Version: version,
		LearnedFix: api.LearnedFix{
			Flow: stuck.Flow, Package: stuck.Package, Step: stuck.Step, Old: stuck.Element,
			New: stuck.Scrub(name.String()), Learned: time.Now().UTC().Truncate(time.Second),
		},
		Like: match.DescribeWithout(stuck.Tree, with.Node, stuck.Scrub),
	}
	// Androids that learn the same thing make one fix.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []any{f.Flow, f.Package, f.Step, f.Old, f.New, f.Like.Screen}))
	f.ID = hex.EncodeToString(sum[:4])
	defer m.opts.Events.Changed(api.TopicFixes)
	if err := m.memory.add(f); err != nil {
		m.opts.Log.Warn("a fix was not kept", "flow", f.Flow, "error", err)
	}
}

// Fixes lists the learned fixes.
func (s *Service) Fixes(caller *auth.Caller) (api.LearnedFixList, error) {
	if err := check(caller, api.ScopeRead, "list learned fixes"); err != nil {
		return api.LearnedFixList{}, err
	}
	return listOf(s.memory.list())
}

// Forget deletes a learned fix, and returns it.
func (s *Service) Forget(caller *auth.Caller, id string) (api.LearnedFixList, error) {
	if err := check(caller, api.ScopeAdmin, "forget a learned fix"); err != nil {
		return api.LearnedFixList{}, err
	}
	defer s.opts.Events.Changed(api.TopicFixes)
	gone, err := s.memory.remove(id)
	if err == nil && len(gone) == 0 {
		err = api.Errorf(api.CodeNotFound, "there is no learned fix %.40q; `sf auto fixes` lists them", id)
	}
	return listOf(gone, err)
}

// ForgetAll deletes every learned fix, and returns them.
func (s *Service) ForgetAll(caller *auth.Caller) (api.LearnedFixList, error) {
	if err := check(caller, api.ScopeAdmin, "forget learned fixes"); err != nil {
		return api.LearnedFixList{}, err
	}
	defer s.opts.Events.Changed(api.TopicFixes)
	return listOf(s.memory.clear())
}

func check(caller *auth.Caller, scope api.Scope, what string) error {
	if err := caller.Require(scope, what); err != nil {
		return err
	}
	if !caller.ReachesAll() {
		return api.Errorf(api.CodeForbidden, "learned fixes come from the screens of the whole farm, and this token is held to some Androids; a run's report has its own")
	}
	return nil
}

func listOf(fixes []fix, err error) (api.LearnedFixList, error) {
	list := api.LearnedFixList{Fixes: slices.Grow([]api.LearnedFix{}, len(fixes))}
	for _, f := range fixes {
		list.Fixes = append(list.Fixes, f.LearnedFix)
	}
	return list, err
}
