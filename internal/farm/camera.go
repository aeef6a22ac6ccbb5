package farm

import (
	"cmp"
	"slices"
)

// Camera is what decides whether an Android's camera and microphone are fed.
type Camera struct {
	ID  int
	UID string
	// Up is set from the moment that it is to start until it has stopped.
	Up bool
	// Wanted is its field camera, or else the farm's setting.
	Wanted bool
	// Lacks says why its runtime can show it no camera, or is "".
	Lacks string
}

// Cameras returns that of each Android by its id. It gives no access to a device, and so takes no caller.
func (f *Farm) Cameras() map[int]Camera {
	all := f.all()
	cameras := make(map[int]Camera, len(all))
	for _, a := range all {
		cameras[a.id] = a.camera()
	}
	return cameras
}

// Camera is Cameras for one Android. It is the zero value if there is none with that id.
func (f *Farm) Camera(id int) Camera {
	if a := f.byID(id); a != nil {
		return a.camera()
	}
	return Camera{}
}

func (a *android) camera() Camera {
	enabled := a.farm.opts.Config().Media.Camera.Enabled
	a.mu.Lock()
	defer a.mu.Unlock()
	c := Camera{ID: a.id, UID: a.rec.uid, Up: a.session != nil, Wanted: *cmp.Or(a.rec.spec.Camera, &enabled)}
	if !slices.Contains(a.info.Honours, "camera") {
		c.Lacks = a.info.Noun + " cannot be given a camera"
	}
	return c
}
