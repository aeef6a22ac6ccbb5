// Package runner is the bridge's own process. It runs the coding agents of its
// allow-list, each on a copy of some files, and speaks the Agent Client Protocol to them.
package runner

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/bridge/wire"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/socket"
)

const (
	maxTasks = 8 // at once
	// helloTime is how long a peer has to say who it is.
	helloTime = 10 * time.Second
)

// Options says what a bridge serves, and where.
type Options struct {
	Config *Config
	Socket string
	// Private are the paths that no confined agent may be able to read, besides the bridge's own.
	Private []string
	// Ready is called once it listens, and Log with a line on each task and each refusal.
	Ready func()
	Log   func(format string, args ...any)
}

type bridge struct {
	Options
	key    string
	places chan struct{}
}

// Serve runs a bridge until ctx ends, and then ends its agents.
func Serve(ctx context.Context, opts Options) error {
	b := &bridge{Options: opts, key: rand.Text(), places: make(chan struct{}, maxTasks)}
	keyFile := wire.KeyFile(b.Socket)
	for _, a := range b.Config.Agents {
		if err := a.check(append([]string{b.Config.File, keyFile}, b.Private...)); err != nil {
			return err
		}
	}
	l, err := socket.Listen(b.Socket)
	if err != nil {
		return err
	}
	defer l.Close()
	os.Remove(keyFile) // a link in its place would be followed
	if err := atomicfile.Write(keyFile, []byte(b.key), 0o644); err != nil {
		return err
	}
	defer os.Remove(keyFile)
	if err := os.Chmod(keyFile, 0o644); err != nil {
		return err
	}
	var work sync.WaitGroup
	defer work.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { l.Close() })
	for b.Ready(); ; {
		conn, err := l.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		work.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			peer, end := wire.New(conn), new(wire.End)
			if _, err := failure.Contain(func() (any, error) { return nil, b.serve(ctx, peer) }); err != nil {
				end.Error = failure.Describe(err)
			}
			_ = peer.Send(wire.Message{End: end}) // it may have hung up
		})
	}
}

func (b *bridge) admit(peer *wire.Conn) error {
	uid, err := socket.Peer(peer.Conn)
	if err != nil {
		return err
	}
	if uid != os.Geteuid() && !slices.Contains(b.Config.Peers, uid) {
		return api.Errorf(api.CodeForbidden, "the bridge takes no tasks from the user %d; its owner can add that to peers in bridge.yaml", uid)
	}
	_ = peer.SetReadDeadline(time.Now().Add(helloTime)) // a Unix socket has deadlines
	m, err := peer.Receive()
	switch {
	case err != nil:
		return err
	case m.Hello == nil || subtle.ConstantTimeCompare([]byte(m.Hello.Key), []byte(b.key)) != 1:
		return api.Errorf(api.CodeForbidden, "that is not the key of the bridge's socket")
	case m.Hello.Version != wire.Version:
		return api.Errorf(api.CodeConflict, "the bridge and the daemon are of different versions of sf; restart both")
	}
	return peer.SetReadDeadline(time.Time{})
}

func (b *bridge) serve(ctx context.Context, peer *wire.Conn) error {
	if err := b.admit(peer); err != nil {
		b.Log("Refused a connection: %v", err)
		return err
	}
	var welcome wire.Welcome
	for _, a := range b.Config.Agents {
		welcome.Agents = append(welcome.Agents, api.BridgeAgent{Name: a.Name, Confined: !a.Unconfined})
	}
	if err := peer.Send(wire.Message{Welcome: &welcome}); err != nil {
		return err
	}
	first, err := peer.Receive()
	if err != nil {
		return err // it wanted only the list
	}
	select {
	case b.places <- struct{}{}:
		defer func() { <-b.places }()
	default:
		return api.Errorf(api.CodeBusy, "the bridge runs %d agents, which is the limit; wait for one", maxTasks)
	}
	files, start, err := receiveCopy(peer, first)
	defer files.remove()
	if err != nil {
		return err
	}
	agent := b.Config.agent(start.Agent)
	if agent == nil {
		return api.Errorf(api.CodeNotFound, "the bridge has no agent %.64q", start.Agent)
	}
	b.Log("The agent %s has a task", agent.Name)
	t := &turn{agent: agent, keys: agent.masker(), peer: peer, files: files}
	if err = t.run(ctx, start.Prompt); err == nil {
		err = t.sendChanges(ctx)
	}
	if err != nil {
		b.Log("The task of %s ended: %v", agent.Name, err)
		return err
	}
	b.Log("The task of %s is done", agent.Name)
	return nil
}
