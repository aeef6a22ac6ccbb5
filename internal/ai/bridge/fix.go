package bridge

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/fence"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

const (
	maxPlaces = 10  // in one workdir
	maxFailed = 100 // flows that are sought for one answer
)

const fixBrief = `Your working directory holds a copy of a project's text files. The UI flow %s, a YAML script that Super Farm plays on an Android, has failed.
Mend it with the smallest change that keeps what it is meant to check, in the style of its other steps.
If the app is at fault and not the flow, change nothing, and say why. You cannot run it: the farm does, once you have finished.
%s
` + fence.Rule + "\n%s"

// failed is a flow that failed, and its last attempt.
type failed struct {
	file    string
	attempt api.Attempt
}

// failures returns each flow of a run that failed.
func (s *Service) failures(ctx context.Context, caller *auth.Caller, run string) (all []failed, _ error) {
	report, _, err := s.Automation.Report(ctx, caller, run)
	if err != nil {
		return nil, err
	}
	for _, c := range report.Cases {
		if last := len(c.Attempts) - 1; c.State == api.CaseFailed && last >= 0 && c.Attempts[last].Run != nil && c.Attempts[last].Run.Failure != nil {
			all = append(all, failed{strings.ReplaceAll(c.Class, `\`, "/"), c.Attempts[last]})
		}
	}
	if all == nil {
		return nil, api.Errorf(api.CodeValidation, "no flow failed at a step in the run %s, so there is nothing to mend", report.Task)
	}
	return all, nil
}

// Places says where each flow that failed in a run may be.
func (s *Service) Places(ctx context.Context, caller *auth.Caller, run string) (list api.FlowPlaceList, _ error) {
	all, err := s.failures(ctx, caller, run)
	if err != nil {
		return list, err
	}
	for _, f := range all {
		// Without sharding, a flow has a case for each Android.
		if len(list.Flows) == maxFailed || slices.ContainsFunc(list.Flows, func(had api.FailedFlow) bool { return had.Failed == f.file }) {
			continue
		}
		places, err := s.placesOf(ctx, caller, f.file)
		if err != nil {
			return list, err
		}
		list.Flows = append(list.Flows, api.FailedFlow{Failed: f.file, Places: places})
	}
	list.Failed, list.Places = list.Flows[0].Failed, list.Flows[0].Places
	return list, nil
}

func (s *Service) placesOf(ctx context.Context, caller *auth.Caller, file string) ([]api.FlowPlace, error) {
	list, err := s.Workdirs.List(caller)
	places := []api.FlowPlace{}
	for _, w := range list.Workdirs {
		if w.Write {
			for _, flow := range s.seek(ctx, caller, w.Name, file) {
				places = append(places, api.FlowPlace{Workdir: w.Name, Flow: flow})
			}
		}
	}
	return places, err
}

var globSigns = strings.NewReplacer("*", "?", "[", "?", "{", "?")

// seek looks in a workdir for a flow that a run names from wherever it was started,
// or by a stored flow's name. It returns the files whose paths end most like that.
func (s *Service) seek(ctx context.Context, caller *auth.Caller, workdir, file string) (best []string) {
	if e, err := s.Workdirs.Stat(caller, workdir, file); err == nil && e.Kind == api.PathFile {
		return []string{e.Path}
	}
	pattern := globSigns.Replace(path.Base(file))
	if path.Ext(pattern) == "" {
		pattern += ".y*ml"
	}
	found, _ := s.Workdirs.Find(ctx, caller, workdir, api.WorkdirQuery{Pattern: pattern}) // one that cannot be read has none
	most := 0
	for _, e := range found.Entries {
		if n := likeness(e.Path, file); n > most {
			best, most = []string{e.Path}, n
		} else if n == most {
			best = append(best, e.Path)
		}
	}
	return best[:min(len(best), maxPlaces)]
}

// likeness counts the names that two paths end with alike.
func likeness(a, b string) (n int) {
	x, y := strings.Split(a, "/"), strings.Split(b, "/")
	for n < min(len(x), len(y)) && x[len(x)-1-n] == y[len(y)-1-n] {
		n++
	}
	return n
}

// prepareFix finds the flow, sees that it could be run again, and words the evidence.
func (o *Order) prepareFix(ctx context.Context, caller *auth.Caller) error {
	all, err := o.s.failures(ctx, caller, o.Run)
	if err != nil {
		return err
	}
	meant := slices.MaxFunc(all, func(a, b failed) int { return cmp.Compare(likeness(a.file, o.Flow), likeness(b.file, o.Flow)) })
	if err := o.place(ctx, caller, meant.file); err != nil {
		return err
	}
	o.Android = meant.attempt.Android
	run, err := o.s.Workdirs.FreezeMended(ctx, caller, o.Workdir, o.runRequest())
	if err != nil {
		return fmt.Errorf("the flow could not be run again as it is: %w", err)
	}
	if o.Folder == "" {
		o.Folder = commonFolder(run.Files())
	}
	if o.Folder, err = tree.Clean(o.Folder); err == nil && o.Folder != "." && !tree.Within(o.Flow, o.Folder) {
		return api.Errorf(api.CodeValidation, "the folder %.200q does not hold the flow %.200q; leave it out", o.Folder, o.Flow)
	}
	note := ""
	if o.Prompt != "" {
		note = "\nThe user adds: " + o.Prompt + "\n"
	}
	policy := view.Policy{Words: o.s.Config().Automation.ForbiddenFieldWords, Mask: o.s.Masker().Text}
	o.brief = fmt.Sprintf(fixBrief, strconv.Quote(o.inCopy(o.Flow)), note, fence.Device(policy.Evidence(meant.attempt.Run.Failure)))
	return err
}

// place fills in the workdir and the flow, if only one file fits.
func (o *Order) place(ctx context.Context, caller *auth.Caller, file string) (err error) {
	if o.Workdir != "" {
		if err := o.s.Workdirs.CheckHold(caller, o.Workdir); err != nil {
			return err
		}
	}
	if o.Workdir != "" && o.Flow != "" {
		e, err := o.s.Workdirs.Stat(caller, o.Workdir, o.Flow)
		if o.Flow = e.Path; err == nil && e.Kind != api.PathFile {
			err = api.Errorf(api.CodeValidation, "flow: %.200q is a folder; name the one flow that is to be mended", e.Path)
		}
		return err
	}
	file = cmp.Or(o.Flow, file)
	places, err := o.s.placesOf(ctx, caller, file)
	places = slices.DeleteFunc(places, func(p api.FlowPlace) bool { return o.Workdir != "" && !strings.EqualFold(p.Workdir, o.Workdir) })
	switch {
	case err != nil:
		return err
	case len(places) == 0:
		return api.Errorf(api.CodeNotFound, "no workdir that may be changed holds %.200q; the farm's owner can add its folder with `sf workdir add NAME DIR --write`", file)
	case len(places) > 1:
		return api.Errorf(api.CodeConflict, "%d files could be %.200q; give the workdir and the flow, such as %s and %.200q", len(places), file, places[0].Workdir, places[0].Flow).With("places", places)
	}
	o.Workdir, o.Flow = places[0].Workdir, places[0].Flow
	return nil
}

func commonFolder(files []string) string {
	folder := path.Dir(files[0])
	for _, file := range files {
		for folder != "." && !tree.Within(file, folder) {
			folder = path.Dir(folder)
		}
	}
	return folder
}

func (o *Order) runRequest() api.WorkdirRunRequest {
	return api.WorkdirRunRequest{WorkdirPath: api.WorkdirPath{Path: o.Flow}, Selector: strconv.Itoa(o.Android), Variables: o.Variables}
}

// rerun plays the mended flow where it failed. Its error follows an "and".
func (j *job) rerun(ctx context.Context) error {
	run, err := j.s.Workdirs.FreezeMended(ctx, j.owner, j.Workdir, j.runRequest())
	var started api.Task
	if err == nil {
		started, err = run.Start(ctx, j.owner)
	}
	if err != nil {
		j.note("%v", err) // it may quote the files
		return api.Errorf(cmp.Or(api.CodeOf(err), api.CodeInternal), "the flow could not be run again; `sf bridge show %s` says why", j.id)
	}
	j.mu.Lock()
	j.report.Rerun = started.ID
	j.mu.Unlock()
	j.progress.Say("running the flow again, as " + started.ID)
	ended, err := j.s.Tasks.Await(ctx, j.owner, started.ID)
	if ctx.Err() != nil {
		_, _ = j.s.Tasks.Cancel(context.WithoutCancel(ctx), auth.Daemon(), started.ID) // it may have ended
		return context.Cause(ctx)
	}
	if err == nil && !ended.OK() {
		err = api.Errorf(api.CodeCommandFailed, "the flow still fails, in the run %s", started.ID)
	}
	return err
}
