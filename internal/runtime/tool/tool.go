// Package tool does one job on volumes, as root in a container of its own: the
// daemon itself may not read their files.
//
// The two talk in frames over the container's standard streams, or in a pod over
// a connection. The daemon sends the job, and any archive; the tool sends any
// archive, and the result. Its input stays open until the daemon has all that, and
// when it closes the tool gives up. So a tool does not outlive its daemon, and does
// not exit while Docker, which would then drop it, still holds some of its output.
//
// Docker moves output a few kilobytes at a time, through two more processes. So
// the tool answers over a named pipe instead if it has one, and first says on its
// output whether it does.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
)

// Command is the argument that makes sf call Main.
const Command = "volume-tool"

// Where the container has the volume that a job writes, the data that it reads, and any named pipe.
const (
	Target = "/sf-data"
	Source = "/sf-source"
	Pipe   = "/sf-pipe"
)

// The kinds of job.
const (
	Copy         = "copy"
	Import       = "import" // Copy, of a folder that may be no /data
	Pack         = "pack"
	Unpack       = "unpack"
	ClearShaders = "clear-shaders"
)

// Job is what a tool is to do.
type Job struct {
	Kind        string
	Compression datadir.Compression
	Limit       int64
}

type result struct {
	Stats datadir.Stats
	Code  api.Code
	Error string
}

// Main is the tool.
func Main(ctx context.Context, in io.Reader, out io.Writer) error {
	return serve(ctx, in, out, Target, Source, Pipe)
}

func serve(ctx context.Context, in io.Reader, out io.Writer, target, source, pipePath string) error {
	var job Job
	if err := receive(in, io.Discard, &job); err != nil {
		return errors.New("this command is only for the farm's own containers")
	}
	pipe, _ := openPipe(pipePath)
	defer pipe.Close()
	if err := send(out, pipe != nil); err != nil {
		return err
	}
	if pipe != nil {
		out = pipe
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	archive, feed := io.Pipe()
	defer context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })()
	go func() {
		defer cancel()
		var end struct{}
		if receive(in, feed, &end) == nil {
			feed.Close()
		}
		_, _ = io.Copy(io.Discard, in)
	}()
	stats, err := job.do(ctx, archive, frames{out}, target, source)
	archive.Close()
	if ctx.Err() == nil && send(out, resultOf(stats, err)) == nil {
		<-ctx.Done()
	}
	return nil
}

func (j Job) do(ctx context.Context, in io.Reader, out io.Writer, target, source string) (datadir.Stats, error) {
	switch j.Kind {
	case Import:
		if datadir.Check(source) != nil { // the daemon may not have been able to look
			return datadir.Stats{}, api.Errorf(api.CodeValidation, "from: the folder is not an Android's /data, which has the folders system and local in it")
		}
		fallthrough
	case Copy:
		return datadir.Copy(ctx, target, source, datadir.Exact)
	case Pack:
		return datadir.Pack(ctx, out, source, datadir.Exact, j.Compression)
	case Unpack:
		return datadir.Unpack(ctx, target, in, datadir.Exact, j.Limit)
	case ClearShaders:
		return datadir.Stats{}, datadir.ClearShaderCaches(target)
	default:
		return datadir.Stats{}, errors.New("the tool's image has an sf that does not know this job")
	}
}

func resultOf(stats datadir.Stats, err error) result {
	if err == nil {
		return result{Stats: stats}
	}
	text := strings.NewReplacer(Target, "/data", Source, "/data").Replace(err.Error())
	switch code := api.CodeOf(err); {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return result{Code: api.CodeDiskFull, Error: text}
	case code == "":
		return result{Code: api.CodeRefused, Error: text}
	default:
		return result{Code: code, Error: text}
	}
}

// ErrEnded from Call means that the tool gave no result.
var ErrEnded = errors.New("the tool ended half-way")

// Streams are the daemon's ends of a tool's.
type Streams struct {
	In  io.Writer
	Out io.Reader
	// Pipe is what MakePipe returned, if that is mounted.
	Pipe io.Reader
	// HangUp breaks off all three.
	HangUp func()
	// DiskFull is the cause and the fix for a tool that runs out of space.
	DiskFull string
}

// Call is the daemon's side. It gives the tool a job and in, which may be nil,
// and copies the archive that the tool makes to out. An error of either is
// returned as it is.
func (s Streams) Call(job Job, in io.Reader, out io.Writer) (datadir.Stats, error) {
	source, sink := &watchedReader{r: in}, &watchedWriter{w: out}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		if send(s.In, job) != nil || in == nil {
			return
		}
		if _, err := io.CopyBuffer(frames{s.In}, source, make([]byte, maxFrame)); err == nil {
			_ = send(s.In, struct{}{}) // if the tool is gone, so is its result
		} else if source.err != nil {
			s.HangUp()
		}
	}()
	var end result
	var piped bool
	from, err := s.Out, receive(s.Out, io.Discard, &piped)
	if piped && s.Pipe != nil {
		from = s.Pipe
	}
	if err == nil {
		err = receive(from, sink, &end)
	}
	s.HangUp()
	<-sent
	switch {
	case source.err != nil:
		return datadir.Stats{}, source.err
	case sink.err != nil:
		return datadir.Stats{}, sink.err
	case err != nil:
		return datadir.Stats{}, ErrEnded
	case end.Code == api.CodeDiskFull:
		return datadir.Stats{}, api.Errorf(end.Code, "%s (%s)", s.DiskFull, end.Error)
	case end.Code != "":
		return datadir.Stats{}, api.Errorf(end.Code, "%s", end.Error)
	}
	return end.Stats, nil
}

func send(w io.Writer, message any) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return writeFrame(w, frameMessage, data)
}
