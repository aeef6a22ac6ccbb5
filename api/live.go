package api

// StreamError says why a socket is about to close or, if it names an Android,
// what failed on that one while the socket goes on.
type StreamError struct {
	Type    string `json:"type" enum:"error"`
	ID      int    `json:"id,omitempty"`
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Event   bool   `json:"event,omitempty" doc:"An input socket refused one event, and goes on."`
}

// StreamCapabilities says how screens can be watched.
type StreamCapabilities struct {
	H264           bool    `json:"h264" doc:"Video is worth trying. An Android may still refuse it."`
	JPEG           bool    `json:"jpeg" doc:"A live view may fall back to JPEG frames. Thumbnails always are."`
	Reason         string  `json:"reason,omitempty" doc:"Why there is no video."`
	ThumbnailFPS   float64 `json:"thumbnail_fps"`
	ThumbnailWidth int     `json:"thumbnail_width"`
	LiveFPS        float64 `json:"live_fps"`
	MaxViewers     int     `json:"max_viewers"`
}

// VideoInfo comes before the first picture of a video, and again whenever its
// size changes. Each binary message after it is one picture in H.264's Annex B
// form, and a key frame begins with its parameter sets.
type VideoInfo struct {
	Type   string `json:"type" enum:"info"`
	Codec  string `json:"codec" doc:"As WebCodecs names it, such as avc1.42c01f."`
	Width  int    `json:"width"`
	Height int    `json:"height"`
}

// AudioInfo comes before an Android's sound, whose binary messages hold whole,
// interleaved samples.
type AudioInfo struct {
	Type     string `json:"type" enum:"info"`
	Codec    string `json:"codec" enum:"s16le"`
	Rate     int    `json:"rate"`
	Channels int    `json:"channels"`
	BufferMS int    `json:"buffer_ms" doc:"How much a player should gather before it begins."`
}

// FrameWatch replaces what a socket of JPEG frames shows. Each binary message of
// that socket is an Android's id, as four bytes with the highest first, and a
// JPEG. A picture that has not changed is not sent again.
type FrameWatch struct {
	IDs   []int   `json:"ids"`
	Width int     `json:"width,omitempty" doc:"The setting stream.thumbnail_width if left out."`
	FPS   float64 `json:"fps,omitempty" doc:"The setting stream.thumbnail_fps if left out."`
}

// LiveInput is one event of a finger or a keyboard, for every Android of an
// input socket. Places run from 0 to 1 across the screen as it is shown.
type LiveInput struct {
	Type    string  `json:"type" enum:"touch,scroll,key,text,paste,copy,rotate"`
	Action  string  `json:"action,omitempty" enum:"down,move,up,cancel" doc:"Of a touch or a key. A key without one is pressed and released."`
	Pointer int     `json:"pointer,omitempty" doc:"Which finger, from 0 to 9."`
	X       float64 `json:"x,omitempty"`
	Y       float64 `json:"y,omitempty"`
	DX      float64 `json:"dx,omitempty" doc:"Notches of a wheel, positive to the right."`
	DY      float64 `json:"dy,omitempty" doc:"Notches of a wheel, positive to scroll down."`
	Key     string  `json:"key,omitempty" doc:"Android's name or code for it, such as BACK, DEL or DPAD_UP."`
	Meta    int     `json:"meta,omitempty" doc:"Android's meta state: 1 shift, 2 alt, 4096 control."`
	Text    string  `json:"text,omitempty" doc:"What to type, or to put on the clipboard and paste."`
}

// InputNotice is what an input socket says of one Android: ready when input
// reaches it, and again if the way changes; clipboard after a copy, and when
// the Android's clipboard changes.
type InputNotice struct {
	Type   string `json:"type" enum:"ready,clipboard"`
	ID     int    `json:"id"`
	Way    string `json:"way,omitempty" enum:"scrcpy,commands" doc:"With commands, a gesture is made once the finger lifts, and there is no pinch or clipboard."`
	Reason string `json:"reason,omitempty" doc:"Why the way is not scrcpy, and the fix."`
	Text   string `json:"text,omitempty"`
}
