// Package widget builds the common Material views, for the built-in apps and
// for hand-written app models. Ids are full resource ids, and may be empty.
package widget

import "github.com/superfarm/superfarm/internal/simdroid/ui/view"

// Column returns a vertical LinearLayout.
func Column(children ...*view.View) *view.View {
	return &view.View{Class: view.LinearLayout, Children: children}
}

// Row returns a horizontal LinearLayout.
func Row(children ...*view.View) *view.View {
	return &view.View{Class: view.LinearLayout, Box: view.Box{Axis: view.Row}, Children: children}
}

// Spacer takes up the room that its siblings leave.
func Spacer() *view.View { return &view.View{Class: "android.view.View", Box: view.Box{Grow: true}} }

// Text returns a paragraph with the margins of a form.
func Text(id, text string, style view.Style) *view.View {
	return &view.View{Class: view.TextView, ID: id, Text: text, Style: style, Box: view.Box{Margin: view.Sides(16, 8)}}
}

// Button returns a filled button with the margins of a form.
func Button(id, text string, onClick func()) *view.View {
	return &view.View{
		Class: view.Button, ID: id, Text: text, OnClick: onClick, Style: view.Style{Look: view.Filled},
		Box: view.Box{Height: 44, Pad: view.Sides(24, 4), Margin: view.Sides(16, 8)},
	}
}

// TextButton returns a button with no background.
func TextButton(id, text string, onClick func()) *view.View {
	return &view.View{
		Class: view.Button, ID: id, Text: text, OnClick: onClick,
		Style: view.Style{Centered: true}, Box: view.Box{Height: 48, Pad: view.Sides(12, 0)},
	}
}

// IconButton returns a button that only its description names.
func IconButton(id, icon, desc string, onClick func()) *view.View {
	return &view.View{
		Class: view.ImageButton, ID: id, Desc: desc, OnClick: onClick,
		Style: view.Style{Icon: icon}, Box: view.Box{Width: 48, Height: 48},
	}
}

// Input returns an outlined text field with the margins of a form.
func Input(id string, f *view.Field) *view.View {
	return &view.View{Class: view.EditText, ID: id, Field: f, Box: view.Box{Height: 56, Pad: view.Sides(16, 14), Margin: view.Sides(16, 8)}}
}

// Up returns an app bar's back arrow.
func Up(onClick func()) *view.View { return IconButton("", "back", "Navigate up", onClick) }

// AppBar returns a toolbar. It has a back arrow unless up is nil.
func AppBar(id, title string, up func(), actions ...*view.View) *view.View {
	bar := &view.View{Class: view.ViewGroup, ID: id, Style: view.Style{Look: view.AppBar}, Box: view.Box{Axis: view.Row, Height: 64, Pad: view.Sides(4, 0)}}
	if up != nil {
		bar.Children = append(bar.Children, Up(up))
	}
	label := &view.View{Class: view.TextView, Text: title, Style: view.Style{Size: 22}, Box: view.Box{Grow: true, OneLine: true, Margin: view.Sides(12, 0)}}
	bar.Children = append(append(bar.Children, label), actions...)
	return bar
}

// List returns a RecyclerView that takes the room left in its column.
func List(id string, s *view.Scroll, rows ...*view.View) *view.View {
	return &view.View{Class: view.RecyclerView, ID: id, Scroll: s, Flags: view.Focusable, Box: view.Box{Grow: true}, Children: rows}
}

// Form returns a ScrollView that takes the room left in its column.
func Form(s *view.Scroll, children ...*view.View) *view.View {
	return &view.View{Class: view.ScrollView, Scroll: s, Box: view.Box{Grow: true}, Children: []*view.View{Column(children...)}}
}

// Preference returns a row of a settings list. The row takes the tap; its
// title, as on Android, is not clickable. The icon and summary may be empty.
func Preference(icon, title, summary string, onClick func(), trailing ...*view.View) *view.View {
	row := Row()
	row.OnClick, row.Box.Height, row.Box.Pad = onClick, 60, view.Sides(16, 14)
	if icon != "" {
		row.Children = append(row.Children, &view.View{
			Class: view.ImageView, ID: "android:id/icon", Style: view.Style{Icon: icon},
			Box: view.Box{Width: 32, Height: 32, Margin: view.Insets{Left: 4, Right: 16}},
		})
	}
	texts := &view.View{Class: "android.widget.RelativeLayout", Box: view.Box{Grow: true}, Children: []*view.View{
		{Class: view.TextView, ID: "android:id/title", Text: title, Style: view.Style{Size: 18}},
	}}
	if summary != "" {
		texts.Children = append(texts.Children, &view.View{Class: view.TextView, ID: "android:id/summary", Text: summary, Style: view.Style{Size: 14, Muted: true}})
	}
	row.Children = append(append(row.Children, texts), trailing...)
	return row
}

// Toggle returns the switch at the end of a Preference.
func Toggle(on bool) *view.View {
	return &view.View{Class: view.Switch, ID: "android:id/switch_widget", Flags: view.Checkable | view.Checked.If(on), Box: view.Box{Width: 52, Height: 32}}
}

// Alert returns the content of an AlertDialog with two buttons.
func Alert(title, message, negative, positive string, onNegative, onPositive func()) *view.View {
	buttons := Row(Spacer(), TextButton("android:id/button2", negative, onNegative), TextButton("android:id/button1", positive, onPositive))
	buttons.ID = "android:id/buttonPanel"
	panel := Column(
		Text("android:id/alertTitle", title, view.Style{Size: 22}),
		Text("android:id/message", message, view.Style{Muted: true}),
		buttons,
	)
	panel.ID, panel.Box.Pad = "android:id/parentPanel", view.Sides(8, 12)
	return panel
}
