package simdroid

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

const maxSessions, maxSplits = 64, 128

// installSession is an install whose files are still arriving.
type installSession struct {
	id                                   int
	size                                 int64 // as announced with -S, or -1
	grant, downgrade, testing, lowTarget bool
}

func (i *installSession) dir() string { return fmt.Sprintf("/data/app/vmdl%d.tmp", i.id) }

var errNoRoom = exceptionError("android.os.ParcelableException: java.io.IOException: Requested internal only, but not enough space")

func (s *system) installCommand(ctx context.Context, r *request) error {
	if r.verb == "install" || r.verb == "install-create" {
		session, err := s.createSession(r)
		if err != nil {
			return err
		}
		if r.verb == "install-create" {
			r.Printf("Success: created install session [%d]\n", session.id)
			return nil
		}
		defer s.abandon(session)
		if _, err := s.writeSplit(ctx, r, session, "base.apk", session.size); err != nil {
			return err
		}
		return s.commit(r, session)
	}
	size := int64(-1)
	if r.option() == "-S" {
		size = r.number()
	}
	id := int(r.number())
	s.installing.Lock()
	session := s.sessions[id]
	s.installing.Unlock()
	switch {
	case r.err != nil:
		return r.err
	case session == nil:
		return exceptionError(fmt.Sprintf("java.lang.SecurityException: Caller has no access to session %d", id))
	case r.verb == "install-write":
		n, err := s.writeSplit(ctx, r, session, r.required(), size)
		if err == nil {
			r.Printf("Success: streamed %d bytes\n", n)
		}
		return err
	}
	defer s.abandon(session)
	if r.verb == "install-commit" {
		return s.commit(r, session)
	}
	r.Printf("Success\n")
	return nil
}

func (s *system) createSession(r *request) (*installSession, error) {
	session := &installSession{id: 1 + rand.N(1<<31-2), size: -1}
	for option := r.option(); option != ""; option = r.option() {
		switch option {
		case "-S":
			session.size = r.number()
		case "-g":
			session.grant = true
		case "-d":
			session.downgrade = true
		case "-t":
			session.testing = true
		case "--user", "-i", "--abi", "--install-location", "--install-reason":
			r.required()
		case "--bypass-low-target-sdk-block":
			session.lowTarget = true
		case "-r", "-f", "--full", "--dont-kill":
		default:
			r.throw(illegalArgument("Unknown option %s", option))
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	if size, used := s.fs.Usage(); max(session.size, 1) > size-used {
		return nil, errNoRoom
	}
	s.installing.Lock()
	defer s.installing.Unlock()
	if len(s.sessions) >= maxSessions {
		return nil, exceptionError(fmt.Sprintf("java.lang.IllegalStateException: Too many active sessions for UID %d", r.UID))
	}
	if err := s.fs.Mkdir(vfs.Root, session.dir()); err != nil {
		return nil, err
	}
	s.sessions[session.id] = session
	return session, nil
}

// writeSplit adds a file to a session: the one that the next argument names, or
// size bytes of the standard input.
func (s *system) writeSplit(ctx context.Context, r *request, session *installSession, name string, size int64) (int64, error) {
	if name != path.Base(name) || name == "." || name == ".." {
		return 0, illegalArgument("Invalid name: %s", name)
	}
	source := io.LimitReader(r.Stdin, size)
	if file := r.optional(); file != "" && file != "-" {
		f, err := r.Open(ctx, file, vfs.Read)
		if err != nil {
			return 0, r.fail(255, "Error: Unable to open file: %s\nConsider using a file under /data/local/tmp/\nError: Can't open file: %[1]s", file)
		}
		defer f.Close()
		source = f
	} else if size <= 0 {
		return 0, r.fail(1, "Error: must either specify a package size or an APK file")
	}
	n, err := s.fs.WriteFile(vfs.Root, session.dir()+"/"+name, source)
	if errors.Is(err, vfs.ErrNoSpace) {
		return 0, errNoRoom
	}
	return n, err
}

func (s *system) abandon(session *installSession) {
	s.installing.Lock()
	defer s.installing.Unlock()
	delete(s.sessions, session.id)
	s.logFailure("PackageInstaller", s.fs.RemoveAll(vfs.Root, session.dir()))
}

func (s *system) commit(r *request, session *installSession) error {
	if err := s.install(session); err != nil {
		r.Printf("Failure [%v]\n", err)
		return exitError(1)
	}
	r.Printf("Success\n")
	return nil
}
