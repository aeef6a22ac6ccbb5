package backup_test

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

var dockerKills = flag.Int("docker-kills", 3, "how often TestKilledOnDocker kills the daemon at work")

func TestKilledOnTheSimulator(t *testing.T) { killAtWork(t, api.RuntimeSim, 100) }

// The farm then serves the other checks on Docker, where a boot is dear.
func TestKilledOnDocker(t *testing.T) {
	aCopyBootsOfflineAndOutlivesTheHome(t, killAtWork(t, api.RuntimeDocker, *dockerKills))
}

// victim is the built sf, with an Android 1 whose folder kept/ differs in each round.
type victim struct {
	rig
	lab     *farmlab.Farm
	runtime string
	// contents is the digest of kept/ in each backup that was listed, as GNU tar unpacks it.
	contents map[string]string
}

func newVictim(t *testing.T, runtime string, settings ...string) *victim {
	if runtime == api.RuntimeSim {
		settings = append(settings, "docker.host=unix:///no/such/docker.sock")
	}
	f := farmlab.Start(t, append(settings, "android.runtime="+runtime)...)
	return &victim{rig{f.Farm, t}, f, runtime, map[string]string{}}
}

// killAtWork kills the daemon at seeded moments until so many have cut a task off.
// It leaves Android 1 running.
func killAtWork(t *testing.T, runtime string, kills int) *farmlab.Farm {
	t.Parallel()
	v := newVictim(t, runtime, "backup.keep=3")
	f, ctx := v.lab, t.Context()
	f.Run("create")
	f.Run("start", "1")
	f.Run("stop", "1")
	seed, noise := rand.NewChaCha8([32]byte{5}), make([]byte, 64<<10)
	random, kept := rand.New(seed), v.kept(1)
	for i := range 8 {
		_, _ = seed.Read(noise)
		v.write(kept, fmt.Sprint(i), noise)
	}

	var source string // the backup that is restored
	works := []struct {
		name  string
		start func() (api.Task, error)
		took  time.Duration
		kills int
		late  int // moments that fell after its end
	}{
		{name: "backup", start: func() (api.Task, error) { return f.BackUp(ctx, "1") }},
		{name: "restore over", start: func() (api.Task, error) { return f.RestoreBackup(ctx, api.RestoreRequest{Archive: source, ID: new(1)}) }},
		{name: "restore as new", start: func() (api.Task, error) { return f.RestoreBackup(ctx, api.RestoreRequest{Archive: source}) }},
	}
	for round, counted := 0, 0; counted < kills; round++ {
		if round > 10*kills+20 {
			t.Fatalf("only %d kills in %d rounds fell inside the work", counted, round)
		}
		v.write(kept, "round", fmt.Append(nil, round))
		work, before := &works[(counted+min(round, len(works)))%len(works)], digest(t, kept)
		began, started := time.Now(), dt.Must(work.start())(t)
		if work.took == 0 { // the first of each runs to its end, to learn how long that is
			v.Done(started, nil)
			work.took = time.Since(began)
		} else {
			time.Sleep(time.Duration(random.Float64() * float64(work.took)))
			// A start is dear, so only a few are spent on work that has ended.
			if work.late < 2 || !dt.Must(f.Task(ctx, started.ID))(t).OK() {
				f.Kill()
				f.Serve()
			}
			if ended := v.Ended(started, nil); ended.OK() {
				work.late, work.took = work.late+1, max(work.took-work.took/5, time.Millisecond)
			} else if result := ended.Results[ended.Targets[0]]; result.Code == api.CodeInterrupted {
				counted, work.kills, work.took = counted+1, work.kills+1, work.took+work.took/50
			} else {
				t.Fatalf("round %d, %s: %+v", round, work.name, result)
			}
		}

		listed := v.audit()
		saved := slices.ContainsFunc(listed, func(b api.Backup) bool { return v.contents[b.Archive] == before })
		kept = v.kept(1) // a restore gives it another volume
		switch now := digest(t, kept); {
		case now == before:
		case work.name != "restore over" || now != v.contents[source] || !saved:
			t.Fatalf("round %d, %s: the data is neither as it was, nor restored after a safety backup", round, work.name)
		}
		if !saved && work.name == "backup" && v.Ended(started, nil).OK() {
			t.Fatalf("round %d: a backup that was acknowledged is not listed", round)
		}
		v.settle(source)
		source = listed[slices.IndexFunc(listed, func(b api.Backup) bool { return b.Reason == api.BackupManual })].Archive
	}
	for _, work := range works {
		t.Logf("%s: %d kills inside about %s, and %d moments after it", work.name, work.kills, work.took.Round(time.Millisecond), work.late)
	}
	f.Run("start", "1")
	v.Sh(1, "true")
	return f
}

