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
	enabled := f.opts.Config().Media.Camera.Enabled
	cameras := map[int]Camera{}
	for _, a := range f.all() {
		a.mu.Lock()
		c := Camera{ID: a.id, UID: a.rec.uid, Up: a.session != nil, Wanted: *cmp.Or(a.rec.spec.Camera, &enabled)}
		a.mu.Unlock()
		if !slices.Contains(a.info.Honours, "camera") {
			c.Lacks = a.info.Noun + " cannot be given a camera"
		}
		cameras[a.id] = c
	}
	return cameras
}
