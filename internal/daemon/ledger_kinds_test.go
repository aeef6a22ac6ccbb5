package daemon_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

// The Androids that an ordeal begins with, by what is done to each.
const (
	switched = iota + 1
	commanded
	drawing
	snapshotted
	backedUp
	leased
)

// kind is one kind of stored thing.
type kind struct {
	name string
	// step changes at least one of them. Without it, the steps of other kinds do.
	step func(worker) error
	// read returns their values, by name.
	read        func(*ordeal) map[string]string
	daemonNames bool
}

// worker takes the steps of one kind, one at a time.
type worker struct {
	o      *ordeal
	c      *client.Client
	ctx    context.Context
	random *rand.Rand
	kind   string
}

func only[T any](_ T, err error) error { return err }

// byName makes what a kind reads from a list.
func byName[T any](list []T, entry func(T) (name, value string)) map[string]string {
	found := map[string]string{}
	for _, item := range list {
		name, value := entry(item)
		found[name] = value
	}
	return found
}

// churn gives one of a few things a new value or, at times, removes it. put is told its old value.
func (w worker) churn(put func(name, old, value string) error, remove func(name string) error) error {
	name := fmt.Sprintf("n%d", w.random.IntN(3))
	thing := w.kind + "/" + name
	old, value := w.o.value(thing), w.o.fresh()
	if old != absent && w.random.IntN(3) == 0 {
		return w.o.change(thing, absent, func() error { return remove(name) })
	}
	return w.o.change(thing, value, func() error { return put(name, old, value) })
}

// accepted notes a task that was started.
func (w worker) accepted(task api.Task, err error) (api.Task, error) {
	if err != nil {
		return task, err
	}
	if w.o.value("task/"+task.ID) != absent {
		w.o.t.Errorf("the id %s was given out again", task.ID)
	}
	w.o.note("task/"+task.ID, task.Title)
	return task, nil
}

// ended waits for a task, which must succeed, and notes its result.
func (w worker) ended(id string) (api.Task, error) {
	task, err := w.c.WaitTask(w.ctx, id, nil)
	if err != nil {
		return task, err
	}
	w.o.note("result/"+id, resultOf(task))
	if !task.OK() {
		w.o.t.Errorf("%s: %s %s", task.Title, resultOf(task), task.Error)
	}
	return task, nil
}

func resultOf(task api.Task) string { return fmt.Sprint(task.State, task.Results) }

func (w worker) done(task api.Task, err error) (api.Task, error) {
	if task, err = w.accepted(task, err); err != nil {
		return task, err
	}
	return w.ended(task.ID)
}

// order starts a task that the next daemon must finish, so that to accept it is to acknowledge its end.
func (w worker) order(thing, value string, req api.BulkRequest) error {
	var task api.Task
	err := w.o.change(thing, value, func() (err error) {
		task, err = w.accepted(w.c.Bulk(w.ctx, req))
		return err
	})
	if err != nil {
		return err
	}
	return only(w.ended(task.ID))
}

func (o *ordeal) tasks() []api.Task { return dt.Must(o.Tasks(o.t.Context(), false, 0))(o.t).Tasks }

