package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/mask"
)

const maxFileName = 60 // characters, before the ending

// Screenshot keeps a picture of the screen at rest with the step under way.
func (d *Driver) Screenshot(ctx context.Context, name string) error {
	if d.opts.Keep == nil {
		d.Note("not taken: this run keeps no files")
		return nil
	}
	tree, err := d.Glance(ctx)
	if err != nil {
		return err
	}
	return d.Await(ctx, func() error {
		shot, err := d.picture(ctx, cmp.Or(name, "screenshot"), tree)
		if err == nil {
			d.attach(shot)
		}
		return err
	})
}

// Attach keeps a file with the step under way. The name may be any text.
func (d *Driver) Attach(name string, data []byte) error {
	if d.opts.Keep == nil {
		return nil
	}
	file, err := d.keep(name, data)
	if err == nil {
		d.attach(file)
	}
	return err
}

func (d *Driver) attach(file api.Artifact) {
	s := &d.report.Steps[d.current().index]
	s.Artifacts = append(s.Artifacts, file)
}

func (d *Driver) keep(name string, data []byte) (api.Artifact, error) {
	plain := func(s string) string {
		words := strings.FieldsFunc(s, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_' })
		return fmt.Sprintf("%.*s", maxFileName, strings.Join(words, "-"))
	}
	name = d.veil.scrub(name)
	ending := path.Ext(name)
	d.files++
	file, err := d.opts.Keep(fmt.Sprintf("%02d-%s.%.8s", d.files, plain(strings.TrimSuffix(name, ending)), cmp.Or(plain(ending), "bin")), data)
	if err != nil {
		return file, failf("the file could not be kept: %v", err)
	}
	return file, nil
}

// picture keeps a screenshot of the screen that tree describes, if it is known.
func (d *Driver) picture(ctx context.Context, name string, tree *uitree.Tree) (api.Artifact, error) {
	data, err := d.device.Screenshot(ctx)
	if err == nil && d.veil.active() {
		data, err = d.veil.blackOut(data, tree)
	}
	if err != nil {
		return api.Artifact{}, err
	}
	return d.keep(strings.TrimSuffix(name, ".png")+".png", data)
}

// shows reports whether a text of the screen has a secret, or had one before it was read.
func (v *veil) shows(text string) bool {
	return v.scrub(text) != text || v.exposed && strings.Contains(text, mask.Mark)
}

// blackOut paints over what could show a secret: fields, the keyboard with its
// suggestions, and any text that has one.
func (v *veil) blackOut(data []byte, tree *uitree.Tree) ([]byte, error) {
	if tree == nil {
		return nil, errors.New("the screen cannot be read, so the run's secrets could not be painted over in a screenshot")
	}
	shot, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	canvas := image.NewRGBA(shot.Bounds())
	draw.Draw(canvas, canvas.Rect, shot, canvas.Rect.Min, draw.Src)
	for _, n := range nodesOf(tree) {
		if label := n.Text + "\n" + n.Desc + "\n" + n.Hint; n.Visible() && (n.Editable && !isEmpty(n) || v.shows(label)) {
			draw.Draw(canvas, n.Bounds, image.Black, image.Point{}, draw.Src)
		}
	}
	// A toast does not say where it is.
	if slices.ContainsFunc(tree.Toasts, func(n *uitree.Node) bool { return v.shows(n.Text) }) {
		draw.Draw(canvas, canvas.Rect, image.Black, image.Point{}, draw.Src)
	}
	draw.Draw(canvas, keyboard(tree), image.Black, image.Point{}, draw.Src)
	var out bytes.Buffer
	err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, canvas)
	return out.Bytes(), err
}
