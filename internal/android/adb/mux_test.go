package adb

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// peer is the far end of a connection, played message by message.
type peer struct {
	handshake
	t testing.TB
}

func (p peer) say(command, arg0, arg1 uint32, data string) {
	p.t.Helper()
	check(p.t, p.send(command, arg0, arg1, []byte(data)))
}

func (p peer) expect(command uint32) message {
	p.t.Helper()
	m, err := dialect{maxPayload: maxPayload}.read(p)
	if err != nil || m.command != command {
		p.t.Fatalf("expected %q, got %+v, %v", le.AppendUint32(nil, command), m, err)
	}
	return m
}

// drain reads all that comes until the connection ends.
func (p peer) drain() { go func() { _, _ = io.Copy(io.Discard, p) }() }

// async runs f, and returns a function to call once for its results.
func async[T any](f func() (T, error)) func() (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	return func() (T, error) {
		err := <-done
		return value, err
	}
}

func pipe(t testing.TB) (net.Conn, peer) {
	near, far := net.Pipe()
	t.Cleanup(func() { far.Close() })
	return near, peer{handshake{far}, t}
}

// scriptedDevice returns a Conn to a peer that has just shaken hands.
func scriptedDevice(t testing.TB, version, payload uint32) (Conn, peer) {
	near, p := pipe(t)
	connect := async(func() (Conn, error) { return Connect(t.Context(), near, Options{}) })
	p.expect(cmdConnect)
	p.say(cmdConnect, version, payload, "device::features=shell_v2;\x00")
	conn := must(connect())
	t.Cleanup(func() { conn.Close() })
	return conn, p
}

// opened returns a stream whose id is local on our side and 1000 more on the peer's.
func opened(c Conn, p peer) (s Stream, local uint32) {
	open := async(func() (Stream, error) { return c.Open(context.Background(), "tcp:1") })
	local = p.expect(cmdOpen).arg0
	p.say(cmdOkay, local+1000, local, "")
	return must(open()), local
}

func TestOldDeviceGetsChecksumsAndSmallPayloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p := scriptedDevice(t, versionChecksums, minPayload)
		s, id := opened(c, p)
		write := async(func() (int, error) { return s.Write(bytes.Repeat([]byte{2}, 5000)) })
		for _, size := range []int{minPayload, 5000 - minPayload} {
			raw := make([]byte, headerSize+size)
			must(io.ReadFull(p, raw))
			if length, sum := le.Uint32(raw[12:]), le.Uint32(raw[16:]); length != uint32(size) || sum != 2*length {
				t.Errorf("a WRTE of %d bytes has the checksum %d", length, sum)
			}
			p.say(cmdOkay, id+1000, id, "")
		}
		must(write())
		_, err := c.Open(t.Context(), "exec:"+string(bytes.Repeat([]byte("x"), minPayload)))
		wantError(t, err, ErrRefused)

		unsummed := message{command: cmdWrite, arg0: id + 1000, arg1: id, payload: bufferOf([]byte("x"))}
		must(p.Write(append(dialect{}.appendHeader(nil, unsummed), 'x')))
		<-c.Done()
		wantError(t, c.Err(), ErrProtocol)
	})
}

func TestGarbageEndsTheConnection(t *testing.T) {
	tooLarge := dialect{}.appendHeader(nil, message{command: cmdWrite, payload: &buffer{data: make([]byte, maxPayload+1)}})
	for _, garbage := range [][]byte{noise(headerSize), tooLarge, dialect{}.appendHeader(nil, message{command: cmdAuth})} {
		c, p := scriptedDevice(t, versionCurrent, maxPayload)
		s, _ := opened(c, p)
		must(p.Write(garbage))
		_, err := io.ReadAll(s)
		wantError(t, err, ErrProtocol)
	}
}

func TestALostConnectionIsNoCleanEnd(t *testing.T) {
	c, p := scriptedDevice(t, versionCurrent, maxPayload)
	whole, wholeID := opened(c, p)
	cut, cutID := opened(c, p)
	p.drain()
	p.say(cmdWrite, wholeID+1000, wholeID, "all")
	p.say(cmdClose, 0, wholeID, "") // as old versions of adbd close
	p.say(cmdWrite, cutID+1000, cutID, "part")
	p.Close()
	<-c.Done()
	if got, err := io.ReadAll(whole); string(got) != "all" || err != nil {
		t.Errorf("the stream that was closed gave %q, %v", got, err)
	}
	if got, err := io.ReadAll(cut); string(got) != "part" || !errors.Is(err, ErrClosed) || errors.Is(err, io.EOF) {
		t.Errorf("the stream that was cut gave %q, %v", got, err)
	}
}

func TestADeviceThatStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p := scriptedDevice(t, versionCurrent, maxPayload)
		s, _ := opened(c, p)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.Open(ctx, "tcp:2")
		wantError(t, err, context.DeadlineExceeded)
		_, err = s.Write(make([]byte, 2*maxPayload))
		wantError(t, err, ErrClosed)

		c, p = scriptedDevice(t, versionCurrent, maxPayload)
		s, _ = opened(c, p)
		write := async(func() (int, error) { return s.Write(make([]byte, 2*maxPayload)) })
		synctest.Wait()
		start := time.Now()
		s.Close()
		_, err = write()
		wantError(t, err, net.ErrClosed)
		if c.Close(); time.Since(start) > flushTimeout {
			t.Errorf("closing waited for %v", time.Since(start))
		}
	})
}

func TestAnAbandonedOpenIsClosedWhenAnswered(t *testing.T) {
	c, p := scriptedDevice(t, versionCurrent, maxPayload)
	ctx, cancel := context.WithCancel(t.Context())
	open := async(func() (Stream, error) { return c.Open(ctx, "tcp:1") })
	id := p.expect(cmdOpen).arg0
	cancel()
	_, err := open()
	wantError(t, err, context.Canceled)
	p.say(cmdOkay, 77, id, "")
	if m := p.expect(cmdClose); m.arg1 != 77 {
		t.Errorf("got %+v", m)
	}
}

func TestAStreamThatIgnoresBackPressureIsEndedAlone(t *testing.T) {
	c, p := scriptedDevice(t, versionCurrent, maxPayload)
	flooded, id := opened(c, p)
	other, otherID := opened(c, p)
	p.drain()
	payload := string(make([]byte, maxPayload))
	for range streamHardLimit/maxPayload + 2 {
		p.say(cmdWrite, id+1000, id, payload)
	}
	p.say(cmdWrite, otherID+1000, otherID, "x")
	must(other.Read(make([]byte, 1)))
	if n, err := io.Copy(io.Discard, flooded); n != streamHardLimit || !errors.Is(err, ErrProtocol) {
		t.Errorf("the flooded stream kept %d bytes, then %v", n, err)
	}
	if held := c.(*client).mux.buffered; held != 0 {
		t.Errorf("%d bytes are still accounted for", held)
	}
}

func TestASlowReaderHoldsBackItsSenderOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int64
		c := pipeDevice(t, nil, serving(func(_ context.Context, s Stream) {
			for chunk := make([]byte, 64<<10); ; sent.Add(int64(len(chunk))) {
				if _, err := s.Write(chunk); err != nil {
					return
				}
			}
		}))
		must(c.Open(t.Context(), "slow:"))
		synctest.Wait()
		if n := sent.Load(); n == 0 || n > streamSoftLimit+maxPayload {
			t.Errorf("%d bytes were sent to a stream that nobody reads", n)
		}
		must(io.CopyN(io.Discard, must(c.Open(t.Context(), "fast:")), 4<<20))
	})
}

func TestADeviceOpensOnlyWhatWasReversed(t *testing.T) {
	c, p := scriptedDevice(t, versionCurrent, maxPayload)
	reverse := async(func() (Reversal, error) { return c.Reverse(t.Context(), "tcp:8080", func(Stream) {}) })
	request := p.expect(cmdOpen)
	_, target, _ := bytes.Cut(request.data(), []byte(";"))
	p.say(cmdOkay, 9, request.arg0, "")
	p.say(cmdWrite, 9, request.arg0, "OKAY")
	p.expect(cmdOkay)
	p.say(cmdClose, 9, request.arg0, "")
	p.expect(cmdClose)
	must(reverse())
	for _, service := range []string{backend(t, "x"), "tcp:8080", "shell:id", "localabstract:superfarm-"} {
		p.say(cmdOpen, 10, 0, service)
		if m := p.expect(cmdClose); m.arg0 != 0 || m.arg1 != 10 {
			t.Errorf("%s: %+v", service, m)
		}
	}
	p.say(cmdOpen, 11, 0, string(target))
	p.expect(cmdOkay)
	p.drain()
}