var kinds = []kind{
	{name: "task", daemonNames: true, read: func(o *ordeal) map[string]string {
		return byName(o.tasks(), func(t api.Task) (string, string) { return t.ID, t.Title })
	}},
	{name: "result", daemonNames: true, read: func(o *ordeal) map[string]string {
		ended := slices.DeleteFunc(o.tasks(), func(t api.Task) bool { return t.Finished.IsZero() })
		return byName(ended, func(t api.Task) (string, string) { return t.ID, resultOf(t) })
	}},
	{name: "audit", daemonNames: true, read: func(o *ordeal) map[string]string {
		return byName(dt.Must(o.Audit(o.t.Context(), 1000, false))(o.t).Entries, func(e api.AuditEntry) (string, string) { return labelOf(e), e.Method + " " + e.Path })
	}},
	{name: "android", step: stepAndroid, read: func(o *ordeal) map[string]string {
		tagged := slices.DeleteFunc(dt.Must(o.Instances(o.t.Context(), "all"))(o.t).Instances, func(a api.Instance) bool { return a.ID <= leased })
		return byName(tagged, func(a api.Instance) (string, string) { return a.Name, strings.Join(a.Tags, " ") })
	}},
	{name: "power", step: func(w worker) error {
		action, state := api.ActionStart, api.StateBooted
		if w.o.value("power/state") == string(state) {
			action, state = api.ActionStop, api.StateStopped
		}
		return w.order("power/state", string(state), api.BulkRequest{Action: action, Selector: strconv.Itoa(switched)})
	}, read: func(o *ordeal) map[string]string {
		return map[string]string{"state": string(o.Android(switched).State)}
	}},
	{name: "data", step: func(w worker) error {
		value := w.o.fresh()
		return w.o.change("data/setting", value, func() error {
			return only(w.done(w.c.Shell(w.ctx, dt.Command(commanded, "settings", "put", "global", "mark", value))))
		})
	}, read: func(o *ordeal) map[string]string {
		return map[string]string{"setting": strings.TrimSpace(o.Sh(commanded, "settings get global mark"))}
	}},
	{name: "token", step: stepToken, read: readTokens},
	{name: "setting", step: func(w worker) error {
		value := w.o.fresh()
		return w.o.change("setting/farm_name", value, func() error {
			return only(w.c.PatchConfig(w.ctx, api.ConfigPatch{Patch: map[string]any{"farm_name": value}}))
		})
	}, read: func(o *ordeal) map[string]string {
		return map[string]string{"farm_name": dt.Must(o.System(o.t.Context()))(o.t).Name}
	}},
	{name: "flow", step: func(w worker) error {
		return w.churn(func(name, _, value string) error {
			return only(w.c.SaveFlow(w.ctx, name, "description: "+value+"\nsteps:\n  - key: HOME\n"))
		}, func(name string) error { return only(w.c.RemoveFlow(w.ctx, name)) })
	}, read: func(o *ordeal) map[string]string {
		stored := slices.DeleteFunc(dt.Must(o.Flows(o.t.Context()))(o.t).Flows, func(f api.Flow) bool { return f.Builtin })
		return byName(stored, func(f api.Flow) (string, string) { return f.Name, cmp.Or(f.Description, "damaged") })
	}},
	{name: "profile", step: func(w worker) error {
		return w.churn(func(name, _, value string) error {
			return only(w.c.SaveAppProfile(w.ctx, "app."+name, api.AppProfileRequest{AppRules: api.AppRules{Notes: value}}))
		}, func(name string) error { return only(w.c.RemoveAppProfile(w.ctx, "app."+name)) })
	}, read: func(o *ordeal) map[string]string {
		return byName(dt.Must(o.AppProfiles(o.t.Context()))(o.t).Profiles, func(p api.AppProfile) (string, string) {
			return strings.TrimPrefix(p.Package, "app."), cmp.Or(p.Notes, "damaged")
		})
	}},
	{name: "dataset", step: func(w worker) error {
		return w.churn(func(name, old, value string) error {
			if old == absent {
				return only(w.c.AddDataset(w.ctx, api.DatasetRequest{Name: name, Description: value}))
			}
			return only(w.c.PatchDataset(w.ctx, name, api.DatasetPatchRequest{Description: &value}))
		}, func(name string) error { return only(w.c.RemoveDataset(w.ctx, name)) })
	}, read: func(o *ordeal) map[string]string {
		return byName(dt.Must(o.Datasets(o.t.Context()))(o.t).Datasets, func(d api.Dataset) (string, string) { return d.Slug, d.Description + d.Problem })
	}},
	{name: "value", step: func(w worker) error {
		return w.churn(func(name, _, value string) error { return only(w.c.SetValue(w.ctx, name, value)) },
			func(name string) error { return only(w.c.RemoveValue(w.ctx, name)) })
	}, read: func(o *ordeal) map[string]string { return dt.Must(o.Values(o.t.Context()))(o.t).Shared }},
	{name: "pool", step: stepPool, read: func(o *ordeal) map[string]string {
		pool, seen := dt.Must(o.Pool(o.t.Context(), "lines"))(o.t), 0
		for range o.issued.Range {
			seen++
		}
		if pool.Issued < seen {
			return map[string]string{"lines": fmt.Sprintf("%d issued of the %d that runs took", pool.Issued, seen)}
		}
		return map[string]string{"lines": strconv.Itoa(pool.Remaining + pool.Issued)}
	}},
	{name: "schedule", step: stepSchedule, read: func(o *ordeal) map[string]string {
		return byName(dt.Must(o.Schedules(o.t.Context()))(o.t).Schedules, func(s api.Schedule) (string, string) { return s.Name, s.Variables["title"] })
	}},
	{name: "secret", step: func(w worker) error {
		return w.churn(func(name, _, value string) error {
			return only(w.c.SetSecret(w.ctx, name, api.SecretRequest{Value: "hush-hush-" + value, SecretBindings: api.SecretBindings{Resolvable: true}}))
		}, func(name string) error { return only(w.c.RemoveSecret(w.ctx, name)) })
	}, read: func(o *ordeal) map[string]string {
		return byName(dt.Must(o.Secrets(o.t.Context()))(o.t).Secrets, func(s api.Secret) (string, string) {
			return s.Name, strings.TrimPrefix(dt.Must(o.ResolveSecret(o.t.Context(), s.Name))(o.t).Value, "hush-hush-")
		})
	}},
	{name: "vpn", step: func(w worker) error {
		const profile = "[Interface]\nPrivateKey = %[1]sA=\nAddress = 10.8.0.2/32\n[Peer]\nPublicKey = %[1]sE=\nAllowedIPs = 0.0.0.0/0\nEndpoint = %s.test:51820\n"
		return w.churn(func(name, _, value string) error {
			return only(w.c.ImportProfiles(w.ctx, dt.File(name+".conf", fmt.Sprintf(profile, strings.Repeat("B", 42), value)), true))
		}, func(name string) error { return only(w.c.RemoveProfile(w.ctx, name, false)) })
	}, read: func(o *ordeal) map[string]string {
		return byName(dt.Must(o.Profiles(o.t.Context()))(o.t).Profiles, func(p api.Profile) (string, string) {
			if p.Error != "" {
				return p.Name, p.Error
			}
			return p.Name, strings.TrimSuffix(p.Remotes[0].Host, ".test")
		})
	}},
	{name: "app", step: func(w worker) error {
		const id = "com.example.app-1"
		next := map[string]string{absent: "a", "a": "b", "b": absent}[w.o.value("app/"+id)]
		return w.o.change("app/"+id, next, func() error {
			if next == absent {
				return only(w.c.RemoveApp(w.ctx, id))
			}
			return only(w.c.AddApp(w.ctx, dt.File("app.apk", w.o.apks[next])))
		})
	}, read: func(o *ordeal) map[string]string {
		library := dt.Must(o.Library(o.t.Context()))(o.t)
		found := byName(library.Apps, func(a api.LibraryApp) (string, string) { return a.ID, a.VersionName })
		maps.Copy(found, byName(library.Damaged, func(a api.DamagedApp) (string, string) { return a.ID, a.Error }))
		return found
	}},
	{name: "snapshot", step: stepSnapshot, read: func(o *ordeal) map[string]string {
		return byName(dt.Must(o.Snapshots(o.t.Context()))(o.t).Snapshots, func(s api.Snapshot) (string, string) { return s.Name, s.SourceName })
	}},
	{name: "backup", daemonNames: true, step: stepBackup, read: func(o *ordeal) map[string]string {
		if a := o.Android(backedUp); a.State != api.StateBooted {
			o.t.Errorf("the Android that was stopped for a backup is %s", a.State)
		}
		return byName(dt.Must(o.Backups(o.t.Context(), ""))(o.t).Backups, func(b api.Backup) (string, string) { return b.Archive, cmp.Or(b.Problem, "whole") })
	}},
	{name: "lease", daemonNames: true, step: stepLease, read: func(o *ordeal) map[string]string {
		return byName(dt.Must(o.Leases(o.t.Context(), true))(o.t).Leases, func(l api.Lease) (string, string) {
			if l.State.Ended() {
				return l.ID, string(l.State)
			}
			return l.ID, "open"
		})
	}},
	{name: "file", step: stepFile, read: func(o *ordeal) map[string]string {
		return byName(dt.Must(filepath.Glob(filepath.Join(o.workdir, "sub", "n*")))(o.t), func(file string) (string, string) {
			return filepath.Base(file), cmp.Or(string(dt.Must(os.ReadFile(file))(o.t)), "empty")
		})
	}},
}

