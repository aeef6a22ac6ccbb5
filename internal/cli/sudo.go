package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/host/setup"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// asRoot runs sf with args through sudo, and reads what it prints into answer.
func (a *app) asRoot(ctx context.Context, answer any, args ...string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	sudo := []string{"sudo"}
	if !a.CanPrompt() {
		sudo = append(sudo, "-n")
	}
	var out bytes.Buffer
	err = setup.Run(ctx, &out, slices.Concat(sudo, []string{"--", program, "--json"}, args)...)
	var failure api.ErrorBody
	switch {
	case json.Unmarshal(out.Bytes(), &failure) != nil:
		return cmp.Or[error](ctx.Err(), api.Errorf(api.CodeForbidden, "this needs root, and sudo did not give it: %v\nAs root, run: %s",
			err, adb.Quote(append([]string{program}, args...)...)))
	case failure.Error != nil:
		return failure.Error
	}
	return json.Unmarshal(out.Bytes(), answer) // which tells of its own failed steps
}

// sudoer returns who ran sf through sudo to be root, or nil.
func sudoer() *user.User {
	id := env("SUDO_UID")
	if os.Geteuid() != 0 || id == "" || id == "0" {
		return nil
	}
	if u, err := user.LookupId(id); err == nil {
		return u
	}
	return &user.User{Uid: id} // of a directory such as LDAP, which Go does not ask without cgo
}

// callersHome returns the farm and the id of its user, who under sudo is not root.
func (a *app) callersHome() (dir home.Dir, uid int, err error) {
	u := sudoer()
	if u == nil {
		dir, err = a.home()
		return dir, os.Getuid(), err
	}
	if uid, err = strconv.Atoi(u.Uid); err != nil {
		return "", 0, err
	}
	named := cmp.Or(a.homeFlag, os.Getenv(home.EnvVar))
	if named == "" && u.HomeDir == "" {
		return "", 0, api.Errorf(api.CodeRefused, "/etc/passwd does not tell where user %d keeps their farm; run this without sudo, or give --home", uid)
	}
	dir, err = home.Resolve(cmp.Or(named, filepath.Join(u.HomeDir, ".local", "share", "superfarm")))
	return dir, uid, err
}
