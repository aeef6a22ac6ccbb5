//go:build linux

package router

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	nlsocket "github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// firewall is the namespace's whole nftables ruleset.
type firewall struct {
	// The connection is kept: closing one that has changed rules is slow.
	conn   *nftables.Conn
	socket *nlsocket.Conn

	loaded []*chain
	// The kernel counts transactions. While the count is the one that ours made,
	// nobody has changed anything.
	generation uint32
	// earlier has what the tallied chains counted before they were last loaded.
	earlier map[string]int
}

func ourTable() *nftables.Table {
	return &nftables.Table{Name: "superfarm", Family: nftables.TableFamilyINet}
}

// hold makes these chains the ruleset, and reports whether they were not.
func (f *firewall) hold(chains []*chain) (touched bool, err error) {
	for range 3 { // somebody may change it as it is read back
		if touched, err = f.replace(chains); err == nil {
			return touched, nil
		}
		if f.conn != nil { // which may hold answers that were not read
			_ = f.conn.CloseLasting()
		}
		*f = firewall{earlier: f.earlier}
	}
	return true, fmt.Errorf("loading the firewall, which takes Linux 5.9 with nftables: %w", err)
}

func (f *firewall) replace(chains []*chain) (touched bool, err error) {
	if f.conn == nil {
		f.conn, err = nftables.New(nftables.AsLasting(), nftables.WithSockOptions(func(socket *nlsocket.Conn) error {
			const room = 16 << 20 // a limit: a transaction is one message, and each rule is echoed
			f.socket = socket
			return errors.Join(socket.SetReadBuffer(room), socket.SetWriteBuffer(room))
		}))
		if err != nil {
			return false, err
		}
	}
	before, err := f.count()
	if err != nil || before == f.generation && reflect.DeepEqual(chains, f.loaded) {
		return false, err
	}

	f.conn.FlushRuleset()
	table := f.conn.AddTable(ourTable())
	for _, c := range chains {
		head := c.Chain
		head.Table = table
		f.conn.AddChain(&head)
		for _, rule := range c.rules {
			f.conn.AddRule(&nftables.Rule{Table: table, Chain: &head, Exprs: rule})
		}
	}
	f.carryOver(chains) // as late as can be
	if err := f.conn.Flush(); err != nil {
		return true, err
	}
	if err := f.readBack(table, chains); err != nil {
		return true, err
	}
	if f.generation, err = f.count(); err == nil && f.generation != before+1 {
		err = errors.New("something else is changing it")
	}
	f.loaded = chains
	return true, err
}

// readBack checks that each chain is hooked as it should be, and has all its rules.
func (f *firewall) readBack(table *nftables.Table, chains []*chain) error {
	live, err := f.conn.ListChainsOfTableFamily(table.Family)
	if err != nil {
		return err
	}
	for _, c := range chains {
		i := slices.IndexFunc(live, func(l *nftables.Chain) bool { return l.Name == c.Name })
		if i < 0 {
			return fmt.Errorf("the chain %s is missing", c.Name)
		}
		rules, err := f.conn.GetRules(table, live[i])
		if err != nil {
			return err
		}
		if live[i].Table = nil; !reflect.DeepEqual(*live[i], c.Chain) || len(rules) != len(c.rules) {
			return fmt.Errorf("the chain %s is not as it was loaded", c.Name)
		}
	}
	return nil
}

// carryOver keeps the counts that loading these chains would erase, and forgets the others.
func (f *firewall) carryOver(chains []*chain) {
	totals := map[string]int{}
	for _, c := range chains {
		if c.tallied {
			totals[c.Name], _ = f.counted(c.Name) // no count is worth leaving the rules unloaded
		}
	}
	f.earlier = totals
}

// counted returns how many packets the counters of a tallied chain have seen since it was first loaded.
func (f *firewall) counted(name string) (packets int, err error) {
	packets = f.earlier[name]
	rules, err := f.conn.GetRules(ourTable(), &nftables.Chain{Name: name})
	for _, rule := range rules {
		for _, part := range rule.Exprs {
			if counter, ok := part.(*expr.Counter); ok {
				packets += int(counter.Packets)
			}
		}
	}
	return packets, err
}

// count returns the ruleset's generation.
func (f *firewall) count() (uint32, error) {
	const header = 4 // struct nfgenmsg
	answers, err := f.socket.Execute(nlsocket.Message{
		Header: nlsocket.Header{Type: unix.NFNL_SUBSYS_NFTABLES<<8 | unix.NFT_MSG_GETGEN, Flags: nlsocket.Request},
		Data:   make([]byte, header),
	})
	if err != nil {
		return 0, err
	}
	for _, answer := range answers {
		attrs, _ := nlsocket.UnmarshalAttributes(answer.Data[header:])
		for _, attr := range attrs {
			if attr.Type == unix.NFTA_GEN_ID {
				return binary.BigEndian.Uint32(attr.Data), nil
			}
		}
	}
	return 0, errors.New("the kernel does not say which generation its rules are")
}
