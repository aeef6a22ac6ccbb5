package adb

import (
	"io"
	"math"
)

// ShellID says what a packet of the shell v2 protocol carries.
type ShellID byte

// The kinds of shell packet.
const (
	ShellStdin      ShellID = 0
	ShellStdout     ShellID = 1
	ShellStderr     ShellID = 2
	ShellExit       ShellID = 3 // one byte: the exit code
	ShellCloseStdin ShellID = 4
	ShellResize     ShellID = 5 // "ROWSxCOLS,XPIXELSxYPIXELS"
)

const shellHeaderSize = 5

// WriteShellPacket writes data under one id. Each packet takes a single Write,
// so goroutines may share a Stream.
func WriteShellPacket(w io.Writer, id ShellID, data []byte) error {
	for {
		size := min(len(data), maxPayload-shellHeaderSize)
		b := newBuffer(shellHeaderSize + size)
		b.data[0] = byte(id)
		le.PutUint32(b.data[1:], uint32(size))
		copy(b.data[shellHeaderSize:], data)
		_, err := w.Write(b.data)
		b.release()
		if data = data[size:]; err != nil || len(data) == 0 {
			return err
		}
	}
}

// ShellWriter returns a writer that wraps all it is given in packets of one id.
func ShellWriter(w io.Writer, id ShellID) io.Writer { return shellWriter{w, id} }

type shellWriter struct {
	w  io.Writer
	id ShellID
}

func (s shellWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if err := WriteShellPacket(s.w, s.id, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// ShellReader reads shell packets in the manner of archive/tar: Next moves to a
// packet, and Read gives its data. No packet is held in memory.
type ShellReader struct {
	r    io.Reader
	left int
}

// NewShellReader returns a reader of the packets in r.
func NewShellReader(r io.Reader) *ShellReader { return &ShellReader{r: r} }

// Next skips what is left of the current packet and returns the id of the next.
// It returns io.EOF if the stream ends between packets.
func (s *ShellReader) Next() (ShellID, error) {
	if s.left > 0 {
		if _, err := io.Copy(io.Discard, s); err != nil {
			return 0, err
		}
	}
	var header [shellHeaderSize]byte
	if _, err := io.ReadFull(s.r, header[:]); err == io.EOF {
		return 0, err
	} else if err != nil {
		return 0, cutShort(err)
	}
	id, size := ShellID(header[0]), le.Uint32(header[1:])
	if id > ShellResize || size > math.MaxInt32 || id == ShellExit && size != 1 {
		return 0, errorf(ErrProtocol, "%q is no shell packet", header[:])
	}
	s.left = int(size)
	return id, nil
}

// Read returns io.EOF at the end of the current packet.
func (s *ShellReader) Read(p []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err := s.r.Read(p[:min(len(p), s.left)])
	if s.left -= n; s.left == 0 {
		return n, nil
	}
	return n, cutShort(err)
}
