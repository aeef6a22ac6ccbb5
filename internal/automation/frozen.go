package automation

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/bundle"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// maxFrozen bounds the files of a run that is kept in memory.
const maxFrozen = 32 << 20

// Frozen is a run for later. It has been read, with all that it calls, so it is
// the same whatever becomes of the files.
type Frozen struct {
	// Steps counts those at the top level of its Flows.
	Flows, Steps int

	s     *Service
	req   api.RunRequest
	flows *bundle.Bundle
	// byModel says that a model may have written the flows.
	byModel bool
}

// Freeze reads and checks the run of a stored flow or a program. It changes nothing.
func (s *Service) Freeze(ctx context.Context, caller *auth.Caller, req api.RunRequest) (*Frozen, error) {
	flows, err := s.load(req, nil)
	if err != nil {
		return nil, err
	}
	return s.freeze(ctx, caller, req, flows, caller.IsLent() && s.StoredAreOpen())
}

// StoredAreOpen reports whether a workdir lets agents change stored flows, which any flow may call.
func (s *Service) StoredAreOpen() bool {
	own, _ := filepath.EvalSymlinks(string(s.Home)) // the daemon runs in it
	for _, w := range s.Config().Workdirs {
		if inside, err := filepath.Rel(own, w.Path); w.Write && err == nil && filepath.IsLocal(inside) {
			return true
		}
	}
	return false
}

// FreezeFiles is Freeze for the flows at req.Path among some files. If a model
// may have written them, they get no more than its own input would, and send no request.
func (s *Service) FreezeFiles(ctx context.Context, caller *auth.Caller, files fs.FS, req api.RunRequest, byModel bool) (*Frozen, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return nil, err
	}
	opts := bundle.Options{Name: req.Path, Stored: s.Catalog.FlowText}
	flows, err := bundle.Load(files, req.Path, opts)
	if err != nil {
		return nil, err
	}
	packed := &capped{left: maxFrozen}
	if err := flows.Pack(packed); err != nil {
		return nil, err
	}
	if files, err = bundle.Unpack(bytes.NewReader(packed.data), int64(len(packed.data))); err != nil {
		return nil, err
	}
	if flows, err = bundle.Load(files, req.Path, opts); err != nil {
		return nil, err
	}
	return s.freeze(ctx, caller, req, flows, byModel)
}

type capped struct {
	data []byte
	left int
}

func (c *capped) Write(p []byte) (int, error) {
	if c.left -= len(p); c.left < 0 {
		return 0, api.Errorf(api.CodeTooLarge, "the flows and their files come to more than %d MiB, which is the limit here; run fewer at a time", maxFrozen>>20)
	}
	c.data = append(c.data, p...)
	return len(p), nil
}

func (s *Service) freeze(ctx context.Context, caller *auth.Caller, req api.RunRequest, flows *bundle.Bundle, byModel bool) (*Frozen, error) {
	run := &Frozen{Flows: len(flows.Flows), s: s, req: req, flows: flows, byModel: byModel}
	for _, f := range flows.Flows {
		run.Steps += f.Steps
		for name := range req.Variables {
			if caller.IsLent() && s.takesSecret(f, name) {
				return nil, api.Errorf(api.CodeRefused, "the variable %.64q takes a secret, which an agent cannot give; the owner can store it as a value, or have the flow take it from the vault", name)
			}
		}
	}
	if _, err := s.check(ctx, caller, flows, req); err != nil {
		return nil, err
	}
	return run, nil
}

func (s *Service) takesSecret(f *bundle.Flow, name string) bool {
	return flow.IsSecretName(name, s.Config().Automation.ForbiddenFieldWords) ||
		f.Own != nil && slices.ContainsFunc(f.Own.Variables, func(v flow.Variable) bool { return v.Name == name && v.Secret })
}

// Start is Run.
func (f *Frozen) Start(ctx context.Context, caller *auth.Caller) (api.Task, error) {
	chosen, err := f.s.check(ctx, caller, f.flows, f.req)
	if err != nil {
		return api.Task{}, err
	}
	p := &plan{dryRun: f.req.DryRun, close: func() {}}
	f.s.cast(p, &player{s: f.s, req: f.req, flows: f.flows, fromModel: caller.IsLent() || f.byModel, silent: f.byModel})
	p.request = nil // the next daemon would read the files anew
	return f.s.start(ctx, caller, chosen, p)
}

// Files returns the paths of all that the flows need.
func (f *Frozen) Files() []string { return f.flows.Files() }

// Text returns the flows for a person to read, each under its file's name. What they call is only named.
func (f *Frozen) Text() string {
	var b strings.Builder
	others := f.Files()
	for _, flow := range f.flows.Flows {
		fmt.Fprintf(&b, "# %s\n%s\n", flow.File, bytes.TrimSpace(textfile.Decode(flow.Text())))
		others = slices.DeleteFunc(others, func(name string) bool { return f.flows.Show(name) == flow.File })
	}
	if len(others) > 0 {
		fmt.Fprintf(&b, "# It also uses: %s\n", strings.Join(others, ", "))
	}
	return b.String()
}
