//go:build linux

package router

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/internal/network/tunnel"
)

// clause is a part of a firewall rule, as nft would compile it.
type clause = []expr.Any

const (
	tcp = unix.IPPROTO_TCP
	udp = unix.IPPROTO_UDP
)

func protoOf(e tunnel.Endpoint) byte {
	if e.Proto == "tcp" {
		return tcp
	}
	return udp
}

func equal(load expr.Any, value ...byte) clause {
	return clause{load, &expr.Cmp{Register: 1, Data: value}}
}

func masked(load expr.Any, mask []byte, op expr.CmpOp, value []byte) clause {
	return clause{
		load,
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: uint32(len(mask)), Mask: mask, Xor: make([]byte, len(mask))},
		&expr.Cmp{Op: op, Register: 1, Data: value},
	}
}

func meta(key expr.MetaKey) expr.Any { return &expr.Meta{Key: key, Register: 1} }

func transport(offset, size uint32) expr.Any {
	return &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: offset, Len: size}
}

func iif(name string) clause { return equal(meta(expr.MetaKeyIIFNAME), []byte(name+"\x00")...) }
func oif(name string) clause { return equal(meta(expr.MetaKeyOIFNAME), []byte(name+"\x00")...) }
func proto(p byte) clause    { return equal(meta(expr.MetaKeyL4PROTO), p) }

func familyLike(addr netip.Addr) clause {
	if addr.Is4() {
		return equal(meta(expr.MetaKeyNFPROTO), unix.NFPROTO_IPV4)
	}
	return equal(meta(expr.MetaKeyNFPROTO), unix.NFPROTO_IPV6)
}

func from(p netip.Prefix) clause { return address(p, 12, 8) }
func to(p netip.Prefix) clause   { return address(p, 16, 24) }

func address(p netip.Prefix, offset4, offset6 uint32) clause {
	mask := net.CIDRMask(p.Bits(), p.Addr().BitLen())
	load := &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset6, Len: uint32(len(mask))}
	if p.Addr().Is4() {
		load.Offset = offset4
	}
	return slices.Concat(familyLike(p.Addr()), masked(load, mask, expr.CmpOpEq, p.Masked().Addr().AsSlice()))
}

func sport(p byte, port uint16) clause {
	return slices.Concat(proto(p), equal(transport(0, 2), binary.BigEndian.AppendUint16(nil, port)...))
}

func dport(p byte, port uint16) clause {
	return slices.Concat(proto(p), equal(transport(2, 2), binary.BigEndian.AppendUint16(nil, port)...))
}

const flagSYN, flagACK = 0x02, 0x10

// midstream matches any TCP segment but one that opens a connection.
func midstream() clause {
	return slices.Concat(proto(tcp), masked(transport(13, 1), []byte{flagSYN | flagACK}, expr.CmpOpNeq, []byte{flagSYN}))
}

func icmp6(kind byte) clause {
	return slices.Concat(proto(unix.IPPROTO_ICMPV6), equal(transport(0, 1), kind))
}

func tracked(key expr.CtKey, bits uint32) clause {
	return masked(&expr.Ct{Key: key, Register: 1}, binary.NativeEndian.AppendUint32(nil, bits), expr.CmpOpNeq, make([]byte, 4))
}

func state(bits uint32) clause { return tracked(expr.CtKeySTATE, bits) }
func known() clause            { return state(expr.CtStateBitESTABLISHED | expr.CtStateBitRELATED) }

func redirected() clause {
	const dstNAT = 1 << 5 // IPS_DST_NAT
	return tracked(expr.CtKeySTATUS, dstNAT)
}

func masqueraded() clause {
	const srcNAT = 1 << 4 // IPS_SRC_NAT
	return tracked(expr.CtKeySTATUS, srcNAT)
}

func count() clause            { return clause{&expr.Counter{}} }
func accept() clause           { return clause{&expr.Verdict{Kind: expr.VerdictAccept}} }
func drop() clause             { return clause{&expr.Verdict{Kind: expr.VerdictDrop}} }
func goTo(chain string) clause { return clause{&expr.Verdict{Kind: expr.VerdictGoto, Chain: chain}} }
func masquerade() clause       { return clause{&expr.Masq{}} }
func reset() clause            { return clause{&expr.Reject{Type: unix.NFT_REJECT_TCP_RST}} }

func prohibit() clause {
	return clause{&expr.Reject{Type: unix.NFT_REJECT_ICMPX_UNREACH, Code: unix.NFT_REJECT_ICMPX_ADMIN_PROHIBITED}}
}

func redirect(port uint16) clause {
	return clause{&expr.Immediate{Register: 1, Data: binary.BigEndian.AppendUint16(nil, port)}, &expr.Redir{RegisterProtoMin: 1}}
}

// clampMSS is "tcp flags syn tcp option maxseg size set rt mtu".
func clampMSS() clause {
	return lowerMSS(&expr.Rt{Register: 1, Key: expr.RtTCPMSS}, &expr.Byteorder{SourceRegister: 1, DestRegister: 1, Op: expr.ByteorderHton, Len: 2, Size: 2})
}

// fitMSS makes TCP over IPv4 keep to an MTU.
func fitMSS(mtu int) clause {
	const headers = 40
	return lowerMSS(&expr.Immediate{Register: 1, Data: binary.BigEndian.AppendUint16(nil, uint16(mtu-headers))})
}

func lowerMSS(load ...expr.Any) clause {
	const maxseg = 2
	return slices.Concat(proto(tcp), masked(transport(13, 1), []byte{flagSYN}, expr.CmpOpNeq, []byte{0}), load, clause{
		&expr.Exthdr{SourceRegister: 1, Op: expr.ExthdrOpTcpopt, Type: maxseg, Offset: 2, Len: 2},
	})
}
