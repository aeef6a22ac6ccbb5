package maestro

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/tweak"
	"github.com/superfarm/superfarm/internal/automation/engine"
)

type (
	setLocation struct{ latitude, longitude late[float64] }
	travel      struct {
		points []place
		speed  float64 // in metres a second
	}
	setOrientation struct{ turns late[int] }
	setMode        struct {
		mode
		on bool
	}
	toggleMode struct{ mode }
	assertDark bool
	addMedia   struct{ files []string }
)

// place is a position on Earth, in degrees.
type place struct{ latitude, longitude float64 }

// mode is a setting that is on or off.
type mode int

const (
	airplaneMode mode = iota
	darkMode
)

var (
	readLatitude, readLongitude = number(-90, 90), number(-180, 180)

	mediaTypes = []string{".png", ".jpeg", ".jpg", ".gif", ".mp4"}
)

func readLocation(o *options) action {
	return setLocation{lateOr(o, "latitude", readLatitude, ""), lateOr(o, "longitude", readLongitude, "")}
}

func readPlace(text string) (place, error) {
	first, second, _ := strings.Cut(text, ",")
	latitude, err1 := readLatitude(first)
	longitude, err2 := readLongitude(second)
	if err1 != nil || err2 != nil {
		return place{}, mustBe(`a latitude and a longitude, such as "48.86, 2.29"`, text)
	}
	return place{latitude, longitude}, nil
}

func readTravel(o *options) action {
	t := travel{speed: fixedOr(o, "speed", number(0, 1e12), 4)}
	if n := o.get("speed"); n != nil && t.speed == 0 && strings.Trim(n.Value, "0.") == "" {
		o.problem(n, "speed must be more than 0 metres a second")
	}
	o.required("points")
	for _, item := range o.list("points") {
		t.points = append(t.points, readNode(o.parser, item, "a point", readPlace))
	}
	return t
}

func readOrientation(o *options) action {
	return setOrientation{lateOr(o, "orientation", oneOf(map[string]int{"PORTRAIT": 0, "LANDSCAPE_LEFT": 1, "UPSIDE_DOWN": 2, "LANDSCAPE_RIGHT": 3}), "")}
}

func readMode(m mode) func(*options) action {
	return func(o *options) action {
		n := o.required("value")
		return setMode{m, n != nil && readNode(o.parser, n, o.name, oneOf(map[string]bool{"enabled": true, "disabled": false}))}
	}
}

func readMedia(o *options) action {
	var a addMedia
	o.required("files")
	for _, item := range o.list("files") {
		written, ok := o.scalar(item, "a file")
		if !ok || o.foreign {
			continue
		}
		if !slices.Contains(mediaTypes, strings.ToLower(path.Ext(written))) {
			o.problem(item, "%.200q is no media that Maestro adds; those end in %s", written, strings.Join(mediaTypes, ", "))
			continue
		}
		name, err := beside(o.file.path, written)
		if err == nil {
			err = o.need(name, maxMedia)
		}
		o.fileProblem(item, err)
		a.files = append(a.files, name)
	}
	return a
}

func (a setLocation) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	to := place{a.latitude.value(e), a.longitude.value(e)}
	if e.err != nil {
		return e.err
	}
	return p.moveTo(ctx, to)
}

func (p *player) moveTo(ctx context.Context, to place) error {
	return p.Command(ctx, func() error { return p.Device.SetLocation(ctx, to.latitude, to.longitude, 0) })
}

// fixesPerLeg is how many positions lead from one point of a journey to the next.
const fixesPerLeg = 50

func (t travel) play(ctx context.Context, p *player) error {
	for i, to := range t.points {
		if i == 0 {
			if err := p.moveTo(ctx, to); err != nil {
				return err
			}
			continue
		}
		from, start := t.points[i-1], time.Now()
		seconds := min(from.distance(to)/t.speed, math.MaxInt32)
		for fix := 1; fix <= fixesPerLeg; fix++ {
			part := float64(fix) / fixesPerLeg
			err := p.moveTo(ctx, place{from.latitude*(1-part) + to.latitude*part, from.longitude*(1-part) + to.longitude*part})
			if err == nil {
				err = p.Sleep(ctx, time.Until(start.Add(time.Duration(part*seconds*float64(time.Second)))))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// distance is in metres as Maestro reckons them. It turns degrees into radians
// twice, and so gets about a 57th of the truth; flows are timed by that.
func (a place) distance(b place) float64 {
	const radius, radians = 6_371_000, math.Pi / 180
	return radius * radians * radians * math.Hypot(b.latitude-a.latitude, b.longitude-a.longitude)
}

func (a setOrientation) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	turns := a.turns.value(e)
	if e.err != nil {
		return e.err
	}
	if err := p.Command(ctx, func() error { return tweak.Rotate(ctx, p.Device, turns) }); err != nil {
		return err
	}
	err := p.AwaitFor(ctx, defaultSettle, func() error {
		display, err := p.Device.Display(ctx)
		if err == nil && display.Rotation != turns {
			return engine.Missf("the screen has not turned")
		}
		return err
	})
	if engine.IsAbsent(err) {
		p.Note("the screen has not turned: the app in front may fix its orientation")
		return nil
	}
	return err
}

func (m mode) get(ctx context.Context, p *player) (on bool, err error) {
	read := map[mode]func(context.Context, *device.Device) (bool, error){airplaneMode: tweak.AirplaneMode, darkMode: tweak.DarkMode}[m]
	err = p.Await(ctx, func() (err error) {
		if on, err = read(ctx, p.Device); api.CodeOf(err) == api.CodeCommandFailed {
			return engine.Failf("%v", err)
		}
		return err
	})
	return on, err
}

func (a setMode) play(ctx context.Context, p *player) error {
	return p.Command(ctx, func() error {
		if a.mode == darkMode {
			return p.Device.SetDarkMode(ctx, a.on)
		}
		return tweak.SetAirplaneMode(ctx, p.Device, a.on)
	})
}

func (a toggleMode) play(ctx context.Context, p *player) error {
	on, err := a.get(ctx, p)
	if err != nil {
		return err
	}
	return setMode{a.mode, !on}.play(ctx, p)
}

func (want assertDark) play(ctx context.Context, p *player) error {
	dark, err := darkMode.get(ctx, p)
	if err == nil && dark != bool(want) {
		return engine.Failf("the dark theme is %s", map[bool]string{true: "on", false: "off"}[dark])
	}
	return err
}

func (a addMedia) play(ctx context.Context, p *player) error {
	return p.Command(ctx, func() error {
		for _, name := range a.files {
			content, err := p.flow.files.Open(name)
			if err != nil {
				return fmt.Errorf("%s: %w", name, unreadable(err))
			}
			err = tweak.AddMedia(ctx, p.Device, content, name)
			if content.Close(); err != nil {
				return err
			}
		}
		return nil
	})
}
