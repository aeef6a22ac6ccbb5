package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

var errFLV = errors.New("malformed FLV")

// flvReader takes H.264 and AAC out of an FLV stream, in the form that Android's
// encoders give them.
type flvReader struct {
	r     *bufio.Reader
	begun bool
}

func (f *flvReader) next() (Packet, error) {
	const fileHeader, tagHeader, audioTag, videoTag = 9, 15, 8, 9 // a tag's header begins with the size of the last
	if !f.begun {
		f.begun = true
		if _, err := f.r.Discard(fileHeader); err != nil {
			return Packet{}, err
		}
	}
	for {
		var header [tagHeader]byte
		if _, err := io.ReadFull(f.r, header[:]); err != nil {
			return Packet{}, err
		}
		body := make([]byte, binary.BigEndian.Uint32(header[4:])&0xffffff)
		if _, err := io.ReadFull(f.r, body); err != nil {
			return Packet{}, err
		}
		const config, frame, keyFrame = 0, 1, 1
		switch kind := header[4]; {
		case kind == audioTag && len(body) > 2:
			return Packet{Config: body[1] == config, Data: body[2:]}, nil
		case kind == videoTag && len(body) > 5 && body[1] == config:
			data, err := parameterSets(body[5:])
			return Packet{Config: true, Data: data}, err
		case kind == videoTag && len(body) > 5 && body[1] == frame:
			data, err := slicesOf(body[5:])
			return Packet{Key: body[0]>>4 == keyFrame, Data: data}, err
		}
	}
}

const startCode = "\x00\x00\x00\x01"

// parameterSets turns an AVCDecoderConfigurationRecord into Annex B.
func parameterSets(record []byte) ([]byte, error) {
	var out []byte
	record = record[min(len(record), 5):]
	for range 2 { // the sequence's, and then the picture's
		if len(record) == 0 {
			return nil, errFLV
		}
		count := record[0] & 0x1f
		for record = record[1:]; count > 0; count-- {
			var unit []byte
			if unit, record = cutUnit(record, 2); unit == nil {
				return nil, errFLV
			}
			out = append(append(out, startCode...), unit...)
		}
	}
	return out, nil
}

// slicesOf turns a frame into Annex B, without the note that x264 leaves of itself.
func slicesOf(frame []byte) ([]byte, error) {
	const sei = 6
	var out []byte
	for len(frame) > 0 {
		var unit []byte
		if unit, frame = cutUnit(frame, 4); unit == nil {
			return nil, errFLV
		}
		if unit[0]&0x1f != sei {
			out = append(append(out, startCode...), unit...)
		}
	}
	return out, nil
}

// cutUnit cuts off a NAL unit that follows its length. It is nil if b holds none.
func cutUnit(b []byte, lengthSize int) (unit, rest []byte) {
	if len(b) < lengthSize {
		return nil, nil
	}
	var n uint64
	for _, digit := range b[:lengthSize] {
		n = n<<8 | uint64(digit)
	}
	if b = b[lengthSize:]; n == 0 || n > uint64(len(b)) {
		return nil, nil
	}
	return b[:n], b[n:]
}
