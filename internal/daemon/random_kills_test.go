package daemon_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

var (
	kills    = flag.Int("kills", 10, "how often TestKilledAtRandomMoments kills the daemon")
	killSeed = flag.Uint64("kill-seed", 1, "what its load and its moments are drawn from")
)

// ordeal is a farm that is killed under load, and all that it has acknowledged.
type ordeal struct {
	*dt.Farm
	ledger
	t       *testing.T
	random  *rand.Rand
	workdir string
	apks    map[string]string // by version name
	secrets sync.Map          // of tokens, by name
	serial  atomic.Int64

	// A run tells witness of each line that it takes from the pool.
	witness *httptest.Server
	issued  sync.Map

	startup        time.Duration
	early, littery int // kills that came before the API answered, and that left a draft
}

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	o := newOrdeal(t)
	o.work(0)
	for killed := 0; killed < *kills; killed++ {
		o.work(1 + o.random.IntN(100))
		if len(o.drafts()) > 0 {
			o.littery++
		}
		// Every fourth kill falls on the daemon that is recovering from the one before.
		if killed%4 == 0 && killed+1 < *kills {
			killed++
			if ready := o.KillAfter(time.Duration(o.random.Int64N(int64(o.startup)))); !ready {
				o.early++
			}
		}
		o.restart()
		if faults := o.faults(); len(faults) > 0 || t.Failed() {
			t.Fatalf("after kill %d:\n%s", killed+1, strings.Join(faults, "\n"))
		}
		o.awaitNoLitter()
	}
	t.Logf("%d kills: %d before the API answered, and %d left drafts. Acknowledged: %v", *kills, o.early, o.littery, o.acknowledged)
	for _, b := range dt.Must(o.Backups(t.Context(), ""))(t).Backups {
		if got := dt.Must(o.VerifyBackup(t.Context(), api.VerifyRequest{Archive: b.Archive, Deep: true}))(t); got.Problem != "" {
			t.Errorf("the backup %s: %s", b.Archive, got.Problem)
		}
	}

	// The control: every kind makes one more change, which the disk then forgets.
	o.Halt()
	before := map[string]string{string(o.Home): t.TempDir(), o.workdir: t.TempDir()}
	for dir, kept := range before {
		dt.Must(exec.Command(lab.Program(t, "cp"), "-a", dir+"/.", kept).Output())(t)
	}
	o.restart()
	o.work(0)
	o.Halt()
	for dir, kept := range before {
		dt.Must(0, errors.Join(os.RemoveAll(dir), os.Rename(kept, dir)))(t)
	}
	o.restart()
	faults := o.faults()
	for _, k := range kinds {
		if !slices.ContainsFunc(faults, func(fault string) bool { return kindOf(fault) == k.name }) {
			t.Errorf("the ledger does not notice a loss of the kind %s", k.name)
		}
	}
}

func newOrdeal(t *testing.T) *ordeal {
	o := &ordeal{t: t, random: rand.New(rand.NewPCG(*killSeed, 0)), apks: map[string]string{}}
	o.values, o.acknowledged = map[string][]string{}, map[string]int{}
	for _, version := range []string{"a", "b"} {
		o.apks[version] = lab.APKContent(t, lab.APKOptions{VersionName: version, Unsigned: true})
	}
	o.witness = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, again := o.issued.LoadOrStore(r.URL.Path, true); again {
			t.Errorf("the line %s was issued twice", r.URL.Path)
		}
	}))
	t.Cleanup(o.witness.Close)
	o.workdir = dt.Must(filepath.EvalSymlinks(t.TempDir()))(t)
	dt.Must(0, os.Mkdir(filepath.Join(o.workdir, "sub"), 0o700))(t)
	o.Farm = dt.New(t, "tasks.keep=100000", "leases.keep=10000", "backup.keep=0", "backup.auto_before_risky=false",
		"performance.start_stagger_seconds=0", "automation.script_hosts="+o.witness.Listener.Addr().String(),
		fmt.Sprintf("workdirs.work={path: %q, write: true}", o.workdir))
	o.restart()
	o.Boot(leased)
	o.Do(api.ActionStop, fmt.Sprint(snapshotted))
	o.note("power/state", string(api.StateBooted))
	return o
}

// restart starts the daemon, and waits until it has finished what the last one left.
func (o *ordeal) restart() {
	began := time.Now()
	o.Spawn()
	o.startup = time.Since(began)
	dt.Eventually(o.t, "the farm is at rest", func() bool {
		return len(dt.Must(o.Tasks(o.t.Context(), true, 0))(o.t).Tasks) == 0 &&
			!slices.ContainsFunc(dt.Must(o.Instances(o.t.Context(), ""))(o.t).Instances, func(a api.Instance) bool {
				return a.State == api.StateStarting || a.State == api.StateRunning
			})
	})
}

