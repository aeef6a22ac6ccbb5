package steer

import (
	"context"
	"image"
	"slices"

	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// needsPicture reports whether the list says too little: it is empty, or has an element with no label.
func (m *menu) needsPicture() bool {
	return len(m.elements) == 0 || slices.ContainsFunc(m.elements, func(e *element) bool { return !e.labelled })
}

func markedPicture(ctx context.Context, s *screen, m *menu) (llm.Image, error) {
	picture, err := s.Picture(ctx)
	if err != nil {
		return llm.Image{}, err
	}
	var boxes []image.Rectangle
	for _, e := range m.elements {
		boxes = append(boxes, e.Node.Bounds)
	}
	picture, err = picture.Numbered(boxes, s.Listing.Tree.Size())
	return llm.Image{Type: view.PictureType, Data: picture.Data}, err
}
