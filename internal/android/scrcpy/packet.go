package scrcpy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"
)

var (
	// ErrProtocol is in the error for bytes that no server of this version sends.
	ErrProtocol = errors.New("scrcpy's server broke its protocol")
	// ErrDisabled is in the error of a stream that the device cannot give, such as sound before Android 11.
	ErrDisabled = errors.New("scrcpy's server cannot capture it")
)

// The limits on what a device claims.
const (
	MaxPacket = 16 << 20
	maxConfig = 64 << 10
	maxSide   = 16384
)

const (
	codecH264 = 0x68323634 // "h264"
	codecRaw  = 0x00726177 // "raw"

	flagSession = 1 << 63
	flagConfig  = 1 << 62
	flagKey     = 1 << 61
	// maxPTS is the most microseconds that a time.Duration holds.
	maxPTS = (1<<63 - 1) / 1000
)

// Packet is one message of a video or of sound.
type Packet struct {
	// Width and Height are set, and nothing else, when the encoder starts: at
	// first, after a turn of the screen and after ResetVideo.
	Width, Height int
	// Config marks H.264's parameter sets, and Key a picture that needs none before it.
	Config, Key bool
	// PTS is by the device's clock.
	PTS  time.Duration
	Data []byte
}

// Reader reads the video's socket, or the sound's.
type Reader struct {
	r       *bufio.Reader
	codec   uint32
	begun   bool
	header  [12]byte
	explain func(error) error
}

func newReader(r io.Reader, codec uint32, explain func(error) error) *Reader {
	return &Reader{r: bufio.NewReaderSize(r, 16<<10), codec: codec, explain: explain}
}

// Next returns the next packet, whose Data is the caller's to keep. An error is
// final, and holds what the server said of its end.
func (r *Reader) Next() (Packet, error) {
	p, err := r.next()
	if err != nil {
		return Packet{}, r.explain(err)
	}
	return p, nil
}

func (r *Reader) next() (Packet, error) {
	if !r.begun {
		if err := r.readCodec(); err != nil {
			return Packet{}, err
		}
		r.begun = true
	}
	if _, err := io.ReadFull(r.r, r.header[:]); err != nil {
		return Packet{}, err
	}
	head, size := binary.BigEndian.Uint64(r.header[:]), binary.BigEndian.Uint32(r.header[8:])
	if head&flagSession != 0 {
		width, height := binary.BigEndian.Uint32(r.header[4:]), size
		if r.codec != codecH264 || min(width, height) == 0 || max(width, height) > maxSide {
			return Packet{}, fmt.Errorf("%w: a video of %dx%d", ErrProtocol, width, height)
		}
		return Packet{Width: int(width), Height: int(height)}, nil
	}
	p := Packet{Config: head&flagConfig != 0, Key: head&flagKey != 0, PTS: time.Duration(min(head&(flagKey-1), maxPTS)) * time.Microsecond}
	if size > MaxPacket || p.Config && size > maxConfig {
		return Packet{}, fmt.Errorf("%w: a packet of %d bytes", ErrProtocol, size)
	}
	p.Data = make([]byte, size)
	_, err := io.ReadFull(r.r, p.Data)
	return p, err
}

func (r *Reader) readCodec() error {
	if _, err := io.ReadFull(r.r, r.header[:4]); err != nil {
		return err
	}
	switch id := binary.BigEndian.Uint32(r.header[:]); id {
	case r.codec:
		return nil
	case 0, 1: // not possible here, and not as configured
		return ErrDisabled
	default:
		return fmt.Errorf("%w: the codec %q was not asked for", ErrProtocol, r.header[:4])
	}
}
