package automation

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const (
	// maxErrors bounds what a run says outside its cases.
	maxErrors = 100
	// durationLife is how long the duration of a case that no longer runs is remembered.
	durationLife = 90 * 24 * time.Hour
)

// ledger is what is stored of a run. A write that fails, as on a full disk, does
// not stop the run: it is logged, and tried again when the run ends.
type ledger struct {
	s              *Service
	id             int64 // the task's
	name           string
	dryRun, single bool

	// saving is held while save writes. It guards saved, the changes that the database has.
	saving sync.Mutex
	saved  int

	mu       sync.Mutex
	changes  int                // calls of change so far
	androids []api.SuiteAndroid // by id
	cases    []api.Case         // without states and attempts
	errors   []string
	numbered int // attempts so far
	unsaved  []entry
	files    int   // artifacts so far
	bytes    int64 // in them
}

// entry is a row of run_attempts.
type entry struct {
	number, position int
	ended            bool
	attempt          api.Attempt
}

func (l *ledger) create(tx *sql.Tx, id int64, request []byte) error {
	l.id = id
	// A home whose database was replaced can have files under this number.
	if err := os.RemoveAll(l.dir()); err != nil {
		return err
	}
	_, err := tx.Exec(`INSERT INTO runs (task, name, dry_run, single, androids, cases, errors, request) VALUES (?, ?, ?, ?, ?, ?, 'null', ?)`,
		id, l.name, l.dryRun, l.single, store.JSON{V: l.androids}, store.JSON{V: l.cases}, request)
	return err
}

// readLedger returns a stored run, its attempts in order, and its sealed request.
func (s *Service) readLedger(ctx context.Context, id int64) (l *ledger, entries []entry, request []byte, err error) {
	l = &ledger{s: s, id: id}
	err = s.Reader.QueryRowContext(context.WithoutCancel(ctx), `SELECT name, dry_run, single, androids, cases, errors, request FROM runs WHERE task = ?`, id).
		Scan(&l.name, &l.dryRun, &l.single, store.JSON{V: &l.androids}, store.JSON{V: &l.cases}, store.JSON{V: &l.errors}, &request)
	if errors.Is(err, sql.ErrNoRows) {
		err = api.Errorf(api.CodeNotFound, "task %s has no report, as an older sf ran it; `sf auto runs %[1]s` shows its results", task.FormatID(id))
	}
	if err != nil {
		return nil, nil, nil, err
	}
	err = store.Each(ctx, s.Reader, func(rows *sql.Rows) error {
		var e entry
		err := rows.Scan(&e.number, &e.position, &e.ended, store.JSON{V: &e.attempt})
		if e.position < len(l.cases) { // the cases may have been stored since they were read
			entries = append(entries, e)
		}
		return err
	}, `SELECT number, position, ended, attempt FROM run_attempts WHERE task = ? ORDER BY number`, id)
	return l, entries, request, err
}

func (l *ledger) change(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changes++
	do()
}

func (l *ledger) caseAt(position int) (c api.Case) {
	l.change(func() { c = l.cases[position] })
	return c
}

func (l *ledger) nextNumber() (n int) {
	l.change(func() {
		l.numbered++
		n = l.numbered
	})
	return n
}

// android needs l.mu.
func (l *ledger) android(id int) *api.SuiteAndroid {
	at, _ := slices.BinarySearchFunc(l.androids, id, func(a api.SuiteAndroid, id int) int { return a.ID - id })
	return &l.androids[at]
}

// describe notes what an Android is, which is not known before it has booted.
func (l *ledger) describe(id int, probe device.Probe) {
	l.change(func() { l.android(id).Model, l.android(id).Release = probe.Model, probe.Release })
}

func (l *ledger) setAside(ctx context.Context, id int, why error) {
	reason := l.s.Vault.Masker().Text(why.Error())
	l.change(func() { l.android(id).SetAside = reason })
	l.save(ctx, false)
}

func (l *ledger) complain(ctx context.Context, message string) {
	message = l.s.Vault.Masker().Text(message)
	l.change(func() {
		if len(l.errors) < maxErrors && !slices.Contains(l.errors, message) {
			l.errors = append(l.errors, message)
		}
	})
	l.save(ctx, false)
}

