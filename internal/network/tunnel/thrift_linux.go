package tunnel

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
	"golang.zx2c4.com/wireguard/conn"
	"golang.zx2c4.com/wireguard/tun"
)

const (
	thriftPeriod = 2 * time.Second
	// A period is quiet with fewer packets than this, and tidying is worth it after more.
	fewPackets = 64
)

// thrift gives back the memory that WireGuard used under load, once it is quiet.
//
// WireGuard's speed comes from batches: each of its readers waits with 128
// buffers of 64 KB, and more are pooled. They cost nothing until they are
// written to, and would then stay, at 16 MB and more.
type thrift struct {
	packets atomic.Int64
	// tidied counts the times that readers were asked to release their buffers.
	tidied atomic.Int64
	done   chan struct{}
}

func startThrift() *thrift {
	// With huge pages, one written byte would cost 2 MB.
	_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0)
	t := &thrift{done: make(chan struct{})}
	go t.run()
	return t
}

func (t *thrift) run() {
	ticker := time.NewTicker(thriftPeriod)
	defer ticker.Stop()
	for untidy := int64(fewPackets); ; { // an earlier connection's buffers count
		select {
		case <-t.done:
			return
		case <-ticker.C:
		}
		recent := t.packets.Swap(0)
		if untidy += recent; recent < fewPackets && untidy >= fewPackets {
			untidy = 0
			t.tidied.Add(1)
			runtime.GC() // a pool lets go at the second collection
			debug.FreeOSMemory()
		}
	}
}

func (t *thrift) stop() { t.done <- struct{}{} }

// reader returns what one reader is to read through. Only the reader knows when
// its buffers hold nothing, so it releases them itself, at its next packet or probe.
func (t *thrift) reader() func(buffers [][]byte, read func() (int, error)) (int, error) {
	seen := int64(-1)
	return func(buffers [][]byte, read func() (int, error)) (int, error) {
		if now := t.tidied.Load(); now != seen {
			seen = now
			for _, buffer := range buffers {
				release(buffer)
			}
		}
		n, err := read()
		t.packets.Add(int64(n))
		return n, err
	}
}

// release hands the kernel the whole pages of a buffer, which then read as zeros.
func release(buffer []byte) {
	page := os.Getpagesize()
	skip := -int(uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))) & (page - 1)
	if size := (len(buffer) - skip) &^ (page - 1); size > 0 {
		_ = unix.Madvise(buffer[skip:skip+size], unix.MADV_DONTNEED)
	}
}

type thriftyDevice struct {
	tun.Device
	mtu     int
	through func([][]byte, func() (int, error)) (int, error)
}

func (d *thriftyDevice) Read(buffers [][]byte, sizes []int, offset int) (int, error) {
	return d.through(buffers, func() (int, error) { return d.Device.Read(buffers, sizes, offset) })
}

func (d *thriftyDevice) Write(buffers [][]byte, offset int) (int, error) {
	forgetRest(buffers)
	return d.Device.Write(buffers, offset)
}

// forgetRest is for the list of a writer, which uses it again for each batch.
// Past its end are the buffers of the largest so far, which could never be freed.
func forgetRest(buffers [][]byte) { clear(buffers[len(buffers):cap(buffers)]) }

// MTU is the one that the Network is going to set.
func (d *thriftyDevice) MTU() (int, error) { return d.mtu, nil }

type thriftyBind struct {
	conn.Bind
	thrift *thrift
}

func (b *thriftyBind) Send(buffers [][]byte, to conn.Endpoint) error {
	forgetRest(buffers)
	return b.Bind.Send(buffers, to)
}

// Open leaves out the second reader, which is for IPv6: no server is reached by it.
func (b *thriftyBind) Open(port uint16) ([]conn.ReceiveFunc, uint16, error) {
	readers, port, err := b.Bind.Open(port)
	if err != nil {
		return nil, 0, err
	}
	through := b.thrift.reader()
	return []conn.ReceiveFunc{func(buffers [][]byte, sizes []int, from []conn.Endpoint) (int, error) {
		return through(buffers, func() (int, error) { return readers[0](buffers, sizes, from) })
	}}, port, nil
}
