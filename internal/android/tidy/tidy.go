// Package tidy puts a device back as it was before somebody used it, with no
// more than the shell user's rights. It runs on people's own phones, so where it
// is in doubt whose a thing is, it leaves the thing and says so.
package tidy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
)

const (
	format = 1
	// maxFiles and maxText keep a baseline's JSON under 4 MiB.
	maxFiles = 100_000
	maxText  = 1 << 20

	takeTimeout    = 2 * time.Minute
	restoreTimeout = 10 * time.Minute
	// passes leaves room for what shows only once something else is undone, and for what an app writes meanwhile.
	passes = 4
)

// Baseline is a device as it was before a holder. Its JSON is stored, and so may
// only gain fields. It takes at most 4 MiB, and holds no file's name.
type Baseline struct {
	Format int    `json:"format"`
	Serial string `json:"serial,omitempty"`
	// Time is the device's clock, in seconds since 1970.
	Time int64          `json:"time"`
	Apps map[string]App `json:"apps"`
	// Settings is keyed by "namespace/name".
	Settings map[string]string `json:"settings"`
	// Modes holds the state that has a command of its own, by the names in modes.
	Modes map[string]string `json:"modes,omitempty"`
	// Files is a record of recordSize bytes for each file and folder.
	Files []byte `json:"files"`
	// Bare is set if /sdcard was empty, as it also is before it is mounted.
	Bare bool `json:"bare,omitempty"`
	// Overdue is for the caller to set if the owner may have used the device since the
	// holder left. Restore then removes no app and no file, and fails if any was added.
	Overdue bool `json:"-"`
}

const mayBeOwners = ", which may be the owner's, as the lease ended long ago"

// Take reads a device, and changes nothing. It fails rather than return less
// than the whole, since Restore removes what a baseline lacks.
func Take(ctx context.Context, d *device.Device) (Baseline, error) {
	ctx, cancel := limit(ctx, takeTimeout)
	defer cancel()
	var (
		files   []file
		walkErr error
		walking sync.WaitGroup
	)
	walking.Go(func() { files, walkErr = walk(ctx, d, maxFiles, isAppFolder) })
	s, err := read(ctx, d)
	if err != nil {
		cancel()
	}
	if walking.Wait(); err == nil {
		err = walkErr
	}
	if err != nil {
		return Baseline{}, fmt.Errorf("note the Android's state: %w", err)
	}
	b := Baseline{Format: format, Serial: s.serial, Time: s.time, Apps: s.apps, Settings: s.settings, Modes: s.modes, Files: pack(files)}
	b.Bare = !slices.ContainsFunc(files, func(f file) bool { return strings.HasPrefix(f.path, sdcard+"/") })
	if text, err := json.Marshal([]any{b.Serial, b.Apps, b.Settings, b.Modes}); err != nil || len(text) > maxText {
		return Baseline{}, api.Errorf(api.CodeRefused, "the Android's settings and list of apps take more than 1 MiB, which is too much to put back; delete its largest settings")
	}
	return b, nil
}

func limit(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, d, api.Errorf(api.CodeTimeout, "the Android was not done within %s; if it stays so, restart it", d))
}

// Restore undoes what has changed since b, until a new reading finds nothing
// more to undo. Its error names what is left. The summary, which comes with an
// error too, says what was done and what is lost. It may be repeated.
func Restore(ctx context.Context, d *device.Device, b Baseline) (summary string, err error) {
	if b.Format != format || len(b.Apps) == 0 || len(b.Settings) == 0 || len(b.Files) == 0 || len(b.Files)%recordSize != 0 {
		return "", api.Errorf(api.CodeValidation, "the record of the Android's earlier state is damaged, or is a newer Super Farm's (format %d), so nothing was undone", b.Format)
	}
	ctx, cancel := limit(ctx, restoreTimeout)
	defer cancel()
	j := &job{d: d, b: b, files: unpack(b.Files), done: map[deed]map[string]bool{}, said: map[string]string{}}
	err = j.run(ctx)
	return j.summary(), err
}

// job is one Restore.
type job struct {
	d     *device.Device
	b     Baseline
	files map[uint64]record
	// done holds the subjects of each deed that a later reading has confirmed.
	done map[deed]map[string]bool
	// said is the device's answer to the last step on each subject.
	said  map[string]string
	notes []string
}

