package maestro

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/draw"
	_ "image/gif" // a reference may be one
	_ "image/jpeg"
	"image/png"
	"path"
	"slices"
	"time"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

// shots holds the latest screenshots that a flow has taken, for it to compare with.
type shots []shot

type shot struct {
	name string
	png  []byte
}

// maxShots bounds their bytes.
const maxShots = 32 << 20

func (s *shots) add(name string, png []byte) {
	*s = slices.Insert(*s, 0, shot{path.Clean(name), png})
	size := 0
	*s = slices.DeleteFunc(*s, func(old shot) bool {
		size += len(old.png)
		return size > maxShots
	})
}

func (s shots) get(name string) []byte {
	if i := slices.IndexFunc(s, func(old shot) bool { return old.name == path.Clean(name) }); i >= 0 {
		return s[i].png
	}
	return nil
}

// capture returns the screen at rest, or one element of it: as it is, and fit to keep.
func (p *player) capture(ctx context.Context, element *selector.Selector) (plain, safe []byte, err error) {
	var found engine.Target
	if element == nil {
		found.Tree, err = p.Glance(ctx)
	} else {
		found, err = p.find(ctx, element)
	}
	if err == nil {
		err = p.Await(ctx, func() (err error) {
			plain, err = p.Device.Screenshot(ctx)
			return err
		})
	}
	if err == nil {
		safe, err = p.PaintOver(plain, found.Tree)
	}
	if err != nil || element == nil {
		return plain, safe, err
	}
	if plain, err = crop(plain, found.Node); err != nil || !p.HasSecrets() {
		return plain, plain, err
	}
	safe, err = crop(safe, found.Node)
	return plain, safe, err
}

func crop(data []byte, n *uitree.Node) ([]byte, error) {
	whole, err := decode(data)
	if err != nil {
		return nil, err
	}
	return encode(whole.SubImage(n.Bounds))
}

func decode(data []byte) (*image.RGBA, error) {
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	pixels := image.NewRGBA(image.Rectangle{Max: picture.Bounds().Size()})
	draw.Draw(pixels, pixels.Rect, picture, picture.Bounds().Min, draw.Src)
	return pixels, nil
}

func encode(picture image.Image) ([]byte, error) {
	var out bytes.Buffer
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, picture)
	return out.Bytes(), err
}

func (a takeScreenshot) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	name, element := e.text(a.path)+".png", e.selector(a.crop)
	if e.err != nil {
		return e.err
	}
	plain, safe, err := p.capture(ctx, element)
	if err != nil {
		return err
	}
	p.shots.add(name, plain)
	return p.Attach(path.Base(name), safe)
}

func (a assertScreenshot) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	name, element, threshold := imageName(e.text(a.path)), e.selector(a.crop), a.threshold.value(e)
	if e.err != nil {
		return e.err
	}
	reference := p.shots.get(name)
	if file, err := beside(a.from, name); err == nil {
		if data, err := readFile(p.flow.files, file, maxReference); err == nil {
			reference = data
		}
	}
	if reference == nil {
		return engine.Failf("there is no %s, going from the flow's folder, and the run has taken no such screenshot; make one with takeScreenshot, and copy it there from the report", name)
	}
	plain, safe, err := p.capture(ctx, element)
	if err != nil {
		return err
	}
	marked, err := compare(reference, plain, threshold)
	if err == nil {
		return nil
	}
	// The step has failed whether or not these can be kept.
	if _ = p.Attach("actual.png", safe); marked != nil && !p.HasSecrets() {
		data, _ := encode(marked)
		_ = p.Attach("difference.png", data)
	}
	return err
}

// tolerance is the square of the distance between two colours that still count
// as the same: a tenth of that from black to white.
const tolerance = 3 * 255 * 255 / 100

// compare fails unless threshold per cent of the pixels agree, and then marks those that do not.
func compare(reference, actual []byte, threshold float64) (marked *image.RGBA, _ error) {
	got, err := decode(actual)
	if err != nil {
		return nil, err
	}
	// Its size comes first, as a small file can stand for a huge picture.
	header, _, err := image.DecodeConfig(bytes.NewReader(reference))
	if size := got.Rect.Size(); err == nil && size != image.Pt(header.Width, header.Height) {
		return nil, engine.Failf("the reference is %d by %d pixels, and this is %d by %d; use a screen of its size", header.Width, header.Height, size.X, size.Y)
	}
	var want *image.RGBA
	if err == nil {
		want, err = decode(reference)
	}
	if err != nil {
		return nil, engine.Failf("the reference is no PNG, JPEG or GIF that can be read: %v", err)
	}
	differing := 0
	for i := 0; i < len(got.Pix); i += 4 {
		if r, g, b := difference(want, got, i); r*r+g*g+b*b > tolerance {
			differing++
			got.SetRGBA(i%got.Stride/4, i/got.Stride, color.RGBA{R: 255, A: 255})
		}
	}
	if agree := 100 - 100*float64(differing)/float64(len(got.Pix)/4); agree < threshold {
		return got, engine.Failf("%.2f%% of the pixels agree with the reference, and %g%% must", agree, threshold)
	}
	return nil, nil
}

// difference returns how far apart two pictures are in each colour, at an offset in their Pix.
func difference(a, b *image.RGBA, i int) (red, green, blue int) {
	apart := func(i int) int { return int(max(a.Pix[i], b.Pix[i]) - min(a.Pix[i], b.Pix[i])) }
	return apart(i), apart(i + 1), apart(i + 2)
}

type waitForAnimation struct{ timeout late[time.Duration] }

const defaultAnimationTime = 15 * time.Second

func readAnimation(o *options) action {
	return waitForAnimation{lateOr(o, "timeout", millis, "-1")}
}

// play goes by pixels, since an animation need not move any element. It never fails for want of time.
func (a waitForAnimation) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	timeout := a.timeout.value(e)
	if timeout < 0 {
		timeout = defaultAnimationTime
	}
	if e.err != nil {
		return e.err
	}
	if err := p.Rest(ctx); err != nil {
		return err
	}
	var earlier []byte
	err := p.AwaitFor(ctx, timeout, func() error {
		now, err := p.Device.Screenshot(ctx)
		if err != nil {
			return err
		}
		if earlier, now = now, earlier; !isStill(earlier, now) {
			return engine.Missf("the screen still moves")
		}
		return nil
	})
	if engine.IsOverdue(err) {
		p.Note("%v", err)
		return nil
	}
	return err
}

// isStill allows two screenshots to differ by a 20,000th, as Maestro does.
func isStill(first, second []byte) bool {
	if bytes.Equal(first, second) {
		return true
	}
	b, err := decode(second)
	if err != nil {
		return false
	}
	a, err := decode(first)
	if err != nil || a.Rect != b.Rect {
		return false
	}
	total := 0
	for i := 0; i < len(a.Pix); i += 4 {
		red, green, blue := difference(a, b, i)
		total += red + green + blue
	}
	return float64(total)/float64(len(a.Pix)/4*3*255) <= 0.00005
}
