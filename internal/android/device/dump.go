package device

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// DumpPrefix starts the path of the file that a dump passes through.
const DumpPrefix = TempDir + "/sf-dump-"

const (
	dumpWhat           = "read the screen"
	defaultReadTimeout = 30 * time.Second // uiautomator itself waits 10 s for the screen to rest
	dumpPause          = 250 * time.Millisecond
)

// dumpLine dumps to a new file each time, because uiautomator exits with 0 when
// it fails and an old file would then pass for the screen. The trap lets the
// line reach its rm even if we hang up.
func dumpLine() string {
	return fmt.Sprintf("trap '' HUP PIPE 2>/dev/null; wm size; uiautomator dump %[1]s && { %[2]s; cat %[1]s; }; s=$?; rm -f %[1]s; exit $s",
		DumpPrefix+rand.Text()+".xml", keyboardLine)
}

// dump reads the window in front with uiautomator. It tries again briefly while
// the screen is changing. The caller has the turn.
func (d *Device) dump(ctx context.Context, deadline time.Time) (*uitree.Tree, error) {
	var failure error // of the attempt before, which says more than a time-out
	for attempt, left := 1, max(time.Until(deadline), d.readTimeout/2); left > 0; attempt, left = attempt+1, time.Until(deadline) {
		out, err := d.shell(ctx, call{what: dumpWhat, line: dumpLine(), timeout: left, limit: uitree.MaxBytes})
		if failure != nil && api.CodeOf(err) == api.CodeTimeout && ctx.Err() == nil {
			break
		} else if err != nil {
			return nil, err
		}
		// Complaints are sought only ahead of the XML: the screen may show the same words.
		before, _, _ := bytes.Cut(out.Stdout, []byte("<"))
		tree, err := uitree.Parse(out.Stdout)
		if err == nil {
			tree.Display, tree.Covers = turned(parseSize(string(before)), tree.Rotation), parseKeyboardWindow(string(before))
			tree.Reader, tree.AtRest = uitree.ReaderDump, true
			return tree, nil
		}
		out.Stdout = before
		fault := d.dumpFault(ctx, out, err)
		failure = api.Errorf(api.CodeScreenError, "could not %s: %s", dumpWhat, fault.advice).With("reason", fault.reason)
		if attempt >= fault.attempts {
			break
		}
		if err := pause.For(ctx, time.Duration(attempt)*dumpPause); err != nil {
			return nil, err
		}
	}
	return nil, cmp.Or(context.Cause(ctx), failure)
}

type dumpFault struct {
	sign     string // what uiautomator says
	reason   string
	attempts int
	advice   string
}

const badCharacter = "it shows a character that crashes Android's uiautomator, often an emoji that the app has cut in half; " +
	"screenshots still work, and the screen can be read once that text is gone"

var dumpFaults = []dumpFault{
	{"null root node", "null_root", 4, "no window is ready (uiautomator found a null root node); wake and unlock the Android, or wait for the app to draw"},
	{"could not get idle state", "not_idle", 2, "it never stops changing (uiautomator could not get an idle state); " +
		"turn animations off, or pause the video or timer that it shows"},
	{"Illegal character", "emoji", 1, badCharacter},
	{"Bad surrogate pair", "emoji", 1, badCharacter},
	// The other client may be a dump of ours that was cancelled and is about to end.
	{"already registered", "other_client", 3, "another UiAutomation client, such as Appium, Maestro or an instrumented test, " +
		"is using this Android, which allows only one; stop it"},
}

// dumpFault works out why a dump gave no screen.
func (d *Device) dumpFault(ctx context.Context, out Output, parseErr error) dumpFault {
	said := d.lastWords(ctx, out)
	for _, fault := range dumpFaults {
		if strings.Contains(said, fault.sign) {
			return fault
		}
	}
	switch out.ExitCode {
	case 0:
		return dumpFault{reason: "bad_dump", attempts: 3, advice: parseErr.Error()}
	case exitNotFound:
		return dumpFault{reason: "no_program", attempts: 1, advice: "the device has no uiautomator, so it is not a full Android"}
	case exitKilled:
		return dumpFault{reason: "killed", attempts: 3, advice: "uiautomator was killed; stop any other UiAutomation client, " +
			"such as Appium or Maestro, and check that the Android has memory to spare"}
	}
	return dumpFault{reason: "no_dump", attempts: 2, advice: fmt.Sprintf("uiautomator left no dump (exit code %d): %s", out.ExitCode, gist(string(out.Stderr)))}
}