func stepAndroid(w worker) error {
	name := fmt.Sprintf("n%d", w.random.IntN(3))
	thing, value := "android/"+name, w.o.fresh()
	if w.o.value(thing) == absent {
		return w.o.change(thing, value, func() error {
			return only(w.c.Create(w.ctx, api.CreateRequest{Name: name, Runtime: api.RuntimeSim, Template: api.Spec{Tags: []string{value}}}))
		})
	}
	selector := "tag:" + w.o.value(thing)
	if w.random.IntN(2) == 0 {
		if err := only(w.done(w.c.Bulk(w.ctx, api.BulkRequest{Action: api.ActionStart, Selector: selector}))); err != nil {
			return err
		}
		return w.order(thing, absent, api.BulkRequest{Action: api.ActionDelete, Selector: selector})
	}
	return w.o.change(thing, value, func() error {
		return only(w.c.BulkPatch(w.ctx, api.BulkPatchRequest{Selector: selector, PatchRequest: api.PatchRequest{Patch: map[string]any{"tags": []string{value}}}}))
	})
}

func stepToken(w worker) error {
	list, err := w.c.Tokens(w.ctx)
	if err != nil {
		return err
	}
	if len(list.Tokens) > w.random.IntN(4) {
		name := list.Tokens[0].Name
		return w.o.change("token/"+name, absent, func() error { return only(w.c.RevokeToken(w.ctx, name)) })
	}
	name := w.o.fresh()
	return w.o.change("token/"+name, "works", func() error {
		made, err := w.c.CreateToken(w.ctx, api.TokenRequest{Name: name, Scope: api.ScopeRead})
		if err == nil {
			w.o.secrets.Store(name, made.Token)
		}
		return err
	})
}

