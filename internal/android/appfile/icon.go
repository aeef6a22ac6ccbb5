package appfile

import (
	"io"
	"net/http"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/apk"
)

const maxIcon = 1 << 20

// icon is a file in one of the APKs or, if part is nil, in the bundle itself.
type icon struct {
	part *Part
	name string
}

// Picture returns the app's icon and its media type, if it has one that is a bitmap.
func (a *App) Picture(file io.ReaderAt, size int64) (data []byte, mediaType string, err error) {
	if p := a.icon.part; p != nil {
		file, size = p.Content(file), p.Size
	}
	if archive, err := apk.OpenZip(file, size); err == nil && a.icon.name != "" {
		data, err = apk.ReadFile(archive, a.icon.name, maxIcon)
		if mediaType = http.DetectContentType(data); err == nil && slices.Contains([]string{"image/png", "image/webp", "image/jpeg"}, mediaType) {
			return data, mediaType, nil
		}
	}
	return nil, "", api.Errorf(api.CodeNotFound, "%s has no icon that is a bitmap", a.ID())
}
