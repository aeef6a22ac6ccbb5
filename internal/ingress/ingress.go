package ingress

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/confine"
)

const (
	maxDownloads = 8 // at once
	stallTime    = 20 * time.Second
	// grace lets the child be the one to say that the time is up.
	grace = 2 * time.Second
	// maxLastWords bounds what is read of the child's error.
	maxLastWords = 4 << 10
)

// Service starts downloads.
type Service struct {
	Config func() *config.Config

	running atomic.Int32
}

func (s *Service) policy(limit int64) Policy {
	cfg := s.Config().Ingress
	return Policy{Hosts: cfg.Hosts, ChatGPT: cfg.ChatGPT, MaxBytes: min(limit, int64(cfg.MaxMB)<<20), Timeout: cfg.Timeout.Duration(), Stall: stallTime}
}

// Check says why a URL would not be fetched, without the network. It returns the URL less its query, which may be a key.
func (s *Service) Check(address string) (shown string, err error) {
	if !s.Config().Ingress.Enabled {
		return "", api.Errorf(api.CodeRefused, "this farm fetches nothing by URL; an admin can run `sf config set ingress.enabled true`, and list the hosts in ingress.hosts")
	}
	u, err := s.policy(0).Check(address)
	if err != nil {
		return "", err
	}
	return (&url.URL{Scheme: u.Scheme, Host: hostOf(u), Path: u.Path}).String(), confine.Check()
}

// Open starts the download of a file of up to limit bytes. A read returns io.EOF only after the whole of it.
func (s *Service) Open(ctx context.Context, address string, limit int64) (io.ReadCloser, error) {
	if _, err := s.Check(address); err != nil {
		return nil, err
	}
	if s.running.Add(1) > maxDownloads {
		s.running.Add(-1)
		return nil, api.Errorf(api.CodeBusy, "%d downloads are running, which is the limit; try again when one has ended", maxDownloads)
	}
	return start(ctx, childName, order{s.policy(limit), address}, func() { s.running.Add(-1) })
}

// download is the daemon's end. It holds the ceilings itself, whatever has become of the child.
type download struct {
	ctx    context.Context
	stop   context.CancelFunc
	policy Policy
	out    io.Reader
	got    int64
	wait   func() error
}

func start(ctx context.Context, name string, o order, ended func()) (io.ReadCloser, error) {
	d := &download{policy: o.Policy}
	d.ctx, d.stop = context.WithTimeoutCause(ctx, o.Policy.Timeout+grace, errLate(o.Policy))
	cmd := exec.CommandContext(d.ctx, "/proc/self/exe") // this very program, even if an upgrade has replaced its file
	cmd.Args, cmd.Dir, cmd.Env = []string{name}, "/", []string{"GOMAXPROCS=2", "GOTRACEBACK=none"}
	for _, roots := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR"} {
		cmd.Env = append(cmd.Env, roots+"="+os.Getenv(roots))
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	lastWords, wordsErr := cmd.StderrPipe()
	if err := errors.Join(inErr, outErr, wordsErr, cmd.Start()); err != nil {
		d.stop()
		ended()
		return nil, err
	}
	_ = json.NewEncoder(in).Encode(o) // a child that has ended already says why
	d.out, d.wait = out, sync.OnceValue(func() error {
		defer ended()
		var said api.Error
		unsaid := json.NewDecoder(io.LimitReader(lastWords, maxLastWords)).Decode(&said)
		switch err := cmd.Wait(); {
		case err == nil:
			return io.EOF
		case unsaid == nil && d.ctx.Err() == nil:
			return api.Errorf(cmp.Or(said.Code, api.CodeInternal), "%s", said.Message)
		default:
			return cmp.Or[error](context.Cause(d.ctx), api.Errorf(api.CodeInternal, "the process of the download ended early: %v", err))
		}
	})
	return d, nil
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.out.Read(p)
	if d.got += int64(n); d.got > d.policy.MaxBytes {
		return 0, errTooLarge(d.policy)
	}
	if err != nil {
		err = d.wait()
	}
	return n, err
}

// Close ends the child.
func (d *download) Close() error {
	d.stop()
	_ = d.wait() // Read has told of it, or nobody cares
	return nil
}
