package adb

import (
	"context"
	"strings"
)

// MaxService is the length of the longest service string, and so bounds a shell
// command. It is what an adb server's four hex digits can count. Devices older
// than Android 7 take 4,095 bytes.
const MaxService = 0xffff

// checkService refuses a service string that would not arrive as it is.
func checkService(service string, limit int) error {
	switch {
	case service == "":
		return errorf(ErrRefused, "the service has no name")
	case len(service) > limit:
		return errorf(ErrRefused, "the request is %d bytes long, and the device takes at most %d", len(service), limit)
	case strings.HasPrefix(service, "abb:"), strings.HasPrefix(service, "abb_exec:"):
		return nil // their arguments are separated by NUL
	case strings.Contains(service, "\x00"):
		return errorf(ErrRefused, "the request holds a NUL byte, where the device would cut it short")
	}
	return nil
}

// checkForDevice refuses the services that act on the host. Open may be fed
// by someone else's client, and an adb server would obey "host:kill", or let
// "reverse:forward" reach any of the host's ports.
func checkForDevice(service string) error {
	if strings.HasPrefix(service, "host") || strings.HasPrefix(service, "reverse:") && service != "reverse:list-forward" {
		return errorf(ErrRefused, "%q acts on the host, not on the device", serviceName(service))
	}
	return nil
}

// serviceName names a service in an error without a command line, which may
// hold a secret.
func serviceName(service string) string {
	name, _, _ := strings.Cut(service, ":")
	if name == "tcp" || strings.HasPrefix(name, "local") {
		name = service
	}
	return printable(name)
}

// boundStream is a stream that closes when a context ends, and then reports
// the context's cause.
type boundStream struct {
	Stream
	ctx  context.Context
	stop func() bool
}

func openBound(ctx context.Context, device Opener, service string) (*boundStream, error) {
	s, err := device.Open(ctx, service)
	if err != nil {
		return nil, err
	}
	return bind(ctx, s), nil
}

func bind(ctx context.Context, s Stream) *boundStream {
	return &boundStream{Stream: s, ctx: ctx, stop: context.AfterFunc(ctx, func() { s.Close() })}
}

func (b *boundStream) Read(p []byte) (int, error) {
	n, err := b.Stream.Read(p)
	return n, causeOr(b.ctx, err)
}

func (b *boundStream) Write(p []byte) (int, error) {
	n, err := b.Stream.Write(p)
	return n, causeOr(b.ctx, err)
}

func (b *boundStream) Close() error {
	b.stop()
	return b.Stream.Close()
}

// causeOr blames a failure on the context, if that has ended.
func causeOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
