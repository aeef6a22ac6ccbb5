package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/cli/launch"
	"github.com/superfarm/superfarm/internal/mcp"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/filelock"
	"github.com/superfarm/superfarm/internal/platform/home"
)

const (
	// restartGrace is how long a daemon that has gone gets to come back, as under a service manager.
	restartGrace = 3 * time.Second
	attachLimit  = 20 * time.Second
)

// mcpOptions starts the daemon if need be, and finds the token that the door is to hold.
func (a *app) mcpOptions(ctx context.Context, dir home.Dir, flags *mcpFlags) (mcp.Options, error) {
	opts := mcp.Options{Toolsets: flags.toolsets, Plan: flags.plan, Authority: flags.authority}
	local := env(envURL) == "" || isOwnDaemon(dir, env(envURL))
	if local {
		opts.Revive = func(ctx context.Context) error { return a.launchDaemon(ctx, dir, restartGrace) }
		if !flags.settings(dir).Enabled {
			return opts, mcp.ErrDisabled
		}
		if err := a.launchDaemon(ctx, dir, 0); err != nil {
			return opts, err
		}
	}
	if err := a.connect(); err != nil {
		return opts, err
	}
	opts.Farm = a.farm
	owner := local && env(envToken) == ""
	if owner && !flags.noAttach {
		opts.Prepare = (&firstDevice{owner: a.farm, dir: dir}).attach
	}
	switch {
	case flags.http && !local && env(envToken) == "":
		return opts, nil // there is no token to check anything with
	case flags.http:
		err := opts.Check(ctx)
		opts.Farm = a.farm.WithToken("")
		return opts, err
	case owner:
		if flags.androids != "" && opts.Prepare != nil {
			opts.Prepare(ctx) // so that the selector can name it
		}
		token, err := agentToken(ctx, a.farm, dir, flags.androids)
		if err != nil {
			return opts, err
		}
		opts.Farm = a.farm.WithToken(token)
	}
	return opts, opts.Check(ctx)
}

func (a *app) launchDaemon(ctx context.Context, dir home.Dir, grace time.Duration) error {
	pid, err := launch.Daemon(ctx, dir, grace, envURL, envToken)
	if pid != 0 && grace == 0 { // later, calls run at once, and a.Err is for one
		a.notef("Started the daemon of %s (pid %d). It keeps running after this ends.", dir, pid)
	}
	return err
}

// agentToken returns the assistant's token that all of a home's `sf mcp` with one
// selector share. It lies beside the owner's, so an expiry would guard nothing.
// A revoked one is not replaced while its file is there: clients start `sf mcp` again by themselves.
func agentToken(ctx context.Context, owner *client.Client, dir home.Dir, selector string) (string, error) {
	name, ids := home.AgentTokenName, []int(nil)
	if selector != "" && !strings.EqualFold(strings.TrimSpace(selector), "all") {
		chosen, err := owner.Instances(ctx, selector)
		if err != nil {
			return "", err
		}
		for _, instance := range chosen.Instances {
			ids = append(ids, instance.ID)
		}
		if slices.Sort(ids); ids == nil {
			return "", api.Errorf(api.CodeNotFound, "--androids: %q chooses no Android; see `sf ls`", selector)
		}
		sum := sha256.Sum256([]byte(selector))
		name += fmt.Sprintf("-%x", sum[:4])
	}
	unlock, err := filelock.Lock(dir.Path("run", "mcp.lock"))
	if err != nil {
		return "", err
	}
	defer unlock()
	path := dir.AgentToken(name)
	if kept, err := os.ReadFile(path); err == nil && len(kept) > 0 {
		grant, err := owner.WithToken(string(kept)).Me(ctx)
		switch {
		case mcp.TokenRefused(err):
			return "", api.Errorf(api.CodeForbidden, "the token %s was revoked, so its clients stay out; to let them in again, with a new token, delete %s", name, path)
		case err != nil:
			return "", err
		case grant.Scope == api.ScopeAssistant && grant.AllAndroids == (ids == nil) && slices.Equal(grant.Androids, ids):
			return string(kept), nil
		}
		// First, so that a replacement that is cut short does not look like the owner's revocation.
		if err := os.Remove(path); err != nil {
			return "", err
		}
	}
	request := api.TokenRequest{Name: name, Scope: api.ScopeAssistant, Androids: selector, TTL: "never"}
	made, err := owner.CreateToken(ctx, request)
	if api.CodeOf(err) == api.CodeConflict {
		if _, err = owner.RevokeToken(ctx, name); err == nil {
			made, err = owner.CreateToken(ctx, request)
		}
	}
	if err != nil {
		return "", err
	}
	return made.Token, atomicfile.Write(path, []byte(made.Token), 0o600)
}

// firstDevice gives a farm with no Androids the adb server's one device, as its
// owner. It looks at each call, since an emulator often starts after the client.
type firstDevice struct {
	owner *client.Client
	dir   home.Dir

	mu   sync.Mutex
	done bool
}

// attach returns a note for the agent while the farm stays empty. The note quotes
// no error, since one may hold a device's words.
func (f *firstDevice) attach(ctx context.Context) (note string) {
	ctx, cancel := context.WithTimeout(ctx, attachLimit)
	defer cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.done {
		return ""
	}
	owner := f.owner
	if token, err := f.dir.ReadToken(); err == nil { // it may have been replaced
		owner = owner.WithToken(token)
	}
	list, err := owner.Instances(ctx, "")
	if err != nil {
		return ""
	}
	if len(list.Instances) == 0 {
		_, err = owner.Attach(ctx, api.AttachRequest{Only: true})
	}
	switch code := api.CodeOf(err); {
	case err == nil, code == api.CodeConflict:
		f.done = true
		return ""
	case code == api.CodeRefused:
		return "Before this call the farm had no Androids, and adb lists several devices. The user can choose with `sf attach SERIAL`."
	}
	return "Before this call the farm had no Androids. It takes an emulator or a phone by itself once adb can use it; `sf attach --all` tells the user what is missing, and `sf create --runtime sim` makes a simulated one."
}
