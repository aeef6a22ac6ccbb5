package pilot

import (
	"context"
	"errors"
	"image"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/teach"
)

// waitSeconds is how long the action wait takes.
const waitSeconds = 1

// act makes an action through the recorder, or tells the Steerer why not.
func (r *run) act(ctx context.Context, a steer.Action) error {
	a = r.byName(a)
	var target *target
	if a.Row != nil {
		target = r.target(a.Row)
	}
	move, err := r.move(a, target)
	if a.Kind != steer.Wait && a.Kind != steer.Launch {
		move = move.Provided(r.now.stillInFront)
	}
	why := "that could not be done on this screen"
	if err != nil {
		why = err.Error()
	} else if err = r.take.Make(ctx, move); err == nil {
		r.own++
		r.made(a, listing(a, api.PilotUnseen, ""))
		return nil
	}
	detail := strings.TrimPrefix(err.Error(), "refused: ") // which its outcome says
	switch {
	case ctx.Err() != nil:
		return err
	case errors.Is(err, engine.ErrNeverTap):
		why = "that element must never be tapped"
	case errors.Is(err, teach.ErrSecretField):
		why = "that field takes a secret, so only a named value may be typed there"
		detail = why
	case errors.Is(err, errChanged), target != nil && target.gone:
		why = errChanged.Error()
		detail = why
	}
	r.bad++
	r.steerer.Refused(a, why)
	r.list(listing(a, api.PilotRefused, detail))
	return nil
}

// byName makes a variable of a value that the model has copied from the goal.
func (r *run) byName(a steer.Action) steer.Action {
	values := r.mission.Request.Values
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if a.Kind == steer.Type && a.Value == "" && a.Text == values[name] && !slices.Contains(r.values, steer.Value{Name: name, Secret: true}) {
			a.Text, a.Value = "", name
		}
	}
	return a
}

// move checks an action. Its errors have none of the device's text.
func (r *run) move(a steer.Action, target *target) (teach.Move, error) {
	switch a.Kind {
	case steer.Tap, steer.LongPress:
		if target == nil {
			return teach.Move{}, errors.New("name the element to touch")
		} else if a.Kind == steer.LongPress {
			return teach.LongPress(target), nil
		}
		return teach.Tap(target), nil
	case steer.Type:
		return r.typing(a, target)
	case steer.Key:
		if !slices.Contains([]string{steer.Back, steer.Home, steer.Enter}, a.Key) {
			return teach.Move{}, errors.New("the keys are back, home and enter")
		}
		return teach.Key(api.RecordKeyRequest{Name: strings.ToUpper(a.Key)}), nil
	case steer.Swipe, steer.Scroll:
		return r.stroke(a)
	case steer.Wait:
		return teach.Wait(api.RecordWaitRequest{Seconds: waitSeconds}), nil
	case steer.Launch:
		return teach.Launch(api.RecordLaunchRequest{Fresh: new(true)}), nil
	}
	return teach.Move{}, errors.New("there is no such action")
}

func (r *run) typing(a steer.Action, target *target) (teach.Move, error) {
	var into engine.Finder
	if target != nil {
		if into = target; !a.Row.Node.Editable {
			return teach.Move{}, errors.New("that element is no field")
		}
	}
	if a.Value == "" {
		req := api.RecordTextRequest{Value: a.Text, Literal: true, Clear: true}
		return teach.Text(into, req), teach.CheckText(req)
	}
	i := slices.IndexFunc(r.values, func(v steer.Value) bool { return v.Name == a.Value })
	if i < 0 {
		return teach.Move{}, errors.New("there is no value of that name")
	}
	text, given := r.mission.Request.Values[a.Value]
	if !given {
		return teach.Secret(into, a.Value), nil
	}
	return teach.Text(into, api.RecordTextRequest{Name: a.Value, Value: text, Secret: r.values[i].Secret, Clear: true}), nil
}

func (r *run) stroke(a steer.Action) (teach.Move, error) {
	finger := flow.Direction(a.Direction)
	if !slices.Contains([]flow.Direction{flow.Up, flow.Down, flow.Left, flow.Right}, finger) {
		return teach.Move{}, errors.New("the directions are up, down, left and right")
	}
	if a.Kind == steer.Scroll {
		finger = finger.Opposite()
	}
	area := image.Rectangle{Max: r.now.tree.Size()}
	if a.Row != nil {
		area = area.Intersect(a.Row.Node.Bounds)
	}
	return teach.Swipe(r.now.tree, area, finger), nil
}
