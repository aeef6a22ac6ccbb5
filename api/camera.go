package api

import "time"

// The routes of cameras and microphones. TopicCamera is raised when an answer
// changes, but for its counters.
//
//	GET    /api/camera                      CameraStatus                    read
//	GET    /api/camera/sources              MediaList                       read
//	GET    /api/instances/{id}/camera.jpg   the last picture that was fed   read
//	POST   /api/camera/play                 PlayRequest -> Results          operate
//	POST   /api/camera/stop                 CameraRequest -> Results        operate
//	POST   /api/camera/mic                  MicRequest -> Results           operate
//	POST   /api/camera/attach               CameraRequest -> Results        operate
//	POST   /api/camera/install-hal          CameraRequest -> TaskAnswer     admin
//	GET    /api/camera/key                  StreamKey                       admin
//	POST   /api/camera/key/rotate           StreamKey                       admin
//	POST   /api/media?filename=&replace=    an upload -> MediaFile          operate
//	DELETE /api/media/{name}                MediaList                       operate

// The words that stand where a media file's name can.
const (
	SourceRTMP  = "rtmp"   // the stream that is published to the farm
	SoundSource = "source" // the source's own sound
	SoundNone   = "none"
)

// MediaKind is what a media file holds.
type MediaKind string

// The kinds of media file.
const (
	MediaVideo   MediaKind = "video"
	MediaPicture MediaKind = "picture"
	MediaSound   MediaKind = "sound"
)

// MediaFile is a file in the farm's media folder.
type MediaFile struct {
	Name     string    `json:"name"`
	Kind     MediaKind `json:"kind,omitempty" enum:"video,picture,sound" doc:"Left out if it cannot be played."`
	Size     int64     `json:"size"`
	Width    int       `json:"width,omitempty"`
	Height   int       `json:"height,omitempty"`
	Seconds  float64   `json:"seconds,omitempty"`
	HasSound bool      `json:"has_sound"`
	Modified time.Time `json:"modified"`
	Problem  string    `json:"problem,omitempty" doc:"Why it cannot be played."`
	Playing  []int     `json:"playing" doc:"The caller's Androids that have it as their source or sound."`
}

// MediaList is the media files, sorted by name. The source rtmp is not among them.
type MediaList struct {
	Files []MediaFile `json:"files"`
}

// CameraRequest names Androids.
type CameraRequest struct {
	InputTarget
}

// PlayRequest feeds Androids' cameras and microphones, in place of what they had.
type PlayRequest struct {
	InputTarget
	Source string `json:"source" doc:"A media file's name, or rtmp."`
	Sound  string `json:"sound,omitempty" doc:"source, none or a media file's name; source if left out."`
	Mirror *bool  `json:"mirror,omitempty" doc:"The setting media.camera.mirror if left out. Text and QR codes want false."`
}

// MicMode is a change to microphones.
type MicMode string

// The changes.
const (
	MicMute   MicMode = "mute"
	MicUnmute MicMode = "unmute"
	MicSolo   MicMode = "solo" // unmute these, and mute the caller's others
)

// MicRequest mutes or unmutes Androids.
type MicRequest struct {
	InputTarget
	Mode MicMode `json:"mode" enum:"mute,unmute,solo"`
}

// FeedState is how a source is doing.
type FeedState string

// The states of a feed.
const (
	FeedStarting FeedState = "starting"
	FeedPlaying  FeedState = "playing"
	FeedWaiting  FeedState = "waiting" // for a publisher, or for its Android to start
	FeedFailed   FeedState = "failed"  // and will be tried again
)

// Camera is one Android's camera and microphone. Its counters say what the farm
// fed since the Android or the daemon started, and never that an app saw it.
type Camera struct {
	ID      int       `json:"id"`
	Source  string    `json:"source,omitempty" doc:"Left out while nothing plays."`
	Sound   string    `json:"sound,omitempty"`
	Mirror  bool      `json:"mirror"`
	Muted   bool      `json:"muted"`
	State   FeedState `json:"state,omitempty" enum:"starting,playing,waiting,failed"`
	Detail  string    `json:"detail,omitempty" doc:"What it waits for, or why it failed."`
	Device  string    `json:"device,omitempty" doc:"The host's video device, while it is open."`
	Unseen  string    `json:"unseen,omitempty" doc:"A known reason why no app can see the picture, and the fix."`
	Frames  int64     `json:"frames" doc:"Pictures that came from the source. A still one counts once."`
	Written int64     `json:"written" doc:"Pictures written to the device, repeats and black ones too."`
	// The microphone.
	MicPipe    string  `json:"mic_pipe,omitempty" doc:"The named pipe on the daemon's machine. Only for an admin."`
	MicOpen    bool    `json:"mic_open" doc:"Something reads the pipe."`
	MicSeconds float64 `json:"mic_seconds" doc:"How much was written to it, silence too."`
	MicLevel   float64 `json:"mic_level" doc:"The peak of the last 20 ms, from 0 to 1, read or not."`
}

// Feed is one encode, which all Androids with the same source, sound and mirror share.
type Feed struct {
	Source   string    `json:"source"`
	Sound    string    `json:"sound"`
	Mirror   bool      `json:"mirror"`
	Androids []int     `json:"androids"`
	State    FeedState `json:"state" enum:"starting,playing,waiting,failed"`
	Detail   string    `json:"detail,omitempty" doc:"What it waits for, or ffmpeg's last words."`
	Starts   int       `json:"starts" doc:"How often ffmpeg was started for it."`
}

// RTMPStatus is the listener for a live stream.
type RTMPStatus struct {
	URL        string `json:"url" doc:"The server to publish to. The stream key follows it after a slash."`
	Listening  bool   `json:"listening" doc:"Only while rtmp plays."`
	Publishing bool   `json:"publishing"`
	Refused    int    `json:"refused" doc:"Connections turned away since it began to listen."`
	Problem    string `json:"problem,omitempty" doc:"Why it cannot listen, or why the last connection was turned away or cut."`
}

// CameraStatus is all that is fed to the caller's Androids.
type CameraStatus struct {
	Enabled   bool       `json:"enabled" doc:"The setting media.camera.enabled."`
	Available bool       `json:"available" doc:"The daemon's machine has ffmpeg."`
	Reason    string     `json:"reason,omitempty" doc:"Why it is not available, and the fix."`
	Width     int        `json:"width"`
	Height    int        `json:"height"`
	FPS       int        `json:"fps"`
	Cameras   []Camera   `json:"cameras" doc:"One for each Android, sorted by id."`
	Feeds     []Feed     `json:"feeds"`
	RTMP      RTMPStatus `json:"rtmp"`
}

// StreamKey lets its holder publish the source rtmp.
type StreamKey struct {
	URL string `json:"url"`
	Key string `json:"key"`
}
