package tidy

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
)

// scriptSize is how much goes into one shell, unless a single line is longer.
const scriptSize = 24 << 10

// answer is what one line printed.
type answer struct {
	text   string
	failed bool
}

// ask runs lines in order, in as few round trips as their length allows. An
// answer counts only with the mark that ends it, so none is cut short.
func ask(ctx context.Context, d *device.Device, lines ...string) (answers []answer, err error) {
	mark := rand.Text()[:12]
	for len(answers) < len(lines) {
		var script strings.Builder
		end := len(answers)
		for ; end < len(lines) && script.Len() < scriptSize; end++ {
			script.WriteString(lines[end] + "; echo " + mark + "$?\n")
		}
		out, err := d.Run(ctx, device.Command{Argv: []string{"sh", "-c", script.String()}})
		if err != nil {
			return nil, err
		}
		for rest := string(out.Stdout); len(answers) < end; {
			text, after, _ := strings.Cut(rest, mark)
			code, after, whole := strings.Cut(after, "\n")
			if !whole {
				return nil, unreadable("answer")
			}
			answers, rest = append(answers, answer{text, code != "0"}), after
		}
	}
	return answers, nil
}

func unreadable(what string) *api.Error {
	return api.Errorf(api.CodeCommandFailed, "the Android's %s is cut short, or is not in a known form; run `sf selftest` on it", what).With("reason", "unknown_format")
}

// state is a reading of all but the files.
type state struct {
	serial string
	time   int64
	apps   map[string]App
	// stored holds the apps that a store installed.
	stored   map[string]bool
	settings map[string]string
	// writers holds the package that last changed each setting.
	writers map[string]string
	modes   map[string]string
}

// read takes one round trip, and a second if a setting has several lines.
func read(ctx context.Context, d *device.Device) (s state, err error) {
	for range 3 {
		if s, err = readOnce(ctx, d); !errors.Is(err, errUnsteady) {
			return s, err
		}
	}
	return s, unreadable("list of apps or of settings")
}

func readOnce(ctx context.Context, d *device.Device) (s state, err error) {
	lines := slices.Concat([]string{"getprop ro.serialno", "date +%s"}, appLines, settingLines)
	for _, m := range modes {
		lines = append(lines, m.get)
	}
	answers, err := ask(ctx, d, lines...)
	if err != nil {
		return s, err
	}
	next := func(n int) (first []answer) {
		first, answers = answers[:n], answers[n:]
		return first
	}
	s.serial = strings.TrimSpace(next(1)[0].text)
	if s.time, err = strconv.ParseInt(strings.TrimSpace(next(1)[0].text), 10, 64); err != nil {
		return s, unreadable("clock")
	}
	if err := s.parseApps(next(len(appLines))); err != nil {
		return s, err
	}
	if err := s.readSettings(ctx, d, next(len(settingLines))); err != nil {
		return s, err
	}
	s.parseModes(answers)
	return s, nil
}
