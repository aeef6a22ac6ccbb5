package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/lab"
)

var appMiB = flag.Int("app-mib", 1024, "the size of the app to install; each of 20 Androids keeps a copy on disk")

// appFarm is a daemon with its own simulated Androids, whose memory is the daemon's too.
type appFarm struct {
	t     testing.TB
	shell *shell
	sf    string
	proc  string // the daemon's folder in /proc
}

func startAppFarm(t testing.TB, androids int) appFarm {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(settings), 0o600))
	f := appFarm{t: t, sf: adb.Quote(sfProgram(t), "--home", dir), shell: startShell(t, hostShell(), append(os.Environ(), "GOGC=100"))}
	_, err := f.shell.run(fmt.Sprintf("%s\n%s create --runtime sim --count %d && %[2]s start all", serve(f.sf), f.sf, androids))
	check(t, err)
	info, err := home.Dir(dir).ReadDaemonInfo()
	check(t, err)
	f.proc = fmt.Sprint("/proc/", info.PID)
	return f
}

// run times a command, which must print want.
func (f appFarm) run(want string, args ...string) (string, time.Duration) {
	began := time.Now()
	output, err := f.shell.run(f.sf + " " + adb.Quote(args...))
	if err != nil || !strings.Contains(output, want) {
		f.t.Fatalf("%s: %v\n%s", args, err, output)
	}
	return output, time.Since(began)
}

// megabytes reads a line of the daemon's status.
func (f appFarm) megabytes(key string) float64 {
	status, err := os.ReadFile(f.proc + "/status")
	check(f.t, err)
	_, rest, _ := strings.Cut(string(status), key+":")
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	check(f.t, err)
	return kib * 1024 / 1e6
}

// BenchmarkLargeApp gives the most that the daemon's resident memory rises while
// an app is added, installed on 20 Androids, and compared there.
func BenchmarkLargeApp(b *testing.B) {
	apk := lab.APK(b, lab.APKOptions{Padding: int64(*appMiB) << 20})
	f := startAppFarm(b, 20)
	check(b, os.WriteFile(f.proc+"/clear_refs", []byte("5"), 0o600)) // forgets the peak so far
	before := f.megabytes("VmRSS")
	for b.Loop() {
		_, add := f.run("com.example.app-1", "apps", "add", apk)
		_, install := f.run("1-20: installed", "app", "install", "all", "com.example.app")
		_, ensure := f.run("1-20: up to date", "app", "ensure", "all", "com.example.app")
		b.ReportMetric(add.Seconds(), "s-add")
		b.ReportMetric(install.Seconds(), "s-install")
		b.ReportMetric(ensure.Seconds(), "s-ensure")
	}
	added := f.megabytes("VmHWM") - before
	b.ReportMetric(before, "MB-before")
	b.ReportMetric(added, "MB-added")
	if added >= 100 {
		b.Errorf("the daemon grew by %.0f MB, and the target is under 100", added)
	}
}

// BenchmarkMatrix times the whole command, with detail, on 100 Androids.
func BenchmarkMatrix(b *testing.B) {
	f := startAppFarm(b, 100)
	f.run("", "apps", "add", lab.APK(b, lab.APKOptions{}))
	f.run("", "app", "ensure", "all", "com.example.app")
	for b.Loop() {
		var matrix api.AppMatrix
		output, _ := f.run("", "app", "matrix", "--detail", "--json")
		if err := json.Unmarshal([]byte(output), &matrix); err != nil || len(matrix.Apps[0].Installed) != 100 {
			b.Fatal(err, output)
		}
	}
}
