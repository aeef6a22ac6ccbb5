package maestro

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// A reader turns an option's text into its value. Its error follows the key's name.
type reader[T any] func(text string) (T, error)

// fixed reads an option that cannot hold ${…}, or returns nil if it is absent.
func fixed[T any](o *options, key string, read reader[T]) *T {
	n := o.get(key)
	if n == nil {
		return nil
	}
	return new(readNode(o.parser, n, key, read))
}

func fixedOr[T any](o *options, key string, read reader[T], fallback T) T {
	return *cmp.Or(fixed(o, key, read), &fallback)
}

func readNode[T any](p *parser, n *yamldoc.Node, key string, read reader[T]) (value T) {
	text, ok := p.scalar(n, key)
	if !ok {
		return value
	}
	value, err := read(text)
	if err != nil {
		p.problem(n, "%s %v", key, err)
	}
	return value
}

// late is an option that may hold ${…}, and so gets its value in the run.
type late[T any] struct {
	key, text string
	read      reader[T]
}

// lateOr reads such an option, and checks it now if it can. With no fallback it is required.
func lateOr[T any](o *options, key string, read reader[T], fallback string) late[T] {
	n := o.get(key)
	if fallback == "" {
		n = o.required(key)
	}
	switch {
	case n == nil:
		return late[T]{key, fallback, read}
	case isScripted(n.Value):
		o.scalar(n, key)
	default:
		readNode(o.parser, n, key, read)
	}
	return late[T]{key, n.Value, read}
}

func mustBe(want, text string) error { return fmt.Errorf("must be %s, not %.40q", want, text) }

func truth(text string) (bool, error) {
	value, ok := (&yamldoc.Node{Value: text}).Bool()
	if !ok {
		return false, mustBe("true or false", text)
	}
	return value, nil
}

func (o *options) flag(key string) bool { return fixedOr(o, key, truth, false) }

// number reads a decimal, in which _ may part the thousands.
func number(least, most float64) reader[float64] {
	return func(text string) (float64, error) {
		value, ok := (&yamldoc.Node{Value: strings.ReplaceAll(strings.TrimSpace(text), "_", "")}).Float()
		if !ok || value < least || value > most {
			return 0, mustBe(fmt.Sprintf("a number from %.0f to %.0f", least, most), text)
		}
		return value, nil
	}
}

// whole reads a number, and drops any fraction.
func whole(least, most int) reader[int] {
	return func(text string) (int, error) {
		value, err := number(float64(least), float64(most))(text)
		return int(value), err
	}
}

// anyWhole takes whatever Maestro does, for an option that it brings into range.
var anyWhole = whole(math.MinInt32, math.MaxInt32)

// millis reads milliseconds, of which there may be fewer than none.
func millis(text string) (time.Duration, error) {
	value, err := anyWhole(text)
	if err != nil {
		return 0, mustBe("a number of milliseconds, such as 5000", text)
	}
	return time.Duration(value) * time.Millisecond, nil
}

// oneOf reads the name of a choice, in any letter case and with or without _.
func oneOf[T any](choices map[string]T) reader[T] {
	fold := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, "_", "")) }
	return func(text string) (none T, _ error) {
		var names []string
		for name, value := range choices {
			if fold(name) == fold(text) {
				return value, nil
			}
			names = append(names, name)
		}
		slices.Sort(names)
		return none, fmt.Errorf("cannot be %.40q%s", text, cmp.Or(suggest.Hint(text, names), "; it is one of "+strings.Join(names, ", ")))
	}
}

// point is a place in an area, in pixels or in per cent.
type point struct {
	image.Point
	percent bool
}

func readPoint(text string) (point, error) {
	xText, yText, _ := strings.Cut(strings.ReplaceAll(text, "%", ""), ",")
	x, xErr := strconv.Atoi(strings.TrimSpace(xText))
	y, yErr := strconv.Atoi(strings.TrimSpace(yText))
	p := point{image.Pt(x, y), strings.Contains(text, "%")}
	if xErr != nil || yErr != nil || min(x, y) < 0 || p.percent && max(x, y) > 100 || max(x, y) > 100_000 {
		return point{}, mustBe(`two whole numbers, in per cent as "50%, 90%" or in pixels as "100, 200"`, text)
	}
	return p, nil
}

// in returns the pixel that p means in area. 100% is the area's last, not the next.
func (p point) in(area image.Rectangle) image.Point {
	if !p.percent {
		return area.Min.Add(p.Point)
	}
	return area.Min.Add(image.Pt(min(area.Dx()*p.X/100, area.Dx()-1), min(area.Dy()*p.Y/100, area.Dy()-1)))
}
