package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/appfile"
)

const (
	defaultWaitFor = 30 * time.Minute
	maxWaitFor     = 7 * 24 * time.Hour
)

// suiteFlags are those of every command that runs flows or tests. The command
// calls add, then options, sendApp for each APK, and finishRun with reportFlags.
type suiteFlags struct {
	reportFlags
	cmd         *cobra.Command
	retries     int
	failOnFlaky bool
	waitFor     patience
}

// add gives the flags to a command whose cases are each called noun.
func (f *suiteFlags) add(cmd *cobra.Command, noun string) {
	f.cmd, f.waitFor = cmd, patience{seconds(defaultWaitFor.Seconds())}
	f.reportFlags.add(cmd)
	cmd.Flags().Bool("shard", false, "run each "+noun+" once, on any of the Androids; with =false, on every one")
	cmd.Flags().IntVar(&f.retries, "retries", 0, "try a "+noun+" that fails up to `N` more times")
	cmd.Flags().BoolVar(&f.failOnFlaky, "fail-on-flaky", false, "fail if a "+noun+" passed only when tried again")
	cmd.Flags().Bool("video", false, "keep a video of each "+noun+" that fails; the default is the setting automation.video")
	cmd.Flags().Var(&f.waitFor, "wait-for", "how long to wait for Androids that are busy or booting; 0 refuses at once")
}

// options checks the flags, and returns what they ask of the daemon.
func (f *suiteFlags) options(a *app) (api.SuiteOptions, error) {
	flags := f.cmd.Flags()
	options := api.SuiteOptions{Shard: given(flags, "shard", flags.GetBool), Retries: f.retries, FailOnFlaky: f.failOnFlaky, WaitFor: float64(f.waitFor.seconds)}
	options.Video = given(flags, "video", flags.GetBool)
	switch {
	case f.retries < 0 || f.retries > api.MaxRetries:
		return options, usagef("--retries takes a number from 0 to %d, not %d", api.MaxRetries, f.retries)
	case f.waitFor.duration() > maxWaitFor:
		return options, usagef("--wait-for takes at most %s", maxWaitFor)
	case a.noWait && f.wanted():
		return options, usagef("--no-wait leaves before there is a report; fetch it later with `sf auto runs TASK --wait --junit FILE --report DIR`")
	}
	return options, f.check(a, f.cmd)
}

// patience is seconds that may also be 0.
type patience struct{ seconds }

func (p *patience) Set(text string) error {
	if d, err := time.ParseDuration(text); err == nil && d == 0 {
		p.seconds = 0
		return nil
	}
	return p.seconds.Set(text)
}

// checkApp reads an app's file, so that a wrong one shows without a daemon.
func (a *app) checkApp(ctx context.Context, path string) error {
	if path == stdio {
		return usagef("the app must be a file, not stdin")
	}
	file, err := a.openUpload(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := appfile.Open(ctx, file.Body.(io.ReaderAt), file.Size); err != nil && !errors.Is(err, appfile.ErrCompressed) {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// checkBuild is checkApp for the app under test, which may be the library's or none.
func (a *app) checkBuild(ctx context.Context, name string) error {
	if name == "" || inLibrary(name) {
		return nil
	}
	return a.checkApp(ctx, name)
}

// sendBuild names the app under test in a request, after uploading it if it is a file.
func (a *app) sendBuild(ctx context.Context, name string, options *api.SuiteOptions) (err error) {
	if name == "" || inLibrary(name) {
		options.AppID = name
		return nil
	}
	options.App, err = a.sendApp(ctx, name)
	return err
}

// sendApp uploads an app's file unless the daemon has it, and returns its SHA-256.
func (a *app) sendApp(ctx context.Context, path string) (string, error) {
	return a.send(ctx, path, func(w io.Writer) error {
		f, err := os.Open(path)
		if err != nil {
			return unreadable(path, err)
		}
		defer f.Close()
		_, err = io.Copy(w, f)
		return err
	})
}

// send uploads what write writes unless the daemon has it, and returns its
// SHA-256. It calls write once to hash, and again to send, so nothing is held in memory.
func (a *app) send(ctx context.Context, name string, write func(io.Writer) error) (string, error) {
	hash, length := sha256.New(), new(counter)
	if err := write(io.MultiWriter(hash, length)); err != nil {
		return "", err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	if _, err := a.farm.Uploaded(ctx, sum); api.CodeOf(err) != api.CodeNotFound {
		return sum, err
	}
	if *length > 1<<20 {
		a.notef("Uploading %s (%s)", name, size(int64(*length)))
	}
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(w)
		w.CloseWithError(err)
		written <- err
	}()
	sent, err := a.farm.UploadForRuns(ctx, client.Upload{Name: name, Body: r, Size: int64(*length)})
	r.Close()
	if local := <-written; !errors.Is(local, io.ErrClosedPipe) {
		err = cmp.Or(local, err)
	}
	if err == nil && sent.SHA256 != sum {
		err = fmt.Errorf("%s changed while it was being sent; try again", name)
	}
	return sum, err
}

// counter counts the bytes written to it.
type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
