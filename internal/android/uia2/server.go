package uia2

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// runLine runs the server until its own input ends. Android lets an
// instrumentation outlive the `am` that started it, so without the watcher a
// pulled cable or a killed daemon would leave the ports open. The watcher goes
// when the server does, and so never stops a later one that is someone else's.
//
// The server logs every request and quotes any text that it fails to set, so its
// tag is silenced. The flag on hidden APIs stands in for the global settings that
// Appium changes; Android 8 hides none, and refuses the flag. The last argument
// keeps a screen reader working.
const runLine = "trap '' HUP PIPE; setprop log.tag.appium S; " +
	"case $(getprop ro.build.version.sdk) in 2[67]) flag= ;; *) flag=--no-hidden-api-checks ;; esac; " +
	"{ (read x <&3; am force-stop " + ServerPackage + ") & " +
	"am instrument -w $flag -e disableAnalytics true -e DISABLE_SUPPRESS_ACCESSIBILITY_SERVICES true " +
	TestPackage + "/androidx.test.runner.AndroidJUnitRunner </dev/null 2>&1; kill $!; } 3<&0; setprop log.tag.appium ''"

// mark is a capability by which our sessions are told from a user's.
const mark = "superfarm:reader"

// Server is one run of the server. It is not safe for concurrent use.
type Server struct {
	client
	input  io.Closer
	hangUp context.CancelFunc
	done   chan struct{}
	why    error // of its end, once done

	session string // the path of ours, once there is one
	idle    time.Duration
	windows windows
}

// Launch starts the server, in place of any that runs. It lasts until Stop, or
// as long as the connection that o has now.
func Launch(o adb.Opener) *Server {
	ctx, hangUp := context.WithCancel(context.Background())
	stdin, input := io.Pipe()
	s := &Server{client: client{opener: o}, input: input, hangUp: hangUp, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		defer input.Close()
		said := excerpt.Head{Limit: 300}
		if _, s.why = adb.Shell(ctx, o, adb.Command{Line: runLine, Stdin: stdin, Stdout: &said}); s.why == nil {
			s.why = fmt.Errorf("the server stopped: %q", strings.Join(strings.Fields(said.String()), " "))
		}
	}()
	return s
}

// Err says why the server or its connection has ended, and is nil until then.
func (s *Server) Err() error {
	select {
	case <-s.done:
		return s.why
	default:
		return nil
	}
}

// Stop ends the server, and waits as long as ctx lasts for Android to let go of it.
func (s *Server) Stop(ctx context.Context) {
	s.close()
	s.input.Close()
	select {
	case <-s.done:
	case <-ctx.Done():
	}
	s.hangUp()
	<-s.done
}

// Ready waits for the server to listen, and opens a session unless there is one.
func (s *Server) Ready(ctx context.Context) error {
	if err := s.Err(); err != nil || s.session != "" {
		return err
	}
	for wait := time.Millisecond; ; wait = min(2*wait, 100*time.Millisecond) {
		err := s.get(ctx, "/status", nil)
		if err == nil {
			break
		}
		if s.Err() != nil {
			return s.Err()
		}
		// An adb server reports a closed port in more ways than one.
		if _, answered := errors.AsType[*Error](err); answered || pause.For(ctx, wait) != nil {
			return fmt.Errorf("the server did not come up: %w", err)
		}
	}
	// The server takes a capability that is named like a setting for that setting.
	capabilities := map[string]any{
		mark:                        true,
		"waitForIdleTimeout":        0,
		"enableMultiWindows":        true,
		"simpleBoundsCalculation":   true, // as a dump has them
		"snapshotMaxDepth":          500,  // the most; a dump has no limit
		"shutdownOnPowerDisconnect": false,
		"wakeLockTimeout":           0, // or the screen would stay on for a day
	}
	var created struct {
		ID string `json:"sessionId"`
	}
	if err := s.call(ctx, http.MethodPost, "/session", map[string]any{"capabilities": map[string]any{"alwaysMatch": capabilities}}, &created); err != nil {
		return err
	}
	s.session = "/session/" + url.PathEscape(created.ID)
	return nil
}

// Occupant is who has the server's port.
type Occupant int

// What Look can find.
const (
	Nobody Occupant = iota
	// Leftover is a server with a session of ours.
	Leftover
	// Unclaimed is a server with no session yet.
	Unclaimed
	// Stranger is someone else's session, or another program.
	Stranger
)

// Look finds out who has the port, without disturbing them.
func Look(ctx context.Context, o adb.Opener) (Occupant, error) {
	c := client{opener: o}
	defer c.close()
	var sessions []struct{ Capabilities map[string]any }
	switch err := c.get(ctx, "/sessions", &sessions); {
	case errors.Is(err, adb.ErrRefused):
		return Nobody, nil
	case err != nil && c.stream == nil:
		return Nobody, err
	case err != nil:
		return Stranger, nil
	case len(sessions) == 0:
		return Unclaimed, nil
	case sessions[0].Capabilities[mark] != nil:
		return Leftover, nil
	}
	return Stranger, nil
}