func TestAPeerThatProvokesAnswersAndReadsNone(t *testing.T) {
	c, p := scriptedDevice(t, versionCurrent, maxPayload)
	_, _ = p.Write(bytes.Repeat(dialect{}.appendHeader(nil, message{command: cmdOpen, arg0: 1}), 3*maxQueued))
	<-c.Done()
	wantError(t, c.Err(), ErrProtocol)
}

func TestAClientHasABoundedNumberOfStreams(t *testing.T) {
	c := pipeDevice(t, nil, serving(func(ctx context.Context, _ Stream) { <-ctx.Done() }))
	var last Stream
	for range maxStreams {
		last = must(c.Open(t.Context(), "wait:"))
	}
	_, err := c.Open(t.Context(), "wait:")
	wantError(t, err, ErrRefused)
	last.Close()
	eventually(t, "there is room again", func() bool {
		_, err := c.Open(t.Context(), "wait:")
		return err == nil
	})
}

func TestIdleConnectionsAreCheap(t *testing.T) {
	const count = 200
	measure := func() (heap, goroutines int) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc), runtime.NumGoroutine()
	}
	data := noise(100 << 10)
	heapBefore, goroutinesBefore := measure()
	for range count {
		s := must(pipeDevice(t, nil, serving(func(_ context.Context, s Stream) { echo(s) })).Open(t.Context(), "echo:"))
		echoes(s, data)
		s.Close()
	}
	eventually(t, "each end has one goroutine", func() bool { return runtime.NumGoroutine() <= goroutinesBefore+2*count })
	heap, _ := measure()
	if each := (heap - heapBefore) / count; each > 16<<10 {
		t.Errorf("both ends of an idle connection hold %d bytes", each)
	}
}

func TestSpliceDeliversLastWordsToAChattySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		data, received := noise(2<<20), make(chan []byte)
		upstream := pipeDevice(t, nil, serving(func(_ context.Context, s Stream) {
			time.Sleep(time.Minute)
			_, _ = s.Write(make([]byte, 8<<20)) // to a client that has closed
			time.Sleep(time.Minute)
			got, _ := io.ReadAll(s)
			received <- got
		}))
		s := must(pipeDevice(t, nil, relayTo(upstream)).Open(t.Context(), "late:"))
		data = append(data, data...)
		must(s.Write(data))
		s.Close()
		if got := <-received; !bytes.Equal(got, data) {
			t.Errorf("%d of %d bytes arrived", len(got), len(data))
		}
	})
}

func TestSpliceEndsWhenAClientLeavesADeviceThatNeverReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hungUp := make(chan struct{})
		upstream := pipeDevice(t, nil, serving(func(ctx context.Context, _ Stream) {
			<-ctx.Done()
			close(hungUp)
		}))
		c := pipeDevice(t, nil, relayTo(upstream))
		s := must(c.Open(t.Context(), "deaf:"))
		write := async(func() (int64, error) { return io.Copy(s, endless{}) })
		synctest.Wait()
		c.Close()
		<-hungUp
		_, err := write()
		wantError(t, err, ErrClosed)
	})
}

// Between the end of a connection and the closing of its socket, a request may
// still arrive. The peer must learn that the line is gone, not that it was refused.
func TestAnEndingConnectionRefusesNothing(t *testing.T) {
	for _, ending := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			near, p := pipe(t)
			m := newMux(near, dialect{maxPayload: maxPayload})
			go m.run(t.Context(), func(context.Context, string) (func(context.Context, Stream), error) { return nil, ErrRefused })
			if ending {
				m.cancel(errClosedHere)
			}
			p.say(cmdOpen, 7, 0, "shell:\x00")
			synctest.Wait()
			go m.close()
			if answer, err := m.dialect.read(p); (err != nil) != ending {
				t.Errorf("ending: %v, and the peer got %+v, %v", ending, answer, err)
			}
		})
	}
}