// readTokens also tries each token that was handed out, until it has once been refused.
func readTokens(o *ordeal) map[string]string {
	found := byName(dt.Must(o.Tokens(o.t.Context()))(o.t).Tokens, func(g api.Grant) (string, string) { return g.Name, "works" })
	for key, secret := range o.secrets.Range {
		name := key.(string)
		if err := only(o.WithToken(secret.(string)).Me(o.t.Context())); (err == nil) != (found[name] != absent) {
			found[name] = fmt.Sprintf("listed as %q, and answered with %v", found[name], err)
		} else if err != nil {
			o.secrets.Delete(name)
		}
	}
	return found
}

func stepPool(w worker) error {
	had, _ := strconv.Atoi(w.o.value("pool/lines"))
	err := w.o.change("pool/lines", strconv.Itoa(had+2), func() error {
		return only(w.c.AddToPool(w.ctx, "lines", []string{w.o.fresh(), w.o.fresh()}))
	})
	if err != nil {
		return err
	}
	take := "  - set: {var: line, pool: lines}\n  - http: {method: POST, url: \"" + w.o.witness.URL + "/{line}\"}\n"
	return only(w.done(w.c.StartRun(w.ctx, api.RunRequest{Selector: strconv.Itoa(drawing), Text: "steps:\n" + take + take})))
}

