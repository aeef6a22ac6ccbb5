package media

import (
	"context"
	"errors"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/media/feed"
	"github.com/superfarm/superfarm/internal/media/ffmpeg"
	"github.com/superfarm/superfarm/internal/media/rtmp"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// recipe is all that decides an encode. Androids with the same one share a feed.
type recipe struct {
	source, sound string
	format        ffmpeg.Format
	stamps        [2]stamp
	ingest        *rtmp.Server
}

// recipeOf needs s.mu.
func (s *Service) recipeOf(w wish, cfg config.Camera) recipe {
	r := recipe{source: w.Source, sound: w.Sound, format: formatOf(cfg), stamps: [2]stamp{s.library.stamp(w.Source), s.library.stamp(w.Sound)}}
	if r.format.Mirror = w.mirrored(cfg); w.Source == api.SourceRTMP {
		r.ingest = s.ingest
	}
	return r
}

// feedFor needs s.mu.
func (s *Service) feedFor(r recipe) *feed.Feed {
	if s.feeds[r] == nil {
		s.feeds[r] = feed.Start(s.sourceOf(r), s.changed)
	}
	return s.feeds[r]
}

func (s *Service) sourceOf(r recipe) feed.Source {
	return func(ctx context.Context, waiting func(string)) (ffmpeg.Job, func(), error) {
		job, err := s.library.job(ctx, r.source, r.sound)
		if job.Format = r.format; err != nil || r.source != api.SourceRTMP {
			return job, func() {}, err
		}
		if r.ingest == nil {
			return job, nil, errors.New("the farm cannot listen for RTMP")
		}
		waiting("for a publisher's first key frame")
		stream, err := r.ingest.Await(ctx, r.sound == api.SoundSource)
		if err != nil {
			return job, nil, err
		}
		job.Live, job.LivePicture, job.LiveSound = stream.Copy, stream.HasPicture, stream.HasSound && r.sound == api.SoundSource
		return job, stream.Close, nil
	}
}

// job returns a job that has the files of a source and a sound.
func (l *library) job(ctx context.Context, source, sound string) (job ffmpeg.Job, err error) {
	if source != api.SourceRTMP {
		file, err := l.open(ctx, source)
		if err != nil {
			return job, err
		}
		if file.Kind != api.MediaSound {
			job.Picture = &file
		} else if sound != api.SoundSource {
			return job, api.Errorf(api.CodeValidation, "%q has no picture, so without its own sound nothing of it would play; leave the sound out, or choose another source", source)
		}
		if file.HasSound && sound == api.SoundSource {
			job.Sound = &file
		}
	}
	if sound == api.SoundSource || sound == api.SoundNone {
		return job, nil
	}
	file, err := l.open(ctx, sound)
	if job.Sound = &file; err == nil && !file.HasSound {
		err = api.Errorf(api.CodeValidation, "%q has no sound; give a file that has, or source, or none", sound)
	}
	return job, err
}
