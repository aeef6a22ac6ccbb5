package steer

import "context"

type guide struct{ Options }

// New returns the Pilot's Steerer.
func New(opts Options) Steerer { return &guide{opts} }

func (g *guide) Next(context.Context, Sight) (Action, error) { return Action{}, ErrBadAnswer }
func (g *guide) Did(Sight, Action, Sight)                    {}
func (g *guide) Refused(Action, string)                      {}
func (g *guide) Reached([]int)                               {}
