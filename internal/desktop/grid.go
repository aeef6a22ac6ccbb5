package desktop

import "image"

// titleBar is the room left above each window for what the desktop draws there.
const titleBar = 40

// tile returns the largest places for count windows in area, row by row, each of the shape of screen.
func tile(count int, area, screen image.Point) []image.Rectangle {
	var size image.Point
	columns := 1
	for across := 1; across <= count; across++ {
		rows := (count + across - 1) / across
		if width := min(area.X/across, (area.Y/rows-titleBar)*screen.X/screen.Y); width > size.X {
			columns, size = across, image.Pt(width, width*screen.Y/screen.X)
		}
	}
	places := make([]image.Rectangle, count)
	for i := range places {
		places[i] = image.Rectangle{Max: size}.Add(image.Pt(i%columns*size.X, i/columns*(size.Y+titleBar)+titleBar))
	}
	return places
}
