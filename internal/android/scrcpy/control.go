package scrcpy

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"sync"
)

const (
	replyClipboard = 0
	replyAck       = 1
	replyUHID      = 2
)

// Reply is what a server sends on the control socket: the Sequence of a
// SetClipboard that is done or, with Ack 0, the clipboard.
type Reply struct {
	Ack       uint64
	Clipboard string
}

// Control is a server's socket for input.
type Control struct {
	r       *bufio.Reader
	explain func(error) error

	mu sync.Mutex
	w  io.Writer
}

func newControl(socket io.ReadWriter, explain func(error) error) *Control {
	return &Control{r: bufio.NewReader(socket), w: socket, explain: explain}
}

// Send writes messages as one. It is safe for concurrent use, and blocks while the server does not read.
func (c *Control) Send(messages ...Message) error {
	var b []byte
	for _, m := range messages {
		b = m.appendTo(b)
	}
	c.mu.Lock()
	_, err := c.w.Write(b)
	c.mu.Unlock()
	if err != nil {
		return c.explain(err)
	}
	return nil
}

// Receive returns the next reply. An error is final, and holds what the server said of its end.
func (c *Control) Receive() (Reply, error) {
	reply, err := c.receive()
	if err != nil {
		return Reply{}, c.explain(err)
	}
	return reply, nil
}

func (c *Control) receive() (Reply, error) {
	for {
		kind, err := c.r.ReadByte()
		if err != nil {
			return Reply{}, err
		}
		switch kind {
		case replyClipboard:
			text, err := c.readText()
			return Reply{Clipboard: text}, err
		case replyAck:
			var reply Reply
			if err := binary.Read(c.r, binary.BigEndian, &reply.Ack); err != nil || reply.Ack != 0 {
				return reply, err
			}
		case replyUHID:
			var head struct{ ID, Size uint16 }
			if err := binary.Read(c.r, binary.BigEndian, &head); err != nil {
				return Reply{}, err
			}
			if _, err := c.r.Discard(int(head.Size)); err != nil {
				return Reply{}, err
			}
		default:
			return Reply{}, fmt.Errorf("%w: a message of type %d", ErrProtocol, kind)
		}
	}
}

func (c *Control) readText() (string, error) {
	var size uint32
	if err := binary.Read(c.r, binary.BigEndian, &size); err != nil {
		return "", err
	}
	if size > maxMessage-5 {
		return "", fmt.Errorf("%w: a clipboard of %d bytes", ErrProtocol, size)
	}
	text := make([]byte, size)
	_, err := io.ReadFull(c.r, text)
	return strings.ToValidUTF8(string(text), "\uFFFD"), err
}
