package adb

import "sync"

// buffer is a payload on loan from a pool, so that a transfer allocates
// nothing and an idle connection holds nothing.
type buffer struct {
	data []byte
	pool *sync.Pool
}

const smallestBuffer = 1 << 10

// pools holds buffers of 1 KiB, 4 KiB and so on up to maxPayload.
var pools [6]sync.Pool

// newBuffer returns a buffer whose data has the given length, at most maxPayload.
func newBuffer(length int) *buffer {
	class, capacity := 0, smallestBuffer
	for capacity < length {
		class, capacity = class+1, capacity*4
	}
	b, ok := pools[class].Get().(*buffer)
	if !ok {
		b = &buffer{data: make([]byte, capacity), pool: &pools[class]}
	}
	b.data = b.data[:length]
	return b
}

func bufferOf(data []byte) *buffer {
	b := newBuffer(len(data))
	copy(b.data, data)
	return b
}

// release gives the buffer back. It does nothing to a nil one.
func (b *buffer) release() {
	if b != nil {
		b.pool.Put(b)
	}
}
