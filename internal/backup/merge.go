package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/selector"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

const (
	// maxThings is how many of each fate a report names. It counts them all.
	maxThings = 5000
	maxSecret = 1 << 20
)

var secretName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?$`)

// merge is one restore of a farm backup. Each thing goes in whole, by the road
// that the API has for it, and only if the farm has none of its name. So a merge
// that is cut off harms nothing, and the next one does the rest.
type merge struct {
	*Service
	*unpacked
	caller *auth.Caller
	req    api.RestoreRequest
	// sealed says that this farm made the backup, and trusted that its Androids
	// and schedules are taken as they are.
	sealed, trusted bool
	// Its settings network.mode and docker.name_prefix.
	farmNetwork, farmPrefix string
	// ids is the ids that its Androids have here.
	ids map[int]int
	// Of those, added are the ones that this merge took, and blank the ones that are left without their data.
	added, blank []int

	things []api.RestoredItem
	counts map[api.Fate]int
	// halt is why the merge cannot go on.
	halt func(error)
}

func (s *Service) restoreFarm(ctx context.Context, caller *auth.Caller, a *archive.Archive, req api.RestoreRequest) (api.Task, error) {
	spec := task.Spec{Kind: api.TaskRestore, Title: "restore the farm", Targets: []int{task.Farm}, Private: true, Cleanup: s.hold(a)}
	return s.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		ctx, halt := context.WithCancelCause(ctx)
		defer halt(nil)
		m := &merge{
			Service: s, caller: caller, req: req, sealed: a.Sealed, trusted: a.Sealed || req.Trust,
			ids: map[int]int{}, counts: map[api.Fate]int{}, halt: halt,
		}
		job.Say("reading " + a.Name)
		if err := a.Verify(ctx); err != nil {
			return "", s.noteDamage(a, false, err)
		}
		err := s.unpackFarm(ctx, a, req.Passphrase, func(u *unpacked) error {
			job.Say("merging")
			m.unpacked = u
			return m.run(ctx)
		})
		if err = s.noteDamage(a, true, err); err == nil {
			err = m.data(ctx, job.Say)
		}
		if m.unpacked != nil {
			job.Output = &api.Output{Backup: &api.BackupOutput{Archive: a.Name, SafeMode: !m.trusted, Things: m.things}}
		}
		if err != nil {
			return "", err
		}
		return m.summary(a.Name), nil
	})
}

// summary says how the merge went, and what is still to do.
func (m *merge) summary(name string) string {
	mode, next := "", ""
	if !m.trusted {
		mode = " in safe mode, as this farm did not make it"
	}
	switch {
	case len(m.blank) > 0 && m.req.WithData:
		next = "; no backup here has the data of " + androids(m.blank)
	case len(m.blank) > 0:
		next = "; the data of " + androids(m.blank) + " is not here"
	}
	switch {
	case !m.trusted && len(m.added) > 0:
		next += fmt.Sprintf("; to have a farm of your own back as it was, run `sf rm %s`, and restore it with --trust --restore-config --restore-secrets --with-data", selector.Of(m.added))
	case len(m.blank) > 0 && !m.req.WithData:
		next += ", so restore again with --with-data before you start any"
	}
	return fmt.Sprintf("restored %s%s: %d taken, %d skipped, %d dropped%s", name, mode, m.counts[api.FateTaken], m.counts[api.FateSkipped], m.counts[api.FateDropped], next)
}

// run takes each kind of thing after those that it may refer to.
func (m *merge) run(ctx context.Context) error {
	for _, name := range m.strays {
		m.drop("file", name, "it is no part of a backup")
	}
	for _, step := range []func(context.Context) error{
		m.secrets, m.vpnProfiles, m.settings, m.imagePins, m.flows, m.appProfiles, m.taught, m.fixes,
		m.definitions, m.values, m.pools, m.runSchedules,
	} {
		if err := step(ctx); err != nil || ctx.Err() != nil {
			return errors.Join(context.Cause(ctx), err)
		}
	}
	return nil
}

func (m *merge) report(kind, name string, fate api.Fate, detail string) {
	if m.counts[fate]++; m.counts[fate] <= maxThings {
		m.things = append(m.things, api.RestoredItem{Kind: kind, Name: fmt.Sprintf("%.200s", name), Fate: fate, Detail: fmt.Sprintf("%.400s", detail)})
	}
}

func (m *merge) skip(kind, name, why string) { m.report(kind, name, api.FateSkipped, why) }
func (m *merge) drop(kind, name, why string) { m.report(kind, name, api.FateDropped, why) }

// note reports how taking a thing went.
func (m *merge) note(kind, name string, err error) {
	switch {
	case err == nil:
		m.report(kind, name, api.FateTaken, "")
	case errors.Is(err, teach.ErrHas):
		m.skip(kind, name, err.Error())
	default:
		why := failure.Describe(err)
		if m.drop(kind, name, why.Message); why.Code == api.CodeDiskFull {
			m.halt(why)
		}
	}
}

// takeAll takes things that may need each other, in as many passes as bring progress.
func takeAll[T any](m *merge, kind string, things []T, name func(T) string, take func(T) error) {
	refusals := map[string]error{}
	for before := -1; len(things) != before; {
		before = len(things)
		things = slices.DeleteFunc(things, func(thing T) bool {
			err := take(thing)
			if refusals[name(thing)] = err; err == nil || errors.Is(err, teach.ErrHas) {
				m.note(kind, name(thing), err)
				return true
			}
			return false
		})
	}
	for _, thing := range things {
		m.note(kind, name(thing), refusals[name(thing)])
	}
}

func (m *merge) filesIn(folder ...string) (names []string) {
	entries, _ := os.ReadDir(m.dir.Path(folder...)) // no folder, no files
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

const notSecrets = "safe mode; --restore-secrets takes secrets and VPN profiles"

func (m *merge) secrets(context.Context) error {
	defer m.opts.Events.Changed(api.TopicNetwork)
	m.vault()
	for _, name := range m.filesIn("secrets") {
		switch {
		case strings.EqualFold(name, vault.File) || strings.EqualFold(name, vault.KeyFile):
		case slices.Contains(accessSecrets, strings.ToLower(name)) || home.IsAgentToken(name) || !secretName.MatchString(name):
			m.drop("secret", name, "what grants access to a farm is never restored")
		case !m.sealed && !m.req.RestoreSecrets:
			m.drop("secret", name, notSecrets)
		case m.opts.Vault.Has(name): // as a key file, it would take that one's place
			m.note("secret", name, teach.ErrHas)
		default:
			outcome := teach.ErrHas
			_, err := m.opts.Home.Secret(name, func() ([]byte, error) {
				outcome = nil
				return textfile.ReadFile(m.dir.Path("secrets", name), maxSecret)
			})
			if err != nil {
				outcome = err
			}
			m.note("secret", name, outcome)
		}
	}
	return nil
}

// vault takes the backup's secrets one by one, and never its key.
func (m *merge) vault() {
	defer m.opts.Events.Changed(api.TopicSecrets, api.TopicModels)
	if !m.sealed && !m.req.RestoreSecrets {
		if slices.Contains(m.filesIn("secrets"), vault.File) {
			m.drop("secret", vault.File, notSecrets)
		}
		return
	}
	outcomes, err := m.opts.Vault.Adopt(vault.Open(m.dir, nil))
	if err != nil {
		m.note("secret", vault.File, err)
	}
	for _, o := range outcomes {
		if o.Had {
			o.Err = teach.ErrHas
		}
		m.note("secret", o.Name, o.Err)
	}
}

func (m *merge) vpnProfiles(context.Context) error {
	if !m.sealed && !m.req.RestoreSecrets {
		for _, name := range m.filesIn("vpn") {
			m.drop("VPN profile", name, notSecrets)
		}
		return nil
	}
	defer m.opts.Events.Changed(api.TopicNetwork)
	all, err := m.opts.Profiles.Adopt(vpn.NewStore(m.dir))
	for _, p := range all {
		if p.Err == nil && p.Outcome == api.ImportUnchanged {
			p.Err = teach.ErrHas
		}
		m.note("VPN profile", p.Name, p.Err)
	}
	return err
}

// documents takes the YAML files of a folder of automation.
func (m *merge) documents(ctx context.Context, kind, folder string, find func(name string) error, save func(name, text string) error) error {
	stem := func(file string) string { return strings.TrimSuffix(file, filepath.Ext(file)) }
	takeAll(m, kind, m.filesIn("automation", folder), stem, func(file string) error {
		if ext := strings.ToLower(filepath.Ext(file)); ext != ".yaml" && ext != ".yml" {
			return fmt.Errorf("%s is no YAML file", file)
		}
		if err := find(stem(file)); err == nil {
			return teach.ErrHas
		} else if api.CodeOf(err) != api.CodeNotFound || ctx.Err() != nil {
			return err
		}
		text, err := textfile.ReadFile(m.dir.Path("automation", folder, file), flow.MaxBytes)
		if err != nil {
			return fmt.Errorf("it is no file of at most %d KiB", flow.MaxBytes>>10)
		}
		return save(stem(file), string(text))
	})
	return nil
}

func second[T any](_ T, err error) error { return err }

func (m *merge) flows(ctx context.Context) error {
	return m.documents(ctx, "flow", "flows",
		func(name string) error { return second(m.opts.Catalog.Flow(m.caller, name)) },
		func(name, text string) error { return second(m.opts.Catalog.SaveFlow(m.caller, name, text)) })
}

func (m *merge) appProfiles(ctx context.Context) error {
	return m.documents(ctx, "app profile", "profiles",
		func(pkg string) error { return second(m.opts.Catalog.Profile(m.caller, pkg)) },
		func(pkg, text string) error {
			return second(m.opts.Catalog.SaveProfile(m.caller, pkg, api.AppProfileRequest{Text: text}))
		})
}

func (m *merge) taught(context.Context) error {
	return m.opts.Teach.Adopt(m.caller, m.dir.Path("automation", "programs"), m.dir.Path("automation", "datasets"), m.note)
}

func (m *merge) fixes(context.Context) error {
	switch taken, left, err := m.opts.Mend.Adopt(m.caller, m.dir.Path("automation", "memory", "fixes.jsonl")); {
	case err != nil:
		m.note("learned fixes", "all", err)
	case taken > 0:
		m.report("learned fixes", fmt.Sprintf("%d of %d", taken, taken+left), api.FateTaken, "")
	case left > 0:
		m.skip("learned fixes", "all", "the farm has them, or as many as it keeps")
	}
	return nil
}
