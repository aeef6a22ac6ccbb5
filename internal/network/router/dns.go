//go:build linux

package router

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/network/sidecar"
)

// What the inside can make the forwarder hold.
const (
	maxQueries = 256
	maxStreams = 32
	streamIdle = 10 * time.Second
)

var errNoWay = errors.New("there is no way out")

// serveDNS starts the inside's resolver, which keeps no cache: what one exit
// was told must not be used at the next.
func (r *router) serveDNS(ctx context.Context, group *errgroup.Group) error {
	at := netip.AddrPortFrom(r.site.inside().addr4.Addr(), dnsPort)
	packets, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(at))
	if err != nil {
		return fmt.Errorf("serving DNS: %w", err)
	}
	context.AfterFunc(ctx, func() { packets.Close() })
	streams, err := net.Listen("tcp4", at.String())
	if err != nil {
		return fmt.Errorf("serving DNS: %w", err)
	}
	streams = netutil.LimitListener(streams, maxStreams)
	context.AfterFunc(ctx, func() { streams.Close() })
	for _, serve := range []func() error{
		func() error { return r.servePackets(packets) },
		func() error { return r.serveStreams(streams) },
	} {
		group.Go(func() error {
			if err := serve(); ctx.Err() == nil {
				return fmt.Errorf("serving DNS: %w", err)
			}
			return nil
		})
	}
	return nil
}

func (r *router) servePackets(conn *net.UDPConn) error {
	var queries errgroup.Group
	queries.SetLimit(maxQueries)
	inside := r.site.inside().addr4
	for buffer := make([]byte, maxPacket); ; {
		n, client, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return err
		}
		if !inside.Contains(client.Addr()) {
			continue
		}
		query := append([]byte(nil), buffer[:n]...)
		queries.TryGo(func() error { // or the client asks again
			if answer := r.answer(query, true); answer != nil {
				_, _ = conn.WriteToUDPAddrPort(answer, client) // likewise
			}
			return nil
		})
	}
}

func (r *router) serveStreams(listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return err
		} else if err != nil { // out of descriptors, for now
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go func() {
			defer conn.Close()
			for conn.SetDeadline(time.Now().Add(streamIdle)) == nil {
				query, err := readFrame(conn)
				if err != nil {
					return
				}
				if answer := r.answer(query, false); answer == nil || writeFrame(conn, answer) != nil {
					return
				}
			}
		}()
	}
}

func (r *router) answer(query []byte, packet bool) []byte {
	s, p := r.current()
	return respond(query, packet, p.way != closed, func() ([]byte, error) { return s.ask(s.ctx, p, query) })
}

// respond returns the answer to a message, or nil if it is no query. One with
// no question is a member's probe, which asks only whether the way is open.
func respond(message []byte, packet, open bool, forward func() ([]byte, error)) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(message)
	if err != nil || header.Response {
		return nil
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: header.ID, Response: true, OpCode: header.OpCode, RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
	}}
	question, err := parser.Question()
	switch {
	case errors.Is(err, dnsmessage.ErrSectionDone) && open:
	case errors.Is(err, dnsmessage.ErrSectionDone):
		reply.RCode = dnsmessage.RCodeRefused
	case err != nil:
		reply.RCode = dnsmessage.RCodeFormatError
	case strings.EqualFold(question.Name.String(), redroid.SidecarName+"."):
		if reply.Questions = []dnsmessage.Question{question}; question.Type == dnsmessage.TypeA {
			reply.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}, Body: &dnsmessage.AResource{A: sidecar.RouterAddr.As4()},
			}}
		}
	default:
		reply.Questions = []dnsmessage.Question{question}
		answer, err := forward()
		switch {
		case err != nil:
			reply.RCode = dnsmessage.RCodeServerFailure
		case packet && len(answer) > room(&parser):
			reply.Truncated = true
		default:
			return answer
		}
	}
	packed, _ := reply.Pack() // nil for a name that cannot be said back
	return packed
}

// room returns the size of the largest packet that a query's sender takes.
func room(query *dnsmessage.Parser) int {
	const classic = 512
	if errors.Join(query.SkipAllQuestions(), query.SkipAllAnswers(), query.SkipAllAuthorities()) != nil {
		return classic
	}
	for {
		header, err := query.AdditionalHeader()
		if err != nil || query.SkipAdditional() != nil {
			return classic
		}
		if header.Type == dnsmessage.TypeOPT {
			return min(max(classic, int(header.Class)), maxPacket)
		}
	}
}

// ask sends a query of the inside's along a plan's way out.
func (s *session) ask(ctx context.Context, p plan, query []byte) (answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*queryTimeout)
	defer cancel()
	switch p.way {
	case direct:
		return s.askUplink(ctx, query)
	case viaProxy:
		return s.proxy.Exchange(ctx, query)
	case viaTunnel:
		resolvers := usable(p.link.DNS, p.ipv6)
		if len(resolvers) == 0 {
			resolvers = usable(s.config.DNS, p.ipv6)
		}
		return askAny(ctx, bound(p.way.device()).DialContext, resolvers, query)
	case viaGateway:
		answer, err = askAny(ctx, bound(p.way.device()).DialContext, []netip.Addr{p.gateway}, query)
	default:
		err = errNoWay
	}
	if s.dnsOnUplink() && (err != nil || failed(answer)) && (p.way != viaGateway || !s.gatewayCarries()) {
		return s.askUplink(ctx, query)
	}
	return answer, err
}

// askUplink gets through only while the plan has the resolvers open.
func (s *session) askUplink(ctx context.Context, query []byte) ([]byte, error) {
	own := s.router.site.uplink.addr.Addr().AsSlice()
	return askAny(ctx, func(ctx context.Context, network, address string) (net.Conn, error) {
		dialer := net.Dialer{LocalAddr: &net.UDPAddr{IP: own}, Control: bound(uplinkDevice).Control}
		if network == "tcp" {
			dialer.LocalAddr = &net.TCPAddr{IP: own}
		}
		return dialer.DialContext(ctx, network, address)
	}, usable(s.config.DNS, false), query)
}

func (s *session) gatewayCarries() bool {
	ctx, cancel := context.WithTimeout(s.ctx, time.Second)
	defer cancel()
	answer, err := askAny(ctx, bound(sharedDevice).DialContext, []netip.Addr{s.config.Gateway.Address}, make([]byte, headerSize))
	return err == nil && !failed(answer)
}
