package adb

import (
	"encoding/binary"
	"io"
)

// The commands of the wire protocol: four letters, read as a little-endian number.
const (
	cmdConnect = 0x4e584e43 // CNXN(version, largest payload, banner)
	cmdAuth    = 0x48545541 // AUTH(kind, 0, data)
	cmdTLS     = 0x534c5453 // STLS(version, 0)
	cmdOpen    = 0x4e45504f // OPEN(sender's id, 0, service)
	cmdOkay    = 0x59414b4f // OKAY(sender's id, receiver's id)
	cmdWrite   = 0x45545257 // WRTE(sender's id, receiver's id, data)
	cmdClose   = 0x45534c43 // CLSE(sender's id, receiver's id)
)

// The kinds of AUTH message.
const (
	authToken     = 1
	authSignature = 2
	authPublicKey = 3
)

const (
	versionChecksums = 0x01000000 // before Android 9
	versionCurrent   = 0x01000001

	headerSize = 24
	// minPayload is what every peer takes, and so the limit during a handshake.
	minPayload = 4 << 10
	maxPayload = 1 << 20
)

var le = binary.LittleEndian

// message is one unit of the wire protocol.
type message struct {
	command, arg0, arg1 uint32
	payload             *buffer // nil if empty
}

func (m message) data() []byte {
	if m.payload == nil {
		return nil
	}
	return m.payload.data
}

// dialect is what two peers have agreed on.
type dialect struct {
	maxPayload int
	checksums  bool
}

// negotiate returns the dialect to speak with the sender of a CNXN.
func negotiate(hello message) (dialect, error) {
	if hello.arg0 < versionChecksums || hello.arg1 < minPayload {
		return dialect{}, errorf(ErrProtocol, "the peer asks for version %#x with payloads of %d bytes", hello.arg0, hello.arg1)
	}
	return dialect{maxPayload: int(min(hello.arg1, maxPayload)), checksums: hello.arg0 < versionCurrent}, nil
}

func (d dialect) appendHeader(b []byte, m message) []byte {
	var sum uint32
	if d.checksums {
		sum = checksum(m.data())
	}
	for _, field := range [...]uint32{m.command, m.arg0, m.arg1, uint32(len(m.data())), sum, ^m.command} {
		b = le.AppendUint32(b, field)
	}
	return b
}

// read returns the next message. The caller owns its payload.
func (d dialect) read(r io.Reader) (message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return message{}, err
	}
	m := message{command: le.Uint32(header[0:]), arg0: le.Uint32(header[4:]), arg1: le.Uint32(header[8:])}
	size, sum, magic := le.Uint32(header[12:]), le.Uint32(header[16:]), le.Uint32(header[20:])
	switch {
	case magic != ^m.command:
		return message{}, errorf(ErrProtocol, "the peer sent %q, which is no ADB message", string(header[:]))
	case size > uint32(d.maxPayload):
		return message{}, errorf(ErrProtocol, "the peer sent a message of %d bytes, past the limit of %d", size, d.maxPayload)
	case size == 0:
		return m, nil
	}
	m.payload = newBuffer(int(size))
	if _, err := io.ReadFull(r, m.payload.data); err != nil {
		return message{}, err
	}
	if d.checksums && sum != checksum(m.data()) {
		return message{}, errorf(ErrProtocol, "a message has the wrong checksum")
	}
	return m, nil
}

func checksum(data []byte) (sum uint32) {
	for _, b := range data {
		sum += uint32(b)
	}
	return sum
}

func unexpected(m message) error {
	return errorf(ErrProtocol, "unexpected %q message", le.AppendUint32(nil, m.command))
}