// work changes things of every kind at once, and kills the daemon soon after so many
// steps. With 0 it takes one step of each kind, and kills nothing.
func (o *ordeal) work(steps int) {
	ctx, stop := context.WithCancel(o.t.Context())
	defer stop()
	transport := new(http.Transport)
	defer transport.CloseIdleConnections()
	c := dt.Must(client.New(o.URL(), o.Token, client.WithPatience(time.Minute), client.WithHTTPClient(&http.Client{Transport: labeller{o, transport}})))(o.t)
	var load sync.WaitGroup
	var taken atomic.Int64
	var dying atomic.Bool
	due, strike := context.WithCancel(ctx)
	defer strike()
	for _, k := range kinds {
		w := worker{o, c, ctx, rand.New(rand.NewPCG(o.random.Uint64(), 0)), k.name}
		if k.step == nil {
			continue
		}
		load.Go(func() {
			for ctx.Err() == nil {
				if err := k.step(w); err != nil {
					if !dying.Load() {
						o.t.Errorf("%s: %v", k.name, err)
					}
					strike()
					return
				}
				if steps == 0 {
					return
				} else if taken.Add(1) == int64(steps) {
					strike()
				}
				time.Sleep(time.Duration(w.random.IntN(40)) * time.Millisecond) // or the quick kinds would take every step
			}
		})
	}
	if steps > 0 {
		<-due.Done()
		time.Sleep(time.Duration(o.random.IntN(5000)) * time.Microsecond)
		dying.Store(true)
		o.Halt()
		stop()
	}
	load.Wait()
}

// labeller gives each change a label of its own, which the audit log must have once it is answered.
type labeller struct {
	o    *ordeal
	next http.RoundTripper
}

func (l labeller) RoundTrip(r *http.Request) (*http.Response, error) {
	label := l.o.fresh()
	r = r.Clone(r.Context())
	r.Header.Set("X-SF-Caller", label)
	answer, err := l.next.RoundTrip(r)
	if err == nil && r.Method != http.MethodGet {
		l.o.note("audit/"+label, r.Method+" "+r.URL.EscapedPath())
	}
	return answer, err
}

func labelOf(e api.AuditEntry) string { return cmp.Or(e.Caller, fmt.Sprint(e.Seq)) }

// fresh returns a value that nothing has had.
func (o *ordeal) fresh() string { return fmt.Sprintf("v%d", o.serial.Add(1)) }

// faults says where the farm differs from the ledger.
func (o *ordeal) faults() (faults []string) {
	for _, k := range kinds {
		faults = append(faults, o.audit(k.name, k.read(o), k.daemonNames)...)
	}
	// The chain vouches for all before its last line, so only that need be sought again.
	if verdict := dt.Must(o.VerifyAudit(o.t.Context()))(o.t); !verdict.OK {
		faults = append(faults, "audit/chain: "+verdict.Problem)
	}
	o.forget("audit", labelOf(dt.Must(o.Audit(o.t.Context(), 1, false))(o.t).Entries[0]))
	return faults
}

// drafts returns the half-written files in the home and the workdir.
func (o *ordeal) drafts() (found []string) {
	for _, top := range []string{string(o.Home), o.workdir} {
		_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
			name, in := filepath.Base(path), filepath.Dir(path)
			switch {
			case path == o.Home.Path("volumes"):
				return fs.SkipDir
			case strings.HasPrefix(name, ".sf-"), strings.HasPrefix(name, ".partial-"), in == o.Home.Path("run", "uploads"):
				found = append(found, path)
			}
			return nil
		})
	}
	return found
}

// awaitNoLitter waits until there is no draft, and no volume that nothing has.
func (o *ordeal) awaitNoLitter() {
	var litter []string
	defer func() {
		if len(litter) > 0 {
			o.t.Errorf("left: %q", litter)
		}
	}()
	dt.Eventually(o.t, "the litter is gone", func() bool {
		used := map[string]bool{}
		for _, a := range dt.Must(o.Instances(o.t.Context(), "all"))(o.t).Instances {
			used[a.DataVolume] = true
		}
		for _, s := range dt.Must(o.Snapshots(o.t.Context()))(o.t).Snapshots {
			used[s.Volume] = true
		}
		litter = o.drafts()
		for _, volume := range dt.Must(os.ReadDir(o.Home.Path("volumes")))(o.t) {
			if !used[volume.Name()] {
				litter = append(litter, volume.Name())
			}
		}
		return len(litter) == 0
	})
}

// A few random kills need not leave a draft in each place, so this plants them.
func TestTheDraftsOfAKilledDaemonAreRemoved(t *testing.T) {
	t.Parallel()
	f, work := dt.Start(t), dt.Must(filepath.EvalSymlinks(t.TempDir()))(t)
	f.Boot(1)
	volume := f.Android(1).DataVolume
	f.Halt()
	drafts := []string{filepath.Join(work, ".sf-DRAFT"), f.Home.Path("secrets", ".sf-tmp-1"), f.Home.Path("volumes", volume, ".sim", ".sf-tmp-1")}
	others := []string{filepath.Join(work, ".sf-UNNOTED"), filepath.Join(work, "notes.txt"), f.Home.Path("volumes", volume, "local", "tmp", ".sf-tmp-1")}
	for _, path := range slices.Concat(drafts, others) {
		dt.Must(0, os.WriteFile(path, nil, 0o600))(t)
	}
	notes := f.Home.Path("run", "drafts")
	dt.Must(0, errors.Join(os.MkdirAll(notes, 0o700), os.Symlink(drafts[0], filepath.Join(notes, "a")), os.Symlink(others[1], filepath.Join(notes, "b"))))(t)
	f.Serve()
	exists := func(path string) bool { return only(os.Stat(path)) == nil }
	dt.Eventually(t, "the drafts are gone", func() bool { return !slices.ContainsFunc(drafts, exists) })
	f.Halt()
	for _, path := range others {
		if !exists(path) {
			t.Errorf("%s was removed", path)
		}
	}
}
