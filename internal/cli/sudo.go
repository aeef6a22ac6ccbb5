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
	if id := env("SUDO_UID"); os.Geteuid() == 0 && id != "" && id != "0" {
		if u, err := user.LookupId(id); err == nil {
			return u
		}
	}
	return nil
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
	dir, err = home.Resolve(cmp.Or(a.homeFlag, os.Getenv(home.EnvVar), filepath.Join(u.HomeDir, ".local", "share", "superfarm")))
	return dir, uid, err
}
