package vpn

import (
	"fmt"
	"os"
	"testing"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
)

func TestAFullStoreReplacesAndDoesNotGrow(t *testing.T) {
	s := newStore(t, "vpn/old.conf", wgProfile, "secrets/vpn-old.auth", "ada\nx\n")
	b := batch{Store: s, files: must(s.files()), replace: true, own: map[string]bool{}, tried: map[string]int{}}
	for i := range maxProfiles - 2 {
		b.files[fmt.Sprint(i)] = ""
	}
	for i := range maxLogins - 2 {
		lab.Check(t, os.Link(s.home.Path("secrets", "vpn-old.auth"), s.home.Path("secrets", fmt.Sprintf("vpn-%d.auth", i))))
	}
	for _, name := range []string{"last", "more", "old"} {
		_, _, profileErr := b.store(name, parsed(t, wgProfile+"PersistentKeepalive = 25"))
		loginErr := s.SetLogin(name, sidecar.Login{Username: "bob", Password: "y"})
		if name == "more" {
			wantError(t, "a profile", profileErr, "30000 VPN profiles, which is the limit")
			wantError(t, "a login", loginErr, "10000 credentials, which is the limit")
		} else if profileErr != nil || loginErr != nil {
			t.Errorf("%s: %v, %v", name, profileErr, loginErr)
		}
	}
}
