package backup

import (
	"cmp"
	"context"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

// refill is the restore of one Android's data, which is a task of its own.
type refill struct {
	id            int
	archive, task string
	err           error
}

func androids(ids []int) string {
	if len(ids) == 1 {
		return "Android " + selector.Of(ids)
	}
	return "Androids " + selector.Of(ids)
}

// data finds the backup's Androids that have no data here and, if that is asked
// for, gives each that of its newest backup. Data that is here is never replaced.
func (m *merge) data(ctx context.Context, say func(string)) error {
	newest, err := m.newestBackups()
	if err != nil && m.req.WithData {
		return err
	}
	ours := farm.Chosen{}
	for _, d := range m.opts.Farm.Definitions() {
		ours[d.ID] = d.UID
	}
	var refills []refill
	for _, theirs := range m.androids {
		id, here := m.ids[theirs.ID]
		from := newest[theirs.UID]
		if !here || from == "" && !theirs.HasData() {
			continue
		}
		switch lacking, err := m.lacksData(ctx, ours, id); {
		case err != nil && m.req.WithData:
			refills = append(refills, refill{id: id, err: err})
		case !lacking: // or its runtime is not up yet, which only a restore of data needs
		case from == "" || !m.req.WithData:
			m.blank = append(m.blank, id)
		default:
			t, err := m.Restore(ctx, m.caller, api.RestoreRequest{Archive: from, ID: &id, Trust: m.req.Trust, Force: m.req.Force})
			// The request's own line was written before its Androids were known.
			if err == nil && m.opts.Admin.Auditing() {
				m.opts.Admin.Record(m.caller, api.AuditEntry{Method: "TASK", Path: "restore", Androids: t.Targets, Task: t.ID, Detail: from})
			}
			refills = append(refills, refill{id, from, t.ID, err})
		}
	}
	return m.await(ctx, refills, say)
}

func (m *merge) lacksData(ctx context.Context, ours farm.Chosen, id int) (bool, error) {
	d, err := m.opts.Farm.Data(m.caller, ours, id, nil)
	if err != nil {
		return false, err
	}
	return d.Lacking(ctx)
}

// newestBackups names, by its uid, the backup that each Android is to get. One from
// before a restore has data that someone chose to be rid of, so it comes last.
func (m *merge) newestBackups() (map[string]string, error) {
	all, err := m.store().List()
	// With a backup of this very farm, nothing has said that one from elsewhere is wanted.
	all = slices.DeleteFunc(all, func(a *archive.Archive) bool {
		return a.Android == nil || a.Usable() != nil || m.sealed && !a.Sealed && !m.req.Trust
	})
	newest := map[string]string{}
	for _, replaced := range []bool{false, true} {
		for _, a := range all {
			if replaced == (a.Reason == api.BeforeRestore) && newest[a.Android.UID] == "" {
				newest[a.Android.UID] = a.Name
			}
		}
	}
	return newest, err
}

// await reports each refill as it ends, and fails if any did.
func (m *merge) await(ctx context.Context, refills []refill, say func(string)) error {
	var failed []int
	var first *api.Error
	for _, r := range refills {
		name := "of " + androids([]int{r.id})
		if r.err == nil {
			say("restoring the data " + name)
			r.err = m.outcome(ctx, r)
		}
		if r.err == nil {
			m.report("data", name, api.FateTaken, "from "+r.archive)
			continue
		}
		why := failure.Describe(r.err)
		m.drop("data", name, why.Message)
		failed, first = append(failed, r.id), cmp.Or(first, why)
	}
	if ctx.Err() != nil || first == nil {
		return context.Cause(ctx)
	}
	return api.Errorf(first.Code, "the data of %s was not restored, and the same restore again takes only what is missing: %s", androids(failed), first.Message)
}

// outcome waits for a refill, which is cancelled with the merge.
func (m *merge) outcome(ctx context.Context, r refill) error {
	t, err := m.opts.Tasks.Await(ctx, m.caller, r.task)
	if ctx.Err() != nil {
		_, _ = m.opts.Tasks.Cancel(context.WithoutCancel(ctx), auth.Daemon(), r.task) // it may have ended
		return context.Cause(ctx)
	}
	if err != nil || t.OK() {
		return err
	}
	result := t.Results[r.id]
	return api.Errorf(cmp.Or(result.Code, api.CodeCancelled), "%s", cmp.Or(result.Detail, t.Error, "its task was cancelled"))
}
