package proxy

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"pgregory.net/rapid"
)

func question(name string, kind dnsmessage.Type) []byte {
	query, _ := (&dnsmessage.Message{
		Header:    dnsmessage.Header{ID: 7, RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name + "."), Type: kind, Class: dnsmessage.ClassINET}},
	}).Pack()
	return query
}

func addressIn(t testing.TB, answer []byte) netip.Addr {
	t.Helper()
	var reply dnsmessage.Message
	if err := reply.Unpack(answer); err != nil || !reply.Response {
		t.Fatalf("%x is no answer: %v", answer, err)
	}
	if len(reply.Answers) == 0 {
		return netip.Addr{}
	}
	return netip.AddrFrom4(reply.Answers[0].Body.(*dnsmessage.AResource).A)
}

func TestOnlyPublicNamesGetPlaceholders(t *testing.T) {
	for name, want := range map[string]bool{
		"example.com": true, "_x.9.EXAMPLE.com": true, "a.xn--p1ai": true,
		"localhost": false, "a.LocalHost": false, "nas": false, "printer.local": false, "host.docker.internal": false,
		"127.0.0.1": false, "127.1": false, "0x7f.0x1": false, "a.com:22": false, "a\r\nb.com": false, "a b.com": false, "u@a.com": false,
	} {
		answer, err := newNames().answer(question(name, dnsmessage.TypeA))
		if err != nil || addressIn(t, answer).IsValid() != want {
			t.Errorf("%q: %x, %v", name, answer, err)
		}
	}
	if answer, _ := newNames().answer(question("example.com", dnsmessage.TypeAAAA)); addressIn(t, answer).IsValid() || answer[3]&0xf != 0 {
		t.Errorf("AAAA: %x", answer)
	}
}

func TestANameInUseKeepsItsPlaceholder(t *testing.T) {
	n := newNames()
	kept, forgotten := n.addrOf("kept.test"), n.addrOf("forgotten.test")
	for i := range 40_000 { // more than the range
		if addr := n.addrOf(fmt.Sprint(i, ".test")); !Placeholders().Contains(addr) {
			t.Fatal(addr)
		}
		if name, _ := n.nameAt(kept); name != "kept.test" {
			t.Fatalf("after %d names it is %q", i, name)
		}
		if i == 20_000 {
			if name, ok := n.nameAt(forgotten); ok {
				t.Fatalf("a forgotten address is %q", name)
			}
		}
	}
	if len(n.byName) != maxNames || len(n.byAddr) != maxNames {
		t.Errorf("it holds %d and %d", len(n.byName), len(n.byAddr))
	}
}

func TestAPlaceholderLeadsBackToItsName(t *testing.T) {
	n := newNames()
	rapid.Check(t, func(r *rapid.T) {
		name := rapid.StringMatching(`([a-zA-Z0-9_-]{1,20}\.){1,5}(com|ORG)`).Draw(r, "name")
		answer, _ := n.answer(question(name, dnsmessage.TypeA))
		if got, _ := n.nameAt(addressIn(t, answer)); got != strings.ToLower(name) {
			r.Fatalf("got %q", got)
		}
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add(question("example.com", dnsmessage.TypeA))
	f.Fuzz(func(t *testing.T, query []byte) {
		n := newNames()
		if answer, err := n.answer(query); err == nil {
			if name, _ := n.nameAt(addressIn(t, answer)); strings.ContainsAny(name, " \r\n:/@") || len(name) > 253 {
				t.Errorf("%q would be sent to the proxy", name)
			}
		}
	})
}
