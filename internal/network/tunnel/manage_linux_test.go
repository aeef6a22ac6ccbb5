package tunnel

import (
	"io"
	"strings"
	"testing"
)

// A server chooses much of what OpenVPN tells its manager.
func FuzzManager(f *testing.F) {
	f.Add(">UPDOWN:UP\n>UPDOWN:ENV,ifconfig_local=10.8.0.2\n>UPDOWN:ENV,ifconfig_netmask=0.0.0.0\n>UPDOWN:ENV,foreign_option_1=dhcp-option DNS ::1\n>UPDOWN:ENV,END\n>UPDOWN:UP\n>UPDOWN:ENV,END\n")
	f.Add(">PASSWORD:Verification Failed: 'Auth' ['hunter2 is wrong']\n")
	f.Add(">LOG:1,N,TCP: connect to x failed\n>STATE:1,RECONNECTING\n")
	f.Fuzz(func(t *testing.T, said string) {
		m := newManager(Endpoint{}, "hunter2")
		err := m.manage(struct {
			io.Reader
			io.Writer
		}{strings.NewReader(said), io.Discard})
		if err != nil && strings.Contains(err.Error(), "refused the login") && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
		select {
		case env := <-m.opened:
			link, _ := linkOf(env)
			if link.vet(Target{}) != nil {
				return
			}
			for _, prefix := range link.Addresses {
				if !prefix.IsSingleIP() || len(link.Addresses) > 2 {
					t.Errorf("addresses %v", link.Addresses)
				}
			}
			for _, addr := range link.DNS {
				if addr.IsLoopback() {
					t.Errorf("resolvers %v", link.DNS)
				}
			}
		default:
		}
	})
}
