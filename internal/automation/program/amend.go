package program

import (
	"path/filepath"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
)

// Amendment is a new flow for a program, made of the one that it had.
type Amendment struct {
	// Base is the Digest of the flow that it was made of.
	Base    string `json:"base_sha256"`
	Flow    string `json:"flow"`
	Summary string `json:"summary"`
	// Steps and Variables describe the new flow. Steps is nil if program.json did not describe the old one.
	Steps     []api.ProgramStep `json:"steps,omitempty"`
	Variables []string          `json:"variables,omitempty"`
}

// Amend replaces a program's flow, unless that has changed since the amendment
// was made, and keeps the old one beside it. A program that was edited stays so.
func (s *Store) Amend(slug, session string, a Amendment) (api.ProgramRepair, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text, err := s.FlowText(slug)
	if err != nil {
		return api.ProgramRepair{}, err
	}
	if Digest(string(text)) != a.Base {
		return api.ProgramRepair{}, api.Errorf(api.CodeConflict, "the flow of the program %s has changed since the repair %s read it, so nothing was written; run `sf ai pilot repair %[1]s` again", slug, session)
	}
	dir := filepath.Join(s.dir, slug)
	done := api.ProgramRepair{Session: session, Summary: a.Summary, Applied: time.Now().UTC()}
	if done.Kept, err = keepCopy(dir, "before-repair"); err != nil {
		return done, err
	}
	// The flow goes first. If the record never follows, the program counts as edited, which is true enough.
	if err := atomicfile.Write(filepath.Join(dir, flowFile), []byte(a.Flow), 0o600); err != nil {
		return done, err
	}
	r, unreadable := s.record(slug)
	if unreadable != nil {
		return done, nil // a program can do without a record, and one that cannot be read is left as it is
	}
	if r.Digest == a.Base && a.Steps != nil {
		r.Digest, r.Steps, r.Variables = Digest(a.Flow), a.Steps, append([]string{}, a.Variables...)
	}
	r.Repairs = append(r.Repairs, done)
	return done, atomicfile.WriteJSON(filepath.Join(dir, recordFile), r, "  ")
}
