package adb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// serverConn is a Conn through an adb server. Each stream is a TCP connection
// to the server, and one more follows the device's state.
type serverConn struct {
	server   Server
	features Features
	// switchTo turns a connection over to the device; about starts a question on it.
	switchTo, about string
	reversals       reversals

	ctx    context.Context // ends with the Conn, and its cause says why
	cancel context.CancelCauseFunc
	mu     sync.Mutex // orders the start of a goroutine with Close
	tasks  sync.WaitGroup
}

// Connect returns a connection to one of the server's devices. It ends when the
// device leaves the state "device", and is never revived by its return.
func (s Server) Connect(ctx context.Context, serial string) (Conn, error) {
	tracker, list, err := s.firstAnswer(ctx, "host:track-devices-l")
	if err != nil {
		return nil, err
	}
	c := &serverConn{server: s}
	device, err := c.attach(ctx, parseDevices(list), serial)
	if err != nil {
		tracker.Close()
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.tasks.Go(func() {
		err := s.follow(c.ctx, tracker, func(devices []DeviceEntry) {
			i := slices.IndexFunc(devices, func(d DeviceEntry) bool {
				return d.Serial == serial && d.TransportID == device.TransportID
			})
			if i < 0 {
				c.end(errorf(ErrNoDevice, "%s was disconnected", printable(serial)))
			} else if err := devices[i].Err(); err != nil {
				c.end(err)
			}
		})
		c.end(err)
	})
	return c, nil
}

func (c *serverConn) attach(ctx context.Context, devices []DeviceEntry, serial string) (DeviceEntry, error) {
	devices = slices.DeleteFunc(devices, func(d DeviceEntry) bool { return d.Serial != serial })
	switch {
	case len(devices) == 0:
		return DeviceEntry{}, errorf(ErrNoDevice, "`adb devices` does not list %q", serial)
	case len(devices) > 1:
		return DeviceEntry{}, errorf(ErrNoDevice, "%d devices have the serial %q: unplug all but one", len(devices), serial)
	}
	device := devices[0]
	if err := device.Err(); err != nil {
		return device, err
	}
	// An id, unlike a serial, cannot come to mean another device.
	c.switchTo, c.about = "host:transport:"+serial, "host-serial:"+serial+":"
	if id := device.TransportID; id != 0 {
		c.switchTo, c.about = fmt.Sprintf("host:transport-id:%d", id), fmt.Sprintf("host-transport-id:%d:", id)
	}
	list, err := c.server.query(ctx, c.about+"features")
	c.features = parseFeatures(list)
	return device, err
}

func (c *serverConn) end(reason error) { c.cancel(errorf(ErrClosed, "%w", reason)) }

func (c *serverConn) Features() Features    { return c.features }
func (c *serverConn) Done() <-chan struct{} { return c.ctx.Done() }
func (c *serverConn) Err() error            { return context.Cause(c.ctx) }

// verify ends the Conn if the device has gone. The server closes a stream in
// the same way whether the device closed it or was lost, and tells trackers later.
func (c *serverConn) verify(ctx context.Context) error {
	if _, err := c.server.query(ctx, c.about+"get-state"); err != nil && ctx.Err() == nil {
		c.end(err)
	}
	return c.Err()
}

func (c *serverConn) Open(ctx context.Context, service string) (Stream, error) {
	if err := checkForDevice(service); err != nil {
		return nil, err
	}
	return c.open(ctx, service)
}

func (c *serverConn) open(ctx context.Context, service string) (Stream, error) {
	// The server aborts on a service that does not fit the device's payloads.
	limit := MaxService
	if !c.features.Has("shell_v2") {
		limit = minPayload - 1
	}
	if err := checkService(service, limit); err != nil {
		return nil, err
	}
	if err := c.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.ctx, func() { cancel(c.Err()) })()
	conn, err := c.server.call(ctx, c.switchTo, service)
	if err != nil {
		if ctx.Err() == nil && c.verify(ctx) != nil {
			err = c.Err()
		}
		return nil, err
	}
	return c.adopt(conn), nil
}

// Reverse has the server connect to a loopback listener of ours, so the server
// must run on this computer. Other local users can connect to that listener too.
func (c *serverConn) Reverse(ctx context.Context, spec string, serve func(Stream)) (Reversal, error) {
	if host, _, _ := net.SplitHostPort(c.server.Address); host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, errorf(ErrRefused, "a reversed port needs an adb server on this computer, not at %s", c.server.Address)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(c.ctx, func() { listener.Close() })
	target := fmt.Sprintf("tcp:%d", listener.Addr().(*net.TCPAddr).Port)
	r := c.reversals.prepare(c.open, spec, target, serve, func() {
		stop()
		listener.Close()
	})
	c.start(func() {
		for {
			conn, err := listener.AcceptTCP()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil { // out of descriptors, for now
				time.Sleep(50 * time.Millisecond)
				continue
			}
			s := c.adopt(conn) // closes with the Conn, should start refuse
			serve := r.accept()
			c.start(func() { serve(c.ctx, s) })
		}
	})
	return r.listen(ctx)
}

// start runs a task that Close waits for, unless the Conn has ended.
func (c *serverConn) start(task func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() == nil {
		c.tasks.Go(task)
	}
}

func (c *serverConn) Close() error {
	// The device's listeners belong to the server's connection, which stays.
	// Left there, they would lead to whoever takes our ports next.
	var closing sync.WaitGroup
	for _, r := range c.reversals.specs.Range {
		closing.Go(func() { r.(*reversal).Close() })
	}
	closing.Wait()
	c.mu.Lock()
	c.cancel(errClosedHere)
	c.mu.Unlock()
	c.tasks.Wait()
	return nil
}

// serverStream is a stream of a serverConn.
type serverStream struct {
	owner *serverConn
	conn  *net.TCPConn
	life  context.Context // ends on Close and with the owner
	end   context.CancelCauseFunc
}

func (c *serverConn) adopt(conn *net.TCPConn) *serverStream {
	s := &serverStream{owner: c, conn: conn}
	s.life, s.end = context.WithCancelCause(c.ctx)
	context.AfterFunc(s.life, func() { conn.Close() })
	return s
}

func (s *serverStream) lifetime() context.Context { return s.life }

func (s *serverStream) Read(p []byte) (int, error) {
	n, err := s.conn.Read(p)
	return n, s.explain(err, io.EOF)
}

func (s *serverStream) Write(p []byte) (int, error) {
	n, err := s.conn.Write(p)
	return n, s.explain(err, errPeerClosed)
}

// explain returns ifClosed when it was the device that ended the stream.
func (s *serverStream) explain(err, ifClosed error) error {
	switch {
	case err == nil:
		return nil
	case s.life.Err() != nil || s.owner.verify(s.life) != nil || s.life.Err() != nil:
		return context.Cause(s.life)
	}
	return ifClosed
}

// CloseWrite has the server close the stream once it has passed on what was written.
func (s *serverStream) CloseWrite() error { return s.conn.CloseWrite() }

func (s *serverStream) Close() error {
	s.end(errStreamClosed)
	s.conn.Close()
	return nil
}
