package maestro

import (
	"path"
	"slices"
	"strings"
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
