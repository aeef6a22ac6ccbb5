package overlay

import (
	"context"
	"slices"
	"strings"
)

// Stack is overlays that are layered in order, as one.
type Stack []Dir

// Names is Dir.Names of each.
func (s Stack) Names() (all []string, err error) {
	for _, d := range s {
		names, err := d.Names()
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return all, nil
}

// Stamp is like Dir.Stamp. An overlay that is empty has no part in it.
func (s Stack) Stamp() (string, error) {
	stamps := make([]string, len(s))
	for i, d := range s {
		var err error
		if stamps[i], err = d.Stamp(); err != nil {
			return "", err
		}
	}
	return strings.Join(slices.DeleteFunc(stamps, func(stamp string) bool { return stamp == "" }), "+"), nil
}

// Read checks them all.
func (s Stack) Read(ctx context.Context) (*Plan, error) {
	p := new(Plan)
	for _, d := range s {
		names, err := d.Names()
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if err := p.scan(ctx, source{name, d.path(name)}); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}
