package vpn

import (
	"fmt"
	"strings"
	"testing"
)

func TestWireGuardKeepsOnlyTheTunnel(t *testing.T) {
	got := parsed(t, `# Oslo
[interface]
privatekey=`+wgKey+`
Address = 10.0.0.2/24,fd00::2 # both
DNS = 10.0.0.1, corp.test
MTU = 1380
PostUp = touch /x; echo "a=b"
Table = off
FwMark = 1
ListenPort = 53

[Peer]
PublicKey = `+wgKey+`
PresharedKey = `+wgKey+`
AllowedIPs = 0.0.0.0/1, 128.0.0.0/1
AllowedIPs = ::/0
Endpoint = 192.0.2.1:53
PersistentKeepalive = 25
`).Text()
	want := `# Sanitised by Super Farm, and again at each use.
# Dropped: DNS, FwMark, ListenPort, PostUp, Table
[Interface]
PrivateKey = ` + wgKey + `
Address = 10.0.0.2/24, fd00::2/128
DNS = 10.0.0.1
MTU = 1380

[Peer]
PublicKey = ` + wgKey + `
PresharedKey = ` + wgKey + `
AllowedIPs = 0.0.0.0/1, 128.0.0.0/1, ::/0
Endpoint = 192.0.2.1:53
PersistentKeepalive = 25
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func peer(endpoint, allowed string) string {
	return "[Peer]\nPublicKey = " + wgKey + "\nEndpoint = " + endpoint + "\nAllowedIPs = " + allowed + "\n"
}

func TestPeersThatCarryEverythingStandInForEachOther(t *testing.T) {
	p := parsed(t, wgProfile+peer("office.test:1", "10.0.0.0/8")+peer("[2001:db8::1]:2", "0.0.0.0/0")+peer("b.test:3", "0.0.0.0/0"))
	if got := fmt.Sprint(p.Remotes, len(p.WireGuard.Peers), p.Dropped); got != "[{wg.test 51820 udp []} {b.test 3 udp []}] 2 [(IPv6-server) Peer]" {
		t.Error(got)
	}
}

func TestWireGuardRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{wgKey, "not-quite-secret", "PrivateKey is not a key"},
		{"PublicKey = " + wgKey, "", "PublicKey is missing"},
		{"10.0.0.2/32", "fd00::2", "no IPv4 Address"},
		{"10.0.0.2/32", "${IP}", "Address must list"},
		{"Address", "MTU = 5\nAddress", "MTU must be"},
		{"Address", "S1 = 15\nAddress", "AmneziaWG"},
		{"Address", "not-quite-secret\nAddress", "line 3 is not of the form"},
		{"wg.test:51820", "", "server's configuration"},
		{"wg.test:51820", "wg.test", "HOST:PORT"},
		{"wg.test", "[2001:db8::1]", "IPv6"},
		{"0.0.0.0/0", "", "no AllowedIPs"},
		{"AllowedIPs = 0.0.0.0/0", "AllowedIPs = 10.1.0.0/16\nEndpoint = a:1\n" + peer("b:1", "10.2.0.0/16"), "several peers"},
		{"[Peer]", "[[Peer]]", "not a section"},
	} {
		_, err := Parse([]byte(strings.Replace(wgProfile, c[0], c[1], 1)))
		wantError(t, c[1], err, c[2])
		if strings.Contains(fmt.Sprint(err), "not-quite-secret") {
			t.Errorf("the error has the secret: %v", err)
		}
	}
}
