package proxy

import (
	"container/list"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	// maxNames is how many names have a placeholder; the least recently used
	// loses its own. It is far below the size of the range, so that an address
	// which an app remembers is not soon another name's.
	maxNames       = 4096
	placeholderTTL = 10 // seconds
)

// Placeholders returns the range from which names get an address when the proxy
// carries no DNS. TCP to it must be redirected like any other.
func Placeholders() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 19, 128, 0}), 17)
}

// names hands out placeholders.
type names struct {
	mu     sync.Mutex
	recent list.List // of placeholder, the latest first
	byName map[string]*list.Element
	byAddr map[netip.Addr]*list.Element
	next   uint32
}

type placeholder struct {
	name string
	addr netip.Addr
}

func newNames() *names {
	// It starts anywhere, because apps may hold the addresses of an earlier Proxy.
	return &names{byName: map[string]*list.Element{}, byAddr: map[netip.Addr]*list.Element{}, next: rand.Uint32()}
}

func (n *names) addrOf(name string) netip.Addr {
	n.mu.Lock()
	defer n.mu.Unlock()
	if entry, ok := n.byName[name]; ok {
		n.recent.MoveToFront(entry)
		return entry.Value.(placeholder).addr
	}
	if n.recent.Len() == maxNames {
		oldest := n.recent.Remove(n.recent.Back()).(placeholder)
		delete(n.byName, oldest.name)
		delete(n.byAddr, oldest.addr)
	}
	addr := n.freeAddr()
	entry := n.recent.PushFront(placeholder{name, addr})
	n.byName[name], n.byAddr[addr] = entry, entry
	return addr
}

func (n *names) freeAddr() netip.Addr {
	base, size := binary.BigEndian.Uint32(Placeholders().Addr().AsSlice()), uint32(1)<<(32-Placeholders().Bits())
	for {
		n.next++
		addr := netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, base+n.next%size)))
		if n.byAddr[addr] == nil {
			return addr
		}
	}
}

func (n *names) nameAt(addr netip.Addr) (string, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	entry, ok := n.byAddr[addr]
	if !ok {
		return "", false
	}
	n.recent.MoveToFront(entry)
	return entry.Value.(placeholder).name, true
}

// answer gives a public name a placeholder as its IPv4 address, and no other record.
func (n *names) answer(query []byte) ([]byte, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return nil, err
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, OpCode: header.OpCode, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	switch name := strings.TrimSuffix(question.Name.String(), "."); {
	case header.OpCode != 0 || question.Class != dnsmessage.ClassINET:
		reply.RCode = dnsmessage.RCodeNotImplemented
	case !isPublicName(name):
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: placeholderTTL},
			Body:   &dnsmessage.AResource{A: n.addrOf(strings.ToLower(name)).As4()},
		}}
	}
	return reply.Pack()
}

// isPublicName is false of a name that could break out of a request, or that
// the proxy would read as an address, as itself or as a neighbour.
func isPublicName(name string) bool {
	labels := strings.Split(name, ".")
	if len(name) > 253 || len(labels) < 2 || slices.Contains(labels, "") ||
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.") != "" {
		return false
	}
	top := strings.ToLower(labels[len(labels)-1])
	return top[0] >= 'a' && !slices.Contains([]string{"localhost", "localdomain", "local", "lan", "home", "internal", "arpa"}, top)
}
