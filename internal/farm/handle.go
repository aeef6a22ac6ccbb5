package farm

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// reconnectGrace is how long a use waits for a connection that has just broken.
const reconnectGrace = 5 * time.Second

// Handle is one caller's access to one device. It outlasts a lost connection,
// and is revoked when the caller's grant ends, or the Android stops or changes hands: then its
// context ends, its streams are cut and it opens no more.
type Handle struct {
	android *android
	session *session
	caller  *auth.Caller
	use     Use
	life    context.Context
	tenure  *tenure
	release func()
}

// Release ends the access and closes what was opened under it.
func (h *Handle) Release() { h.release() }

// Caller returns whom the handle is for.
func (h *Handle) Caller() *auth.Caller { return h.caller }

// Context ends, with the reason as its cause, when the access does.
func (h *Handle) Context() context.Context { return h.life }

// Since returns when the Android last changed hands. What was kept of it before then is not for this handle's caller.
func (h *Handle) Since() time.Time { return h.tenure.began }

// Instance describes the Android.
func (h *Handle) Instance() api.Instance { return h.android.view(h.android.farm.opts.Config()) }

// AndroidID returns the one that the farm gave the Android as it started, or "" if it may have drawn its own.
func (h *Handle) AndroidID() string {
	plan := h.session.plan
	if h.android.info.Attached || plan.Spec.Device.AndroidID == "" && !h.android.farm.opts.Config().Device.RandomizeAndroidID {
		return ""
	}
	return plan.AndroidID
}

// Sleeps reports whether the device's screen turns off when it is left alone.
func (h *Handle) Sleeps() bool { return h.android.info.Attached }

// Device returns the Android's commands, run through this handle.
func (h *Handle) Device() *device.Device {
	settings := h.android.farm.opts.Config().Automation
	return h.session.device.Through(h).WithReadTimeout(settings.ReadTimeout.Duration()).WithReader(settings.HierarchyReader)
}

// Scrcpy returns the file of scrcpy's server that suits the Android.
func (h *Handle) Scrcpy() scrcpy.Jar {
	if own := h.android.info.ScrcpyServer; own != nil {
		return scrcpy.JarOf(own)
	}
	return scrcpy.Jar{SHA256: scrcpy.SHA256, Open: func(ctx context.Context) (io.ReadCloser, error) {
		return h.android.farm.opts.Helper(ctx, scrcpy.File)
	}}
}

// Enter implements device.Access.
func (h *Handle) Enter(ctx context.Context) (_ context.Context, leave func(), err error) {
	if _, err := h.link(ctx); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	untie := context.AfterFunc(h.life, func() { cancel(context.Cause(h.life)) })
	return ctx, func() { untie(); cancel(nil) }, nil
}

// Passive implements device.Access.
func (h *Handle) Passive() bool { return !h.caller.Has(api.ScopeOperate) }

// newDevice returns what the handles of a session share. Its own streams, which
// are the UiAutomator2 server's, go through a handle that is never released.
func (a *android) newDevice(s *session) *device.Device {
	own := &Handle{android: a, session: s, caller: auth.Daemon(), use: Act, life: context.Background(), tenure: forever}
	return device.NewWith(own, device.Options{
		Helper: a.farm.opts.Helper,
		Fallback: func(why error) {
			level := slog.LevelInfo
			if a.farm.opts.Config().Automation.HierarchyReader == uitree.ReaderServer {
				level = slog.LevelWarn
			}
			a.note(level, "reading the screen by dumps, without the UiAutomator2 server: %v", why)
		},
	})
}

// Probe returns what the device said of itself when it last connected.
func (h *Handle) Probe() device.Probe {
	h.android.mu.Lock()
	defer h.android.mu.Unlock()
	return h.android.probe
}

// Features implements adb.Opener.
func (h *Handle) Features() adb.Features {
	h.android.mu.Lock()
	defer h.android.mu.Unlock()
	return h.session.features
}

// Open implements adb.Opener.
func (h *Handle) Open(ctx context.Context, service string) (adb.Stream, error) {
	l, err := h.link(ctx)
	if err != nil {
		return nil, err
	}
	stream, err := l.conn.Open(ctx, service)
	if err != nil {
		return nil, err
	}
	return &revocableStream{Stream: stream, untie: context.AfterFunc(h.life, func() { stream.Close() })}, nil
}

// Reverse is adb.Conn.Reverse, until the access or the present connection ends.
func (h *Handle) Reverse(ctx context.Context, spec string, serve func(adb.Stream)) (adb.Reversal, error) {
	l, err := h.link(ctx)
	if err != nil {
		return nil, err
	}
	if err := h.android.notReversed(spec); err != nil {
		return nil, err
	}
	reversal, err := l.conn.Reverse(ctx, spec, func(stream adb.Stream) {
		// Each on its own, because connections can outlive their listener.
		defer context.AfterFunc(h.life, func() { stream.Close() })()
		serve(stream)
	})
	if err != nil {
		return nil, err
	}
	return &revocableReversal{Reversal: reversal, untie: context.AfterFunc(h.life, func() { reversal.Close() })}, nil
}

// Lost returns a channel that is closed when the present connection breaks.
func (h *Handle) Lost(ctx context.Context) (<-chan struct{}, error) {
	l, err := h.link(ctx)
	if err != nil {
		return nil, err
	}
	return l.conn.Done(), nil
}

// AwaitBoot returns once the Android is connected and booted, however long that takes.
func (h *Handle) AwaitBoot(ctx context.Context) error {
	return h.android.await(ctx, func() bool { return h.session.link != nil && h.session.link.conn.Err() == nil })
}

// Err says why the access has ended. It looks at the sources, because the
// handle's own context follows them a moment later.
func (h *Handle) Err() error {
	for _, err := range []error{h.caller.Err(), context.Cause(h.session.life), context.Cause(h.tenure.life), context.Cause(h.life)} {
		if err != nil {
			return err
		}
	}
	return nil
}

// link returns the present connection, if the handle may use it.
func (h *Handle) link(ctx context.Context) (*link, error) {
	a, s := h.android, h.session
	var l *link
	var why *api.Error
	grace, cancel := context.WithTimeout(ctx, reconnectGrace)
	defer cancel()
	waited := a.await(grace, func() bool {
		l, why = s.link, a.lastErr
		if l != nil && l.conn.Err() != nil {
			l = nil // broken, and its reconciler is about to find out
			return false
		}
		return !s.reconnecting || s.life.Err() != nil
	})
	switch err := h.Err(); {
	case err != nil:
		return nil, err
	case waited != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case l == nil && why != nil:
		return nil, api.Errorf(api.CodeDeviceUnavailable, "Android %d is not available: %w", a.id, why)
	case l == nil:
		return nil, api.Errorf(api.CodeDeviceUnavailable, "Android %d is still booting; `sf start %d` waits until it is ready", a.id, a.id)
	case h.use == Shell && l.probe.Root && !h.caller.Has(api.ScopeAdmin):
		return nil, api.Errorf(api.CodeForbidden, "the adbd of Android %d runs as root, which takes the scope admin; `adb unroot` makes it drop root", a.id)
	}
	return l, nil
}

type revocableStream struct {
	adb.Stream
	untie func() bool
}

func (s *revocableStream) Close() error {
	s.untie()
	return s.Stream.Close()
}

type revocableReversal struct {
	adb.Reversal
	untie func() bool
}

func (r *revocableReversal) Unlisten() error {
	r.untie()
	return r.Reversal.Unlisten()
}

func (r *revocableReversal) Close() error {
	r.untie()
	return r.Reversal.Close()
}