func stepSchedule(w worker) error {
	list, err := w.c.Schedules(w.ctx)
	if err != nil {
		return err
	}
	ids := byName(list.Schedules, func(s api.Schedule) (string, string) { return s.Name, s.ID })
	return w.churn(func(name, old, value string) error {
		variables := map[string]string{"title": value}
		if old != absent {
			return only(w.c.ChangeSchedule(w.ctx, ids[name], api.SchedulePatchRequest{Variables: &variables}))
		}
		return only(w.c.AddSchedule(w.ctx, api.ScheduleRequest{ScheduleTerms: api.ScheduleTerms{
			Name: name, Target: "examples/add-note", Selector: strconv.Itoa(commanded), Every: 86400, Variables: variables,
		}}))
	}, func(name string) error { return only(w.c.RemoveSchedule(w.ctx, ids[name])) })
}

// stepSnapshot tells snapshots apart by the name that their Android had.
func stepSnapshot(w worker) error {
	selector := strconv.Itoa(snapshotted)
	return w.churn(func(name, old, value string) error {
		if old != absent && w.random.IntN(2) == 0 {
			if err := only(w.done(w.c.RestoreSnapshot(w.ctx, name, api.SnapshotRestoreRequest{Selector: selector}))); err != nil {
				return err
			}
		}
		if err := only(w.c.Patch(w.ctx, snapshotted, api.PatchRequest{Patch: map[string]any{"name": value}})); err != nil {
			return err
		}
		return only(w.done(w.c.SaveSnapshot(w.ctx, api.SnapshotSaveRequest{Selector: selector, Name: name})))
	}, func(name string) error { return only(w.c.RemoveSnapshot(w.ctx, name)) })
}

func stepBackup(w worker) error {
	list, err := w.c.Backups(w.ctx, "")
	if err != nil {
		return err
	}
	if len(list.Backups) > 3 {
		// A backup is named by its second, so until that is over a new one could take the name.
		name := list.Backups[w.random.IntN(len(list.Backups))].Archive
		if path.Base(name) < time.Now().UTC().Format("20060102-150405") {
			return w.o.change("backup/"+name, absent, func() error { return only(w.c.RemoveBackup(w.ctx, name)) })
		}
	}
	var task api.Task
	if w.random.IntN(3) == 0 {
		task, err = w.done(w.c.BackUpFarm(w.ctx, api.FarmBackupRequest{}))
	} else {
		task, err = w.done(w.c.BackUp(w.ctx, strconv.Itoa(backedUp)))
	}
	if err == nil && task.OK() {
		w.o.note("backup/"+cmp.Or(task.Outcome, new(task.Output[backedUp])).Backup.Archive, "whole")
	}
	return err
}

func stepLease(w worker) error {
	open, err := w.c.Leases(w.ctx, false)
	if err != nil {
		return err
	}
	for _, l := range open.Leases {
		if !l.State.Ended() {
			return w.o.change("lease/"+l.ID, string(api.LeaseReleased), func() error { return only(w.c.ReleaseLease(w.ctx, l.ID)) })
		}
	}
	l, err := w.c.RequestLease(w.ctx, api.LeaseTerms{Selector: strconv.Itoa(leased)})
	if err != nil {
		return err
	}
	w.o.note("lease/"+l.ID, "open")
	return only(w.c.WaitLease(w.ctx, l.ID, nil))
}

func stepFile(w worker) error {
	current := func(name string) (api.RevisionRequest, error) {
		e, err := w.c.StatInWorkdir(w.ctx, "work", "sub/"+name)
		return api.RevisionRequest{WorkdirPath: api.WorkdirPath{Path: e.Path}, ExpectedRevision: e.Revision}, err
	}
	return w.churn(func(name, old, value string) error {
		if old == absent {
			return only(w.c.CreateWorkdirFile(w.ctx, "work", api.CreateFileRequest{WorkdirPath: api.WorkdirPath{Path: "sub/" + name}, Content: value}))
		}
		file, err := current(name)
		if err != nil {
			return err
		}
		return only(w.c.EditWorkdirFile(w.ctx, "work", api.EditFileRequest{RevisionRequest: file, OldText: old, NewText: value}))
	}, func(name string) error {
		file, err := current(name)
		if err != nil {
			return err
		}
		return only(w.c.DeleteWorkdirFile(w.ctx, "work", file))
	})
}