// plan is what one reading calls for.
type plan struct {
	steps []step
	// left cannot be undone, and fails the job. Notes do not.
	left, notes []string
}

// step undoes one difference. Without a deed it only clears the way for another.
type step struct {
	deed    deed
	subject string // as an error names it
	line    string
}

type deed string

const (
	appRemoved  deed = "removed %d app%s"
	appRestored deed = "put back %d app%s"
	fileRemoved deed = "removed %d file%s or folder%[2]s"
	setBack     deed = "put back %d setting%s"
	appStopped  deed = "stopped %d app%s"
)

func (j *job) run(ctx context.Context) error {
	var tried []step
	for pass := 0; ; pass++ {
		s, err := read(ctx, j.d)
		if err != nil {
			return err
		}
		if s.serial != j.b.Serial {
			return api.Errorf(api.CodeConflict, "this is another device than the one whose state was noted (serial %.40q, not %.40q), so nothing was undone", s.serial, j.b.Serial)
		}
		if pass == 0 { // first, so that no app writes behind our back
			if err := j.stopApps(ctx, s); err != nil {
				return err
			}
		}
		var p plan
		j.planApps(&p, s)
		j.planModes(&p, s)
		j.planSettings(&p, s)
		if err := j.planFiles(ctx, &p); err != nil {
			return err
		}
		j.confirm(tried, p.steps)
		if j.notes = p.notes; pass == passes || pass > 0 && len(p.steps) == 0 {
			return errors.Join(j.verdict(p), j.wipe(ctx))
		}
		if err := j.apply(ctx, p.steps); err != nil {
			return err
		}
		tried = p.steps
	}
}

// confirm counts the steps that need no repeating.
func (j *job) confirm(tried, still []step) {
	open := map[string]bool{}
	for _, s := range still {
		open[s.subject] = true
	}
	for _, s := range tried {
		if !open[s.subject] {
			j.did(s.deed, s.subject)
		}
	}
}

func (j *job) did(what deed, subject string) {
	if j.done[what] == nil {
		j.done[what] = map[string]bool{}
	}
	j.done[what][subject] = true
}

// apply runs steps in order. Whether they worked is for the next reading to say.
func (j *job) apply(ctx context.Context, steps []step) error {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.line == "" })
	lines := make([]string, len(steps))
	for i, s := range steps {
		lines[i] = "{ " + s.line + "; } 2>&1"
	}
	answers, err := ask(ctx, j.d, lines...)
	for i, a := range answers {
		j.said[steps[i].subject] = ""
		if a.failed {
			j.said[steps[i].subject] = strings.Join(strings.Fields(a.text), " ")
		}
	}
	return err
}

// wipe clears what the holder may have left to read.
func (j *job) wipe(ctx context.Context) error {
	cleared, err := j.d.ClearClipboard(ctx)
	if err != nil {
		return err
	} else if !cleared {
		j.notes = append(j.notes, "the clipboard was not cleared")
	}
	// Some buffers are not the shell's to clear.
	answers, err := ask(ctx, j.d, "logcat -b all -c || logcat -c")
	if err == nil && answers[0].failed {
		j.notes = append(j.notes, "the log was not cleared")
	}
	return err
}

func (j *job) verdict(p plan) error {
	for _, s := range p.steps {
		if said := j.said[s.subject]; said != "" {
			s.subject += fmt.Sprintf(" (%.160q)", said)
		}
		if s.deed != "" {
			p.left = append(p.left, s.subject)
		}
	}
	if len(p.left) == 0 {
		return nil
	}
	return api.Errorf(api.CodeCommandFailed, "the Android is not as it was; put this right by hand: %s", some(p.left)).With("reason", "not_clean")
}

func (j *job) summary() string {
	var parts []string
	for _, what := range []deed{appRemoved, appRestored, fileRemoved, setBack, appStopped} {
		if n := len(j.done[what]); n > 0 {
			parts = append(parts, fmt.Sprintf(string(what), n, plural(n)))
		}
	}
	return strings.Join(append([]string{cmp.Or(strings.Join(parts, ", "), "nothing was undone")}, j.notes...), "; ")
}

func plural(n int) string {
	if n == 1 {
		return ""
	}
	return "s"
}

// some lists the first few.
func some(items []string) string {
	const most = 8
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
