package wan

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// A Query is a question that a resolver got.
type Query struct {
	// Network is "tcp" or "udp".
	Network  string
	From, To netip.Addr
	// Name is in lower case, with no final dot.
	Name string
	Type dnsmessage.Type
}

// Queries returns the questions so far.
func (w *WAN) Queries() []Query {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.queries)
}

// SetName gives a name its addresses. With none, the name does not exist.
func (w *WAN) SetName(name string, addresses ...netip.Addr) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.names[name] = addresses
}

func (w *WAN) lookUp(q Query) []netip.Addr {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queries = append(w.queries, q)
	found, set := w.names[q.Name]
	if !set && strings.HasSuffix(q.Name, ".test") {
		return []netip.Addr{netip.MustParseAddr(Site), netip.MustParseAddr(Site6)}
	}
	return found
}

// answer returns nil for what is no question.
func (w *WAN) answer(call Call) []byte {
	var asked dnsmessage.Message
	if asked.Unpack([]byte(call.Text)) != nil || len(asked.Questions) != 1 {
		return nil
	}
	q := asked.Questions[0]
	found := w.lookUp(Query{call.Network, call.From, call.To, strings.ToLower(strings.TrimSuffix(q.Name.String(), ".")), q.Type})
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: asked.ID, Response: true, RecursionDesired: asked.RecursionDesired, RecursionAvailable: true},
		Questions: asked.Questions,
	}
	if len(found) == 0 {
		reply.RCode = dnsmessage.RCodeNameError
	}
	header := dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET, TTL: 1}
	for _, address := range found {
		switch {
		case q.Type == dnsmessage.TypeA && address.Is4():
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: address.As4()}})
		case q.Type == dnsmessage.TypeAAAA && address.Is6():
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: address.As16()}})
		}
	}
	packed, _ := reply.Pack()
	return packed
}

func (w *WAN) answerStream(conn net.Conn) {
	for {
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		question := make([]byte, size)
		if _, err := io.ReadFull(conn, question); err != nil {
			return
		}
		reply := w.answer(newCall(conn.RemoteAddr(), conn.LocalAddr(), question))
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}
