package teach

import (
	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Programs lists the trained programs.
func (s *Service) Programs(caller *auth.Caller) (api.ProgramList, error) {
	if err := caller.Require(api.ScopeRead, "list programs"); err != nil {
		return api.ProgramList{}, err
	}
	list := s.opts.Programs.List()
	for i := range list {
		list[i] = shownTo(caller, list[i])
	}
	return api.ProgramList{Programs: list}, nil
}

// Program returns a program with its flow.
func (s *Service) Program(caller *auth.Caller, slug string) (api.Program, error) {
	if err := caller.Require(api.ScopeRead, "read a program"); err != nil {
		return api.Program{}, err
	}
	p, err := s.opts.Programs.Get(slug)
	p.ProgramInfo = shownTo(caller, p.ProgramInfo)
	return p, err
}

func shownTo(caller *auth.Caller, p api.ProgramInfo) api.ProgramInfo {
	if !caller.Has(api.ScopeAdmin) {
		p.File = ""
	}
	return p
}

// ProgramShot returns the PNG that one of a program's steps names.
func (s *Service) ProgramShot(caller *auth.Caller, slug, file string) ([]byte, error) {
	if err := caller.Require(api.ScopeRead, "read a program"); err != nil {
		return nil, err
	}
	return s.opts.Programs.Shot(slug, file)
}

// RemoveProgram deletes a program. Its dataset stays.
func (s *Service) RemoveProgram(caller *auth.Caller, slug string) (api.Program, error) {
	if err := caller.Require(api.ScopeAdmin, "remove a program"); err != nil {
		return api.Program{}, err
	}
	defer s.opts.Events.Changed(api.TopicPrograms, api.TopicDatasets)
	return s.opts.Programs.Remove(slug)
}
