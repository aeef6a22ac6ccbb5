package tool

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

// A frame is its kind, its length in three bytes, and that many bytes.
const (
	frameData    = 'd'
	frameMessage = 'm' // JSON, which also ends the data before it

	maxFrame = 256 << 10
)

func writeFrame(w io.Writer, kind byte, data []byte) error {
	_, err := w.Write(binary.BigEndian.AppendUint32(nil, uint32(kind)<<24|uint32(len(data))))
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// frames writes data frames.
type frames struct{ w io.Writer }

func (f frames) Write(data []byte) (n int, err error) {
	for part := range slices.Chunk(data, maxFrame) {
		if err := writeFrame(f.w, frameData, part); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

// receive copies data to w until a message comes.
func receive(r io.Reader, w io.Writer, message any) error {
	buffer := make([]byte, maxFrame)
	for {
		if _, err := io.ReadFull(r, buffer[:4]); err != nil {
			return err
		}
		kind, size := buffer[0], binary.BigEndian.Uint32(buffer)&0xffffff
		if size > maxFrame || kind != frameData && kind != frameMessage {
			return errors.New("this is no frame")
		}
		if _, err := io.ReadFull(r, buffer[:size]); err != nil {
			return err
		}
		if kind == frameMessage {
			return json.Unmarshal(buffer[:size], message)
		}
		if _, err := w.Write(buffer[:size]); err != nil {
			return err
		}
	}
}

// watchedReader and watchedWriter keep their errors, to tell them from the connection's.
type (
	watchedReader struct {
		r   io.Reader
		err error
	}
	watchedWriter struct {
		w   io.Writer
		err error
	}
)

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	if err != io.EOF {
		w.err = err
	}
	return n, err
}

func (w *watchedWriter) Write(p []byte) (n int, _ error) {
	n, w.err = w.w.Write(p)
	return n, w.err
}
