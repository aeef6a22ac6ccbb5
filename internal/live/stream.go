package live

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/internal/android/scrcpy"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// firstPicture is how soon a server that has started must show something.
	firstPicture = 10 * time.Second
	// keyFrameGap is the least time between two restarts of the encoder, which every viewer sees as a hitch.
	keyFrameGap = 2 * time.Second
)

// stream is one Android's video.
type stream struct {
	service *Service
	fan     *fan
	// shape stands for the screen's present size and turn: it is replaced whenever
	// either may have changed, and is nil while no video would tell.
	shape atomic.Pointer[Format]

	mu      sync.Mutex
	opts    scrcpy.Options
	restart context.CancelCauseFunc
}

func newStream(s *Service, opts scrcpy.Options) *stream {
	return &stream{service: s, fan: newFan(), opts: opts, restart: func(error) {}}
}

// configure starts the server again if it runs with other options.
func (st *stream) configure(opts scrcpy.Options) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if !reflect.DeepEqual(st.opts, opts) {
		st.opts = opts
		st.fan.forget()
		st.restart(errRestart)
	}
}

func (st *stream) run(h *farm.Handle) error {
	return keep(h, func(ctx context.Context) (bool, error) { return st.serve(ctx, h) })
}

// serve passes on the pictures of one server.
func (st *stream) serve(ctx context.Context, h *farm.Handle) (worked bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	st.mu.Lock()
	opts := st.opts
	st.restart = cancel
	st.mu.Unlock()
	session, err := st.service.launch(ctx, h, opts)
	if err != nil {
		return false, cmp.Or(context.Cause(ctx), err)
	}
	var asking sync.WaitGroup
	defer func() {
		cancel(nil)
		session.Close()
		asking.Wait()
		st.shape.Store(nil)
		st.fan.forget()
	}()
	late := time.AfterFunc(firstPicture, func() {
		cancel(fmt.Errorf("scrcpy's server sent no picture within %s; the screen may be off", firstPicture))
	})
	defer late.Stop()

	var pictures assembler
	for {
		packet, err := session.Video.Next()
		if err != nil {
			return worked, cmp.Or(context.Cause(ctx), err)
		}
		if packet.Width > 0 {
			st.shape.Store(&Format{Width: packet.Width, Height: packet.Height})
		}
		p, err := pictures.add(packet)
		if err != nil {
			return worked, err
		} else if p == nil {
			continue
		}
		st.fan.publish(p)
		if !worked {
			worked = true
			late.Stop()
			asking.Go(func() { st.askForKeyFrames(ctx, session.Control) })
		}
	}
}

// askForKeyFrames serves viewers who can decode nothing until one comes. Left to
// itself, the encoder makes one every ten seconds, and none of a still screen.
func (st *stream) askForKeyFrames(ctx context.Context, control *scrcpy.Control) {
	for {
		for st.fan.starving() {
			if control.Send(scrcpy.ResetVideo{}) != nil || pause.For(ctx, keyFrameGap) != nil {
				return
			}
		}
		select {
		case <-st.fan.wanted:
		case <-ctx.Done():
			return
		}
	}
}

// assembler makes pictures of a server's packets.
type assembler struct {
	format Format
	// keyed says that there has been a key frame since the format last changed.
	keyed bool
}

// add returns the picture that a packet is, or nil if it is none or cannot be decoded.
func (a *assembler) add(packet scrcpy.Packet) (*Picture, error) {
	switch {
	case packet.Width > 0:
		*a = assembler{format: Format{Width: packet.Width, Height: packet.Height}}
		return nil, nil
	case packet.Config:
		// A few encoders give the two sets in a packet each.
		if codec, first := scrcpy.Codec(packet.Data); first {
			a.format.Codec, a.format.Config, a.keyed = codec, string(packet.Data), false
		} else if !a.keyed && len(a.format.Config)+len(packet.Data) <= maxParameterSets {
			a.format.Config += string(packet.Data)
		}
		return nil, nil
	case len(packet.Data) == 0, !packet.Key && !a.keyed:
		return nil, nil
	}
	if packet.Key {
		if codec, whole := scrcpy.Codec(packet.Data); whole {
			a.format.Codec = codec
		} else {
			packet.Data = slices.Concat([]byte(a.format.Config), packet.Data)
		}
		if a.format.Codec == "" || a.format.Width == 0 {
			return nil, fmt.Errorf("%w: a key frame came before its size or its parameter sets", scrcpy.ErrProtocol)
		}
		a.keyed = true
	}
	return &Picture{Data: packet.Data, Key: packet.Key, PTS: packet.PTS, At: time.Now(), Format: a.format}, nil
}

// maxParameterSets bounds what a device can have put before each key frame.
const maxParameterSets = 64 << 10
