package device

import (
	"context"
	"errors"
	"image"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
)

// lossy loses its connection under the next tap, after mishap has had its way with the command.
type lossy struct {
	adb.Opener
	mishap func(service string)
}

func (l *lossy) Open(ctx context.Context, service string) (adb.Stream, error) {
	mishap := l.mishap
	if mishap == nil || !strings.Contains(service, "input tap") {
		return l.Opener.Open(ctx, service)
	}
	l.mishap = nil
	mishap(service)
	return nil, adb.ErrClosed
}

func TestATapOutlastsALostConnection(t *testing.T) {
	onRealShells(t, func(t *testing.T, r rig) {
		r.stub("input", `echo started >`+TempDir+`/started; [ $2 != 3 ] || sleep 1; echo $2 >>`+TempDir+"/taps")
		link := &lossy{Opener: r.Opener()}
		d := New(link)
		open := func(service string) adb.Stream {
			stream, err := link.Opener.Open(t.Context(), service)
			must(t, err)
			return stream
		}
		finish := func(service string) {
			stream := open(service)
			defer stream.Close()
			for packets := adb.NewShellReader(stream); ; {
				if id, err := packets.Next(); err != nil || id == adb.ShellExit {
					_, _ = io.Copy(io.Discard, packets)
					return
				}
			}
		}
		tap := func(x int, mishap func(service string)) error {
			link.mishap = mishap
			err := d.Tap(t.Context(), image.Pt(x, 0))
			if errors.Is(err, ErrNotSent) { // on a slow machine
				err = d.Tap(t.Context(), image.Pt(x, 0))
			}
			return err
		}

		must(t, tap(1, func(string) {})) // before it arrives
		must(t, tap(2, finish))          // after it has ended
		must(t, os.Remove(filepath.Join(r.temp, "started")))
		must(t, tap(3, func(service string) { // while it runs
			defer open(service).Close()
			for errOf(os.Stat(filepath.Join(r.temp, "started"))) != nil {
				time.Sleep(time.Millisecond)
			}
		}))
		var delayed string // and it arrives after all, when it has been sent again
		must(t, tap(4, func(service string) { delayed = service }))
		finish(delayed)
		equal(t, "taps", r.file(t, "taps"), "1\n2\n3\n4\n")

		// Someone else's input has taken the receipt's place.
		err := tap(5, func(service string) {
			finish(service)
			must(t, r.Tap(t.Context(), image.Pt(6, 0)))
		})
		if !errors.Is(err, adb.ErrClosed) {
			t.Errorf("got %v", err)
		}
		equal(t, "taps", r.file(t, "taps"), "1\n2\n3\n4\n5\n6\n")
	})
}
