// Package paint draws the simulated Android's screen in the manner of Material
// Design. Every picture says "Simulated" in its status bar.
package paint

import (
	"image"
	"image/color"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// Scene is everything on the screen at one moment. With neither a Page nor a
// Dialog, the screen is off.
type Scene struct {
	view.Metrics
	Size image.Point
	Bar  int // the height of the status bar and of the gesture bar, in dp
	Now  time.Time
	Dark bool

	Page, Dialog *view.View // placed trees
	Keyboard     image.Rectangle
	Shifted      bool
}

type theme struct {
	surface, container, raised color.RGBA
	text, muted, outline       color.RGBA
	primary, onPrimary         color.RGBA
	tonal, onTonal             color.RGBA
	skyTop, skyBottom          color.RGBA
}

func rgb(hex uint32) color.RGBA {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

func newTheme(dark bool) theme {
	if dark {
		return theme{
			surface: rgb(0x111318), container: rgb(0x1f2229), raised: rgb(0x2c3038),
			text: rgb(0xe2e2e9), muted: rgb(0xaeb1bc), outline: rgb(0x8e9099),
			primary: rgb(0xa8c7fa), onPrimary: rgb(0x062e6f), tonal: rgb(0x284777), onTonal: rgb(0xd6e3ff),
			skyTop: rgb(0x101a3a), skyBottom: rgb(0x0f3f45),
		}
	}
	return theme{
		surface: rgb(0xfafbff), container: rgb(0xeaeef8), raised: rgb(0xffffff),
		text: rgb(0x191c20), muted: rgb(0x565a64), outline: rgb(0x74777f),
		primary: rgb(0x0b57d0), onPrimary: rgb(0xffffff), tonal: rgb(0xd6e3ff), onTonal: rgb(0x0a305f),
		skyTop: rgb(0x2a4a9c), skyBottom: rgb(0x2b9a94),
	}
}

type painter struct {
	Scene
	theme
}

// Draw returns a picture of the scene.
func Draw(s Scene) *image.RGBA {
	c := canvas{image.NewRGBA(image.Rectangle{Max: s.Size}), faces{}}
	if s.Page == nil && s.Dialog == nil {
		c.fill(c.Rect, color.Black)
		return c.RGBA
	}
	p := painter{s, newTheme(s.Dark)}
	c.fill(c.Rect, p.surface)
	barInk := p.text
	if s.Page != nil {
		if s.Page.Style.Look == view.Wallpaper {
			barInk = rgb(0xffffff)
		}
		p.window(c, s.Page, p.surface)
	}
	if s.Dialog != nil {
		c.fill(c.Rect, color.RGBA{A: 0x70})
		c.round(s.Dialog.Shown, p.Px(20), p.raised)
		p.window(c, s.Dialog, p.raised)
		barInk = rgb(0xffffff)
	}
	p.statusBar(c, barInk)
	if !s.Keyboard.Empty() {
		p.keyboard(c)
		barInk = p.text
	}
	gestureBar := image.Rect(0, s.Size.Y-p.Px(p.Bar), s.Size.X, s.Size.Y)
	c.round(centered(gestureBar, p.Px(108), p.Px(4)), p.Px(2), barInk)
	return c.RGBA
}

func (p painter) window(c canvas, root *view.View, paper color.RGBA) {
	if root.Style.Look == view.Guessed {
		p.guess(root)
	}
	p.view(c, root, inks{paper, p.text, p.muted, p.primary})
}

func (p painter) statusBar(c canvas, ink color.RGBA) {
	bar := image.Rect(p.Px(16), 0, p.Size.X-p.Px(12), p.Px(p.Bar))
	size := float64(p.Px(13))
	c.lines(bar, []string{p.Now.Format("15:04")}, pen{size: size, color: ink, bold: true})
	badge := centered(bar, p.Px(84), p.Px(18))
	c.round(badge, badge.Dy(), rgb(0xffd968))
	c.lines(badge, []string{"Simulated"}, pen{size: size * 0.92, color: rgb(0x3d2f00), bold: true, centered: true})
	for _, name := range []string{"battery", "wifi"} {
		bar.Min.X = bar.Max.X - p.Px(20)
		c.icon(square(bar, p.Px(15)), iconFor(name), ink)
		bar.Max.X = bar.Min.X
	}
}

func (p painter) keyboard(c canvas) {
	area := p.Keyboard
	c.fill(area, p.container)
	area.Max.Y -= p.Px(p.Bar)
	for _, key := range view.Keyboard(area) {
		r := key.Bounds.Inset(p.Px(3)).Add(image.Pt(0, p.Px(3)))
		if len(key.Label) > 1 {
			c.round(r, p.Px(8), p.tonal)
			c.icon(square(r, p.Px(22)), iconFor(key.Label), p.onTonal)
			continue
		}
		if p.Shifted {
			key.Label = strings.ToUpper(key.Label)
		}
		c.round(r, p.Px(8), p.raised)
		c.lines(r, []string{key.Label}, pen{size: min(float64(p.Px(20)), float64(r.Dy())*0.6), color: p.text, centered: true})
	}
}