// save stores all but the attempts, and the cases only if asked: they can be many.
// Calls that wait for one write share the next, as when all Androids are set aside at once.
func (l *ledger) save(ctx context.Context, withCases bool) {
	l.mu.Lock()
	due := l.changes
	l.mu.Unlock()
	l.saving.Lock()
	defer l.saving.Unlock()
	if l.saved >= due && !withCases {
		return
	}
	var cases store.JSON
	l.mu.Lock()
	changes, androids, errs := l.changes, slices.Clone(l.androids), slices.Clone(l.errors)
	if withCases {
		cases.V = slices.Clone(l.cases)
	}
	l.mu.Unlock()
	err := store.Exec(ctx, l.s.DB, `UPDATE runs SET androids = ?, errors = ?, cases = coalesce(?, cases) WHERE task = ?`,
		store.JSON{V: androids}, store.JSON{V: errs}, cases, l.id)
	if l.check(err); err == nil {
		l.saved = changes
	}
}

// record stores an attempt and, if it passed, how long its case takes.
func (l *ledger) record(ctx context.Context, t *trial, ended bool, a api.Attempt) {
	e := entry{number: t.number, position: t.position, ended: ended, attempt: a}
	err := store.Tx(ctx, l.s.DB, func(tx *sql.Tx) error {
		if err := l.write(tx, e); err != nil || a.State != api.CasePassed || l.dryRun {
			return err
		}
		_, err := tx.Exec(`INSERT INTO run_durations (name, ms, updated) VALUES (?, ?, ?)
			ON CONFLICT (name) DO UPDATE SET ms = (ms + excluded.ms) / 2, updated = excluded.updated`, t.key(), max(a.Millis, 1), time.Now().UnixMilli())
		return err
	})
	if l.check(err); err != nil && ended {
		l.change(func() { l.unsaved = append(l.unsaved, e) })
	}
}

func (l *ledger) write(tx *sql.Tx, entries ...entry) error {
	for _, e := range entries {
		_, err := tx.Exec(`INSERT OR REPLACE INTO run_attempts (task, number, position, ended, attempt) VALUES (?, ?, ?, ?, ?)`,
			l.id, e.number, e.position, e.ended, store.JSON{V: e.attempt})
		if err != nil {
			return err
		}
	}
	return nil
}

// close stores what is left to store, once nothing else uses the ledger.
func (l *ledger) close(ctx context.Context) {
	l.save(ctx, true)
	if len(l.unsaved) > 0 {
		l.check(store.Tx(ctx, l.s.DB, func(tx *sql.Tx) error { return l.write(tx, l.unsaved...) }))
	}
	_ = os.Remove(l.dir()) // only if it is empty
}

func (l *ledger) check(err error) {
	if err != nil {
		l.s.Log.Error("cannot store a run's report", "task", task.FormatID(l.id), "error", failure.Describe(err))
	}
}

// durations returns how long those of the cases take that have passed before.
func (s *Service) durations(ctx context.Context, cases []planned) (map[string]time.Duration, error) {
	keys := make([]string, len(cases))
	for i, c := range cases {
		keys[i] = c.key()
	}
	known := map[string]time.Duration{}
	return known, store.Each(ctx, s.DB, func(rows *sql.Rows) error {
		var key string
		var ms int64
		err := rows.Scan(&key, &ms)
		known[key] = time.Duration(ms) * time.Millisecond
		return err
	}, `SELECT name, ms FROM run_durations WHERE name IN (SELECT value FROM json_each(?))`, store.JSON{V: keys})
}

// tidy removes the files of runs whose tasks are gone, and what has not been used for long.
func (s *Service) tidy(ctx context.Context) {
	// The folders first: a run has its row before it has a folder.
	folders, _ := os.ReadDir(s.runsDir())
	kept := map[int64]bool{}
	err := store.Each(ctx, s.DB, func(rows *sql.Rows) error {
		var id int64
		err := rows.Scan(&id)
		kept[id] = true
		return err
	}, `SELECT task FROM runs`)
	if err == nil {
		for _, folder := range folders {
			if id, bad := task.ParseID(folder.Name()); bad == nil && task.FormatID(id) == folder.Name() && !kept[id] {
				err = errors.Join(err, os.RemoveAll(s.runDir(id)))
			}
		}
	}
	err = errors.Join(err, s.pruneUploads(),
		store.Exec(ctx, s.DB, `DELETE FROM run_durations WHERE updated < ?`, time.Now().Add(-durationLife).UnixMilli()))
	if err != nil {
		s.Log.Warn("cannot remove what old runs left", "error", err)
	}
}
