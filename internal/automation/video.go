package automation

import (
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	// videoPatience is how long a case waits for the video's first picture.
	videoPatience = 8 * time.Second
	// videoLag is about how long the screen takes to reach the daemon.
	videoLag = 200 * time.Millisecond

	secretVideo = "the flow has a secret, which could not be painted over in a video"
)

// roll has the Android recorded, if the run asks for that. A recording lasts from case to case.
func (st *seat) roll() {
	r := st.run
	if wanted := r.Video; r.dryRun || wanted != nil && !*wanted || wanted == nil && !r.s.Config().Automation.Video {
		return
	}
	if st.recording != nil && !st.recording.Ended() {
		return
	}
	st.cut()
	st.recording = r.s.Live.Record(st.life, r.caller, st.job.Android)
	if !st.hurried {
		st.say("starting the video")
		st.hurried = !st.recording.Await(videoPatience)
	}
}

// cut ends the recording, and forgets its pictures.
func (st *seat) cut() {
	if st.recording != nil {
		st.recording.Close()
		st.recording = nil
	}
}

// film keeps the screen from a time until now as the trial's video, unless it has one.
func (t *trial) film(from time.Time) {
	if t.video != nil || t.seat.recording == nil {
		return
	}
	clip, err := t.seat.recording.Clip(from)
	if err == nil {
		var file api.Artifact
		if file, err = t.keepFrom("failure.mp4", clip.WriteMP4); err == nil {
			t.video, t.noVideo = &file, ""
			return
		}
	}
	t.noVideo = err.Error()
}

// attachVideo gives an attempt that failed its video, or the reason for none.
func (t *trial) attachVideo(a *api.Attempt) {
	st := t.seat
	if st.recording == nil || st.life.Err() != nil {
		return
	}
	switch {
	case t.secret:
		// The next case's video would begin at a key frame within this one. No case
		// waits for the new recording, since the next may have a secret too.
		st.cut()
		if st.hurried = true; a.State == api.CaseFailed {
			t.noVideo = secretVideo
		}
	case a.State == api.CaseFailed && t.video == nil:
		time.Sleep(videoLag)
		t.film(a.Started)
	case t.video == nil && st.recording.Ended():
		t.noVideo = st.recording.Err().Error()
	}
	if a.State == api.CaseFailed {
		a.Video, a.NoVideo = t.video, t.noVideo
	}
	if a.Run == nil {
		return
	}
	if a.Run.Failure != nil {
		a.Run.Failure.Video = t.video
	}
	if t.noVideo != "" {
		a.Run.Warnings = append(a.Run.Warnings, "no video: "+t.noVideo)
	}
}
