package vpn

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// maxLogin is the most bytes in a user name or a password: what SOCKS5 carries.
const maxLogin = 255

// maxLogins is how many credentials the farm keeps: one for each Android that it can have.
const maxLogins = 10_000

// Login returns stored credentials. Its error has the code not_found if there are none.
func (s *Store) Login(name string) (sidecar.Login, error) {
	path, err := s.loginPath(name)
	if err != nil {
		return sidecar.Login{}, err
	}
	data, err := readRegular(path)
	if errors.Is(err, fs.ErrNotExist) {
		return sidecar.Login{}, noLogin(name)
	} else if err != nil {
		return sidecar.Login{}, fmt.Errorf("cannot read the credentials %s: %w", name, err)
	}
	login, _ := loginIn(strings.Split(string(textfile.Decode(data)), "\n"))
	if checkLogin(login) != nil {
		return sidecar.Login{}, invalid("%s must hold a user name and a password, one on each line; store them again with `sf vpn credentials %s --username USER`", path, name)
	}
	return login, nil
}

// Logins returns the names of the stored credentials, sorted.
func (s *Store) Logins() ([]string, error) {
	entries, err := os.ReadDir(s.home.Secrets())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		name, prefixed := strings.CutPrefix(e.Name(), "vpn-")
		if name, suffixed := strings.CutSuffix(name, ".auth"); prefixed && suffixed && isLoginName(name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// SetLogin stores credentials, in place of any of that name.
func (s *Store) SetLogin(name string, login sidecar.Login) error {
	path, err := s.loginPath(name)
	if err != nil {
		return err
	}
	if err := checkOpenVPNLogin(login); err != nil {
		return invalid("%w", err)
	}
	if err := s.home.Create(); err != nil {
		return err
	}
	if names, err := s.Logins(); err != nil {
		return err
	} else if len(names) >= maxLogins && !slices.Contains(names, name) {
		return api.Errorf(api.CodeTooLarge, "the farm has %d credentials, which is the limit; remove some with `sf vpn credentials NAME --delete`", maxLogins)
	}
	return atomicfile.Write(path, []byte(login.Username+"\n"+login.Password+"\n"), 0o600)
}

// RemoveLogin deletes credentials.
func (s *Store) RemoveLogin(name string) error {
	path, err := s.loginPath(name)
	if err != nil {
		return err
	}
	if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return noLogin(name)
	}
	return err
}

func (s *Store) loginPath(name string) (string, error) {
	if !isLoginName(name) {
		return "", invalid("%.80q cannot name credentials: use up to %d letters, digits, dots, dashes and underscores", name, maxName)
	}
	return s.home.Path("secrets", "vpn-"+name+".auth"), nil
}

func isLoginName(name string) bool {
	return name != "" && len(name) <= maxName && only(name[:1], alphanumeric) && only(name, alphanumeric+"-_.")
}

func noLogin(name string) error {
	return api.Errorf(api.CodeNotFound, "there are no credentials named %s; store them with `sf vpn credentials %[1]s --username USER`", name)
}

func checkLogin(login sidecar.Login) error {
	for _, part := range [][2]string{{"user name", login.Username}, {"password", login.Password}} {
		switch what, text := part[0], part[1]; {
		case strings.TrimSpace(text) == "":
			return fmt.Errorf("the %s is empty", what)
		case len(text) > maxLogin:
			return fmt.Errorf("the %s is longer than %d bytes", what, maxLogin)
		case !excerpt.IsPlain(text):
			return fmt.Errorf("the %s holds a line break or another control character", what)
		}
	}
	return nil
}
