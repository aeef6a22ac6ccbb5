package outbound

import (
	"net/netip"
	"testing"
)

// Nothing is dialled here: this is the check that comes just before.
func TestWhichAddressesMayBeDialled(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:80": true, "10.0.0.1:443": true, "[2001:db8::1]:443": true,
		"169.254.1.1:80": false, "[::ffff:169.254.1.1]:80": false, "[fe80::1%eth0]:80": false, "224.0.0.1:80": false, "nonsense": false,
	} {
		if got := checkAddress(address) == nil; got != want {
			t.Errorf("%s: allowed is %v", address, got)
		}
	}
	for _, address := range metadata {
		if checkAddress("["+netip.AddrFrom16(address.As16()).String()+"]:80") == nil {
			t.Errorf("%s is allowed", address)
		}
	}
}
