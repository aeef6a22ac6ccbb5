package adb

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"strings"
	"sync"
)

// Options say how to authenticate to a device.
type Options struct {
	// Keys are tried in turn. If the device trusts none, the first is offered.
	Keys []*Key
	// OnPrompt is called when our public key has been offered, and someone
	// must accept it on the device. Connect waits for that until its context ends.
	OnPrompt func()
}

// Dial connects to the adbd at a TCP address.
func Dial(ctx context.Context, address string, options Options) (Conn, error) {
	dialer := net.Dialer{Timeout: handshakeTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, errorf(ErrOffline, "%w", err)
	}
	return Connect(ctx, conn, options)
}

// Connect speaks to the adbd at the other end of conn, which it owns from now
// on. The context bounds the handshake only. An idle Conn costs one goroutine.
func Connect(ctx context.Context, conn net.Conn, options Options) (Conn, error) {
	c := &client{targets: map[string]*reversal{}}
	var err error
	c.mux, err = shake(ctx, conn, func(h handshake) (dialect, error) {
		hello, err := options.greet(h)
		if err != nil {
			return dialect{}, err
		}
		var state string
		if state, c.features = parseBanner(hello.data()); state != "device" {
			return dialect{}, errorf(ErrOffline, "it is in %q mode, not running Android", printable(state))
		}
		return negotiate(hello)
	})
	if err != nil {
		return nil, err
	}
	c.reader.Go(func() { c.mux.run(context.Background(), c.handle) })
	return c, nil
}

// greet introduces the host and authenticates it, and returns the device's CNXN.
func (o Options) greet(h handshake) (message, error) {
	banner := "host::features=" + strings.Join(serviceFeatures, ",")
	if err := h.send(cmdConnect, versionCurrent, maxPayload, []byte(banner)); err != nil {
		return message{}, err
	}
	for untried := o.Keys; ; untried = untried[1:] {
		m, err := h.receive()
		switch {
		case err != nil || m.command == cmdConnect:
			return m, err
		case m.command == cmdTLS:
			return m, errorf(ErrUnauthorized, "this is a Wireless debugging port, which needs pairing: "+
				"run `adb pair` and `adb connect`, then attach the device through the adb server")
		case m.command != cmdAuth || m.arg0 != authToken || len(m.data()) != tokenSize:
			return m, unexpected(m)
		case len(untried) == 0:
			return o.offerKey(h)
		}
		signature, err := untried[0].sign(m.data())
		if err != nil {
			return m, err
		}
		if err := h.send(cmdAuth, authSignature, 0, signature); err != nil {
			return m, err
		}
	}
}

// offerKey has the device ask its user about our key, and waits for consent.
func (o Options) offerKey(h handshake) (message, error) {
	if len(o.Keys) == 0 {
		return message{}, errorf(ErrUnauthorized, "the device asks for a key, and there is none")
	}
	key := o.Keys[0].Public()
	if err := h.send(cmdAuth, authPublicKey, 0, []byte(key.String()+"\x00")); err != nil {
		return message{}, err
	}
	if o.OnPrompt != nil {
		o.OnPrompt()
	}
	allow(h, 0)
	m, err := h.receive()
	if errors.Is(err, ErrProtocol) || err == nil && m.command == cmdConnect {
		return m, err
	}
	return m, errorf(ErrUnauthorized, "unlock the device and allow debugging for the key %s", key.Fingerprint())
}

// client is a Conn straight to adbd.
type client struct {
	mux       *mux
	features  Features
	reader    sync.WaitGroup
	reversals reversals

	mu      sync.Mutex
	targets map[string]*reversal // the only services that the device may open
}

func (c *client) Features() Features    { return c.features }
func (c *client) Done() <-chan struct{} { return c.mux.ctx.Done() }
func (c *client) Err() error            { return context.Cause(c.mux.ctx) }

func (c *client) Open(ctx context.Context, service string) (Stream, error) {
	if err := checkForDevice(service); err != nil {
		return nil, err
	}
	return c.mux.open(ctx, service)
}

func (c *client) Close() error {
	c.mux.close()
	c.reader.Wait()
	return nil
}

// Reverse gives the device a made-up name to open. No socket of the host stands
// behind it, so a device can reach nothing but serve.
func (c *client) Reverse(ctx context.Context, spec string, serve func(Stream)) (Reversal, error) {
	target := "localabstract:superfarm-" + rand.Text()
	r := c.reversals.prepare(c.mux.open, spec, target, serve, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.targets, target)
	})
	c.mu.Lock()
	c.targets[target] = r
	c.mu.Unlock()
	return r.listen(ctx)
}

func (c *client) handle(_ context.Context, service string) (func(context.Context, Stream), error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, ok := c.targets[service]
	if !ok {
		return nil, ErrRefused
	}
	return r.accept(), nil
}
