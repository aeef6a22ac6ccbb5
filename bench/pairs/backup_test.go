//go:build linux

package pairs

import (
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

var backupMB = flag.Int64("backup-mb", 8, "the size of the data that is backed up")

// BenchmarkBackup times `sf backup create` of a stopped Android, with its checksum
// and its container, in turn with `tar | zstd -T0` on the same folder. The
// volume and both archives are in memory, so no disk hides a difference.
func BenchmarkBackup(b *testing.B) {
	lab.Program(b, "zstd")
	for _, runtime := range []string{api.RuntimeDocker, api.RuntimeSim} {
		b.Run(runtime, func(b *testing.B) {
			f := farmlab.Start(b, "backup.auto_before_risky=false")
			f.Run("create", "--runtime", runtime)
			f.Run("start", "1")
			f.Run("stop", "1")
			data := f.Home.Path("volumes", f.Android(1).DataVolume)
			if runtime == api.RuntimeDocker {
				data = strings.TrimSpace(f.Engine.Docker(b, "volume", "inspect", "--format", "{{.Mountpoint}}", f.Android(1).DataVolume))
			}
			files := stock(b, data, *backupMB*1e6)
			lab.Sh(b, data, "chown -R $1 .", strconv.Itoa(dockerlab.User))
			theirs := filepath.Join(b.TempDir(), "data.tar.zst")

			var wall, cpu, memory []float64
			var ours, tars []float64
			before := statusMB(b, f.Daemon.PID(), "VmRSS:")
			lab.Check(b, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", f.Daemon.PID()), []byte("5"), 0)) // it resets the peak
			for b.Loop() {
				lab.Check(b, os.RemoveAll(f.Home.Path("backups", "android-1"))) // pruning is not what is measured
				ourWall, ourCPU := timed(b, func() { f.Run("backup", "create", "1") })
				tarWall, tarCPU := timed(b, func() {
					lab.Sh(b, data, `tar -cSf - --numeric-owner --xattrs --xattrs-include='*' . | zstd -q -T0 >$1`, theirs)
				})
				ours, tars = append(ours, ourWall), append(tars, tarWall)
				wall, cpu = append(wall, ourWall/tarWall), append(cpu, ourCPU/max(tarCPU, 0.01))
				memory = append(memory, statusMB(b, f.Daemon.PID(), "VmHWM:")-before)
			}
			archives := dt.Must(filepath.Glob(f.Home.Path("backups", "android-1", "*", "data.tar.zst")))(b)
			ourSize, tarSize := dt.Must(os.Stat(archives[0]))(b).Size(), dt.Must(os.Stat(theirs))(b).Size()
			size := 100 * float64(ourSize) / float64(tarSize)

			what := fmt.Sprintf("Backup of %d MB in %d files, %s: ", *backupMB, files, runtime)
			record(what+"time", "x", wall, fmt.Sprintf("%.2f s against %.2f s; %s", median(ours), median(tars), verdict("within 1.5x", median(wall) <= 1.5)))
			record(what+"CPU time", "x", cpu, "of every process, Docker's too")
			record(what+"size", "%", []float64{size}, fmt.Sprintf("%d bytes against %d; %s", ourSize, tarSize, verdict("within 5%", size <= 105)))
			record(what+"the daemon's growth", "MB", memory, "at its peak; "+verdict("under 100 MB", slices.Max(memory) < 100))
			f.Run("rm", "1", "--yes")
			lab.Check(b, os.RemoveAll(f.Home.Path("backups")))
		})
	}
}

// stock adds real files to a folder, in about the shares that /data has them, and counts them.
func stock(t testing.TB, dir string, size int64) (files int) {
	put := func(kind string, content io.Reader, limit int64) int64 {
		files++
		path := filepath.Join(dir, "data", fmt.Sprint(kind, files/100), strconv.Itoa(files))
		lab.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		f := dt.Must(os.Create(path))(t)
		defer f.Close()
		return dt.Must(io.Copy(f, io.LimitReader(content, limit)))(t)
	}
	for from, percent := range map[string]int64{"/usr/share/android-framework-res": 35, "/usr/lib/chromium": 35, "/usr/include": 10} {
		for left := size * percent / 100; left > 0; {
			lab.Check(t, filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && left > 0 && entry.Type().IsRegular() {
					f := dt.Must(os.Open(path))(t)
					defer f.Close()
					left -= put(filepath.Base(from), f, left)
				}
				return err
			}))
		}
	}
	for left := size / 5; left > 0; { // photos and videos, which do not compress
		left -= put("media", rand.Reader, min(left, 2e6))
	}
	return files
}

// timed returns the seconds that something takes, and those of CPU in the whole enclosure.
func timed(t testing.TB, do func()) (wall, cpu float64) {
	used := func() (seconds float64) {
		for _, path := range dt.Must(filepath.Glob("/proc/[0-9]*/stat"))(t) {
			if stat, err := os.ReadFile(path); err == nil {
				// Its own and its ended children's, in user and kernel mode, in hundredths.
				for _, ticks := range strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')'):]))[12:16] {
					seconds += dt.Must(strconv.ParseFloat(ticks, 64))(t) / 100
				}
			}
		}
		return seconds
	}
	before, began := used(), time.Now()
	do()
	return time.Since(began).Seconds(), used() - before
}

func statusMB(t testing.TB, pid int, key string) float64 {
	words := strings.Fields(string(dt.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))(t)))
	return dt.Must(strconv.ParseFloat(words[slices.Index(words, key)+1], 64))(t) * 1024 / 1e6
}
