package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

// idList is selector.Of, for the many places where selector names a value.
var idList = selector.Of

// androids names ids in words: "Android 3" or "Androids 1-4".
func androids(ids []int) string {
	if len(ids) == 1 {
		return "Android " + idList(ids)
	}
	return "Androids " + idList(ids)
}

func idsOf(instances []api.Instance) []int {
	ids := make([]int, len(instances))
	for i, instance := range instances {
		ids[i] = instance.ID
	}
	return ids
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// about puts a subject before a message, unless the message names it in its first words.
func about(subject, message string) term.Styled {
	opening, _, _ := strings.Cut(message, ": ")
	opening, _, _ = strings.Cut(opening, "; ")
	if !strings.Contains(" "+opening+" ", " "+subject+" ") && !strings.Contains(opening, strconv.Quote(subject)) {
		message = subject + ": " + message
	}
	return hanging(message, 2)
}

// orDash keeps an empty cell from looking like a gap between columns.
func orDash(s string) string {
	if s == "" {
		return "-"
	}
	return s
}

// took rounds d to what a person cares about.
func took(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func tookMillis(ms int64) string { return took(time.Duration(ms) * time.Millisecond) }

func when(t time.Time) string { return t.Local().Format(time.DateTime) }

func stateLabel(out *term.Output, state api.State) term.Styled {
	switch state {
	case api.StateMissing:
		return out.Paint(term.Dim, "not started")
	case api.StateBooted:
		return out.Paint(term.Green, state)
	case api.StateStarting, api.StateRunning:
		return out.Paint(term.Yellow, state)
	case api.StateError:
		return out.Paint(term.Red, state)
	}
	return out.Paint(term.Plain, state)
}

// runtimeLabel never lets a simulated Android pass for a real one.
func runtimeLabel(instance api.Instance) string {
	if instance.Simulated {
		return "simulated"
	}
	return instance.Runtime
}

// cluster is some Androids with something in common.
type cluster[K comparable] struct {
	key K
	ids []int
}

// clusters gathers the ids that have the same key, in order of first appearance.
func clusters[K comparable](ids []int, keyOf func(id int) K) []cluster[K] {
	var list []cluster[K]
	index := map[K]int{}
	for _, id := range ids {
		key := keyOf(id)
		if _, seen := index[key]; !seen {
			index[key] = len(list)
			list = append(list, cluster[K]{key: key})
		}
		list[index[key]].ids = append(list[index[key]].ids, id)
	}
	return list
}

// listing prints items as a table, or with --quiet only each one's first cell.
// With none, it says so on stderr.
func listing[T any](a *app, items []T, none string, headings []string, row func(T) []any) {
	switch {
	case len(items) == 0:
		a.notef("%s", none)
	case a.quiet:
		for _, item := range items {
			a.Out.Linef("%v", row(item)[0])
		}
	default:
		table := a.Out.Table(headings...)
		for _, item := range items {
			table.Row(row(item)...)
		}
		a.Out.Print(table.Lines()...)
	}
}

func size(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// prefixed says what err, unless it is nil, is about.
func prefixed(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
