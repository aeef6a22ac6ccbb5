package flow

import (
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// doubts returns what pasting seems to have changed under some keys, once those
// have been read. A screen may well show curly quotes, so a doubt is listed among
// the mistakes only on a line that has one already, as its likely cause.
func (p *parser) doubts(m mapping, keys ...string) (all []*yamldoc.Error) {
	for _, key := range keys {
		all = append(all, yamldoc.Doubts(m.get(key))...)
	}
	all = all[:min(len(all), maxProblems)]
	for _, d := range all {
		if slices.ContainsFunc(p.problems, func(q api.Problem) bool { return q.Line == d.Line }) {
			p.reportYAML(d)
		}
	}
	return all
}

func placeDoubts(file string, doubts []*yamldoc.Error) (warnings []string) {
	for _, d := range doubts {
		warnings = append(warnings, Placed(api.Problem{File: file, Line: d.Line, Column: d.Column, Message: d.Message}))
	}
	return warnings
}