func (v *victim) kept(id int) string {
	volume := v.Android(id).DataVolume
	if v.runtime == api.RuntimeSim {
		return v.Home.Path("volumes", volume, "kept")
	}
	return filepath.Join(v.lab.Engine.Data, "volumes", volume, "_data", "kept")
}

func (v *victim) write(dir, name string, data []byte) {
	path := filepath.Join(dir, name)
	lab.Check(v.t, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, data, 0o600)))
	lab.Check(v.t, errors.Join(os.Chown(dir, dockerlab.User, dockerlab.User), os.Chown(path, dockerlab.User, dockerlab.User)))
}

func digest(t *testing.T, dir string) string {
	sum, tree := sha256.New(), os.DirFS(dir)
	for _, entry := range dt.Must(fs.ReadDir(tree, "."))(t) {
		fmt.Fprintf(sum, "%s %x\n", entry.Name(), sha256.Sum256(dt.Must(fs.ReadFile(tree, entry.Name()))(t)))
	}
	return string(sum.Sum(nil))
}

// audit fails unless every backup in the list is whole, and nothing else is in their folder.
func (v *victim) audit() []api.Backup {
	v.t.Helper()
	listed, contents := v.list(), map[string]string{}
	for _, b := range listed {
		// A name is free again once its backup is pruned.
		key := b.Archive + b.Created.String()
		if contents[key] = v.contents[key]; contents[key] == "" {
			b = dt.Must(v.VerifyBackup(v.t.Context(), api.VerifyRequest{Archive: b.Archive, Deep: true}))(v.t)
			dir := v.t.TempDir()
			lab.Sh(v.t, dir, `tar -xf "$1"`, v.path(b.Archive, "data.tar.zst"))
			contents[key] = digest(v.t, filepath.Join(dir, "kept"))
			lab.Check(v.t, os.RemoveAll(dir))
		}
		if contents[b.Archive] = contents[key]; b.Problem != "" {
			v.t.Fatalf("%s is listed, and %s", b.Archive, b.Problem)
		}
	}
	v.contents = contents
	if folders, _ := filepath.Glob(v.Home.Path("backups", "*", "*")); len(folders) != len(listed) {
		v.t.Fatalf("%q are in the folder, and %q listed", folders, names(listed))
	}
	v.wantTidy()
	return listed
}

// settle waits until an Android 2 is whole or gone, deletes it, and waits until only one volume is left.
func (v *victim) settle(source string) {
	dt.Eventually(v.t, "Android 2 is whole or gone", func() bool {
		a, err := v.Instance(v.t.Context(), 2)
		if err == nil && a.State == api.StateStopped {
			if digest(v.t, v.kept(2)) != v.contents[source] {
				v.t.Fatal("Android 2 has only a part of its data")
			}
			v.Done(v.Bulk(v.t.Context(), api.BulkRequest{Action: api.ActionDelete, Selector: "2", NoBackup: true}))
		}
		return api.CodeOf(err) == api.CodeNotFound
	})
	dt.Eventually(v.t, "no volume is left over", func() bool {
		if v.runtime == api.RuntimeDocker {
			return len(v.lab.List("volume")) == 1
		}
		return len(dt.Must(os.ReadDir(v.Home.Path("volumes")))(v.t)) == 1
	})
}

func TestKilledWhileDeleting(t *testing.T) {
	t.Parallel()
	v := newVictim(t, api.RuntimeSim)
	f, ctx := v.lab, t.Context()
	random, took := rand.New(rand.NewPCG(1, 2)), time.Duration(0)
	for round := range 6 {
		f.Boot(1)
		lab.Sh(t, filepath.Dir(v.kept(1)), `mkdir kept && cd kept && seq "$1" 200 | split -l 1`, fmt.Sprint(round))
		f.Own()
		want, uid := digest(t, v.kept(1)), v.Android(1).UID
		began, started := time.Now(), dt.Must(f.Bulk(ctx, api.BulkRequest{Action: api.ActionDelete, Selector: "1"}))(t)
		if round == 0 {
			v.Done(started, nil)
			took = time.Since(began)
		}
		time.Sleep(time.Duration(random.Float64() * float64(took)))
		f.Kill()
		f.Serve()
		detail := v.Done(started, nil).Results[1].Detail
		made := slices.DeleteFunc(v.audit(), func(b api.Backup) bool { return b.Android.UID != uid })
		if len(made) == 0 || !strings.HasPrefix(detail, "deleted") || slices.ContainsFunc(made, func(b api.Backup) bool { return v.contents[b.Archive] != want }) {
			t.Fatalf("round %d: %s, with the backups %+v", round, detail, made)
		}
	}
}
