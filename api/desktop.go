package api

import "time"

// Window is a window of native scrcpy on the daemon's machine.
type Window struct {
	ID     int       `json:"id" doc:"The Android."`
	Opened time.Time `json:"opened"`
}

// WindowList is the open windows, sorted by id.
type WindowList struct {
	Windows   []Window `json:"windows"`
	Available bool     `json:"available" doc:"The daemon's machine has scrcpy and a display."`
	Reason    string   `json:"reason,omitempty" doc:"Why it is not available, and the fix."`
}

// WindowRequest names the Androids whose windows are to open or close.
type WindowRequest struct {
	InputTarget
}

// GridRequest lays windows side by side, from the top left of the display.
type GridRequest struct {
	InputTarget
	Width  int `json:"width,omitempty" minimum:"320" maximum:"16384" doc:"Of the area to fill; 1920 if left out."`
	Height int `json:"height,omitempty" minimum:"320" maximum:"16384" doc:"1080 if left out."`
}

// Listening says which Android the daemon's machine plays.
type Listening struct {
	ID        int    `json:"id,omitempty" doc:"The Android. Left out while none is played."`
	Player    string `json:"player,omitempty" doc:"The program that plays it."`
	Ended     string `json:"ended,omitempty" doc:"Why the last one ended, if nobody stopped it."`
	Available bool   `json:"available" doc:"The daemon's machine has a player."`
	Reason    string `json:"reason,omitempty" doc:"Why it is not available, and the fix."`
}
