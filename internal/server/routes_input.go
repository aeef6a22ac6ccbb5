package server

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/live"
)

// maxLiveInput has room for the longest paste, with every character escaped.
const maxLiveInput = 2 << 20

type inputQuery struct {
	Selector string `query:"selector" required:"true" doc:"The Androids, which are picked once, when the socket opens."`
}

func (s *Server) serveInput(ctx context.Context, k *socket, in *inputQuery) error {
	input, err := s.Live.OpenInput(k.caller, in.Selector)
	if err != nil {
		return err
	}
	defer input.Close()
	// Recorded here and not by the route, so that the line names the Androids.
	x := exchangeOf(ctx)
	x.audit.Androids = input.IDs()
	s.record(x, http.StatusSwitchingProtocols)

	hearing, stop := context.WithCancelCause(ctx)
	heard := make(chan struct{})
	go func() { defer close(heard); stop(hearInput(hearing, k, input)) }()
	defer func() { stop(nil); <-heard }()
	for {
		notice, err := input.Next(hearing)
		if err == nil {
			err = k.send(ctx, notice)
		}
		if err != nil {
			return err
		}
	}
}

func hearInput(ctx context.Context, k *socket, input *live.Input) error {
	for {
		m, err := k.receive(ctx)
		if err != nil {
			return err
		}
		var event api.LiveInput
		// The decoder's own error could quote what was typed.
		if json.Unmarshal(m.data, &event) != nil {
			return api.Errorf(api.CodeBadRequest, `a message to this socket is JSON such as {"type": "touch", "action": "down", "x": 0.5, "y": 0.5}`)
		}
		input.Send(event)
	}
}
