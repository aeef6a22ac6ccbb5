package adb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"
)

func TestConn(t *testing.T) {
	eachConn(t, func(t *testing.T, c Conn, d device) {
		t.Run("exit codes", func(t *testing.T) { testExitCodes(t, c) })
		t.Run("input", func(t *testing.T) { testInput(t, c) })
		t.Run("cancel", func(t *testing.T) { testCancel(t, c) })
		t.Run("many streams", func(t *testing.T) { testManyStreams(t, c) })
		t.Run("any text", func(t *testing.T) { testAnyText(t, c) })
		t.Run("legacy shell", func(t *testing.T) { testLegacyShell(t, withFeatures{c, nil}) })
		t.Run("refusals", func(t *testing.T) { testRefusals(t, c) })
		t.Run("files", func(t *testing.T) { testFiles(t, c, d.dir+"/v2") })
		t.Run("files without v2", func(t *testing.T) { testFiles(t, withFeatures{c, nil}, d.dir+"/v1") })
		t.Run("file failures", func(t *testing.T) { testFileFailures(t, c, d.dir) })
		t.Run("reverse", func(t *testing.T) { testReverse(t, c) })
		t.Run("loss", func(t *testing.T) { testLoss(t, c, d) })
	})
}

// withFeatures is an older device. Its streams are wrapped, as a caller's may be.
type withFeatures struct {
	Opener
	features Features
}

func (w withFeatures) Features() Features { return w.features }

func (w withFeatures) Open(ctx context.Context, service string) (Stream, error) {
	s, err := w.Opener.Open(ctx, service)
	return struct{ Stream }{s}, err
}

func testExitCodes(t *testing.T, c Conn) {
	if f := c.Features(); !f.Has("shell_v2") || !f.Has("ls_v2") || f.Has("delayed_ack") {
		t.Errorf("features = %v", f)
	}
	for _, want := range []int{0, 1, 42, 255} {
		var stdout, stderr strings.Builder
		line := fmt.Sprintf(`printf 'out\r\n\n'; echo err >&2; exit %d`, want)
		code, err := Shell(t.Context(), c, Command{Line: line, Stdout: &stdout, Stderr: &stderr})
		if code != want || err != nil || stdout.String() != "out\r\n\n" || stderr.String() != "err\n" {
			t.Errorf("%s: code %d, %v, stdout %q, stderr %q", line, code, err, &stdout, &stderr)
		}
	}
	s := must(Exec(t.Context(), c, `printf 'a\0\n'`))
	defer s.Close()
	if got, err := io.ReadAll(s); string(got) != "a\x00\n" || err != nil {
		t.Errorf("Exec gave %q, %v", got, err)
	}
}

func testInput(t *testing.T, c Conn) {
	data := noise(3 << 20)
	var echoed bytes.Buffer
	code, err := Shell(t.Context(), c, Command{Line: "cat", Stdin: bytes.NewReader(data), Stdout: &echoed})
	if code != 0 || err != nil || !bytes.Equal(echoed.Bytes(), data) {
		t.Errorf("cat: code %d, %v, %d bytes", code, err, echoed.Len())
	}
	if got := sh(t, c, "cat; echo end"); got != "end\n" {
		t.Errorf("with no input, cat gave %q", got)
	}
	if code, err := Shell(t.Context(), c, Command{Line: "exit 3", Stdin: bytes.NewReader(data)}); code != 3 || err != nil {
		t.Errorf("with its input unread: code %d, %v", code, err)
	}
	_, err = Shell(t.Context(), c, Command{Line: "cat", Stdin: iotest.ErrReader(iotest.ErrTimeout)})
	wantError(t, err, iotest.ErrTimeout)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func testCancel(t *testing.T, c Conn) {
	reason := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var pid string
	_, err := Shell(ctx, c, Command{Line: "echo $$; exec sleep 1000", Stdout: writerFunc(func(p []byte) (int, error) {
		pid = strings.TrimSpace(string(p))
		cancel(reason)
		return len(p), nil
	})})
	wantError(t, err, reason)
	eventually(t, "the command is gone", func() bool { return must(Shell(t.Context(), c, Command{Line: "kill -0 " + pid})) != 0 })
}

func testManyStreams(t *testing.T, c Conn) {
	unread := must(c.Open(t.Context(), "shell,v2,raw:exec cat /dev/zero"))
	defer unread.Close()
	var commands sync.WaitGroup
	for i := range 40 {
		commands.Go(func() {
			var output strings.Builder
			code, err := Shell(t.Context(), c, Command{Line: fmt.Sprintf("echo %d; exit %[1]d", i), Stdout: &output})
			if code != i || err != nil || output.String() != fmt.Sprintln(i) {
				t.Errorf("command %d: code %d, %v, %q", i, code, err, &output)
			}
		})
	}
	commands.Wait()
}

func testAnyText(t *testing.T, c Conn) {
	rapid.Check(t, func(r *rapid.T) {
		words := append(rapid.SliceOfN(anyWord(), 1, 20).Draw(r, "words"), awkwardWords...)
		if got := sh(t, c, Quote(append([]string{"printf", `%s\0`}, words...)...)); got != strings.Join(words, "\x00")+"\x00" {
			r.Fatalf("the device got %q", got)
		}
	})
	long := strings.Repeat("x", MaxService-len("shell,v2,raw:echo "))
	if got := sh(t, c, "echo "+long); got != long+"\n" {
		t.Errorf("the longest command printed %d bytes", len(got))
	}
}

func testLegacyShell(t *testing.T, old Opener) {
	for line, want := range map[string]struct {
		code   int
		output string
	}{
		"cat":                            {0, ""},
		`printf 'a\nb'; exit 255 # why`:  {255, "a\nb"},
		"echo oops >&2; false":           {1, "oops\n"},
		"exec head -c 100000 </dev/zero": {0, strings.Repeat("\x00", 100000)},
		"echo a; exec true &":            {0, "a\n"},
	} {
		var output strings.Builder
		code, err := Shell(t.Context(), old, Command{Line: line, Stdout: &output})
		if code != want.code || err != nil || output.String() != want.output {
			t.Errorf("%s: code %d, %v, %.40q", line, code, err, &output)
		}
	}
	_, err := Shell(t.Context(), old, Command{Line: "cat", Stdin: strings.NewReader("x")})
	wantError(t, err, ErrRefused)
}

func testRefusals(t *testing.T, c Conn) {
	for _, service := range []string{
		"", "nonsense:", "localabstract:nobody", "exec:echo a\x00b", "exec:" + strings.Repeat("x", MaxService),
		"host:version", "host-serial:x:features", "reverse:nonsense", "reverse:killforward-all",
	} {
		if _, err := c.Open(t.Context(), service); !errors.Is(err, ErrRefused) {
			t.Errorf("Open(%.30q) = %v", service, err)
		}
	}
	sh(t, c, "true")
}

func testFiles(t *testing.T, c Opener, dir string) {
	ctx, mtime := t.Context(), time.Unix(1700000000, 0)
	// Around the sizes at which a record or a payload is full.
	for _, size := range []int{0, 1, minPayload - 60, maxSyncData, maxSyncData + 1, maxPayload, 3<<20 + 7} {
		data, name := noise(size), fmt.Sprintf("%s/new folder/é,%d", dir, size)
		if n, err := Push(ctx, c, iotest.HalfReader(bytes.NewReader(data)), name, 0o540, mtime); n != int64(size) || err != nil {
			t.Fatalf("Push of %d bytes = %d, %v", size, n, err)
		}
		info, err := Stat(ctx, c, name)
		if want := (FileInfo{fmt.Sprint("é,", size), int64(size), 0o555, mtime}); info != want || err != nil {
			t.Errorf("Stat = %v, %v, want %v", info, err, want)
		}
		var pulled bytes.Buffer
		if n, err := Pull(ctx, c, name, &pulled); n != int64(size) || err != nil || !bytes.Equal(pulled.Bytes(), data) {
			t.Errorf("Pull of %d bytes = %d, %v", size, n, err)
		}
	}
	sh(t, c, "cd "+Quote(dir)+" && mkdir empty && ln -s empty link && truncate -s 5G huge")
	var listing []string
	for _, f := range must(List(ctx, c, dir)) {
		listing = append(listing, f.Mode.String()[:1]+f.Name)
	}
	if got := strings.Join(listing, ", "); got != "dempty, -huge, Llink, dnew folder" {
		t.Errorf("List = %s", got)
	}
	if info, err := Stat(ctx, c, dir+"/link"); !info.Mode.IsDir() || err != nil {
		t.Errorf("Stat of a link to a folder = %v, %v", info, err)
	}
	if files, err := List(ctx, c, dir+"/empty"); len(files) != 0 || err != nil {
		t.Errorf("List of an empty folder = %v, %v", files, err)
	}
	if c.Features().Has("stat_v2") && (must(Stat(ctx, c, dir+"/huge")).Size != 5<<30 || must(List(ctx, c, dir))[1].Size != 5<<30) {
		t.Error("a size past 4 GiB is wrong")
	}
	_, err := Stat(ctx, c, dir+"/absent")
	wantError(t, err, fs.ErrNotExist)
	_, err = List(ctx, c, dir+"/absent")
	wantError(t, err, fs.ErrNotExist)
	_, err = List(ctx, c, dir+"/huge")
	wantError(t, err, syscall.ENOTDIR)
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func testFileFailures(t *testing.T, c Conn, dir string) {
	ctx := t.Context()
	_, err := Pull(ctx, c, dir+"/absent", io.Discard)
	if want := "pull " + dir + "/absent: open failed: No such file or directory"; !errors.Is(err, fs.ErrNotExist) || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	_, err = Pull(ctx, c, dir, io.Discard)
	wantError(t, err, syscall.EISDIR)
	_, err = Push(ctx, c, endless{}, dir, 0o644, time.Time{})
	wantError(t, err, syscall.EISDIR)
	_, err = Push(ctx, c, endless{}, "/dev/full", 0o666, time.Time{})
	wantError(t, err, ErrNoSpace)
	for _, name := range []string{"", dir + "/a\x00b", strings.Repeat("/x", MaxPath/2)} {
		_, err = Push(ctx, c, endless{}, name, 0o644, time.Time{})
		wantError(t, err, fs.ErrInvalid)
	}

	cut := io.MultiReader(io.LimitReader(endless{}, 3<<20), iotest.ErrReader(io.ErrUnexpectedEOF))
	_, err = Push(ctx, c, cut, dir+"/cut", 0o644, time.Time{})
	wantError(t, err, io.ErrUnexpectedEOF)
	eventually(t, "the partial file is gone", func() bool {
		_, err := Stat(ctx, c, dir+"/cut")
		return errors.Is(err, fs.ErrNotExist)
	})
}

func echo(s Stream) { _, _ = io.Copy(s, s) }

func echoes(s io.ReadWriter, data []byte) bool {
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() { _, _ = s.Write(data) })
	got := make([]byte, len(data))
	_, err := io.ReadFull(s, got)
	return err == nil && bytes.Equal(got, data)
}

// testReverse tests sockets too: it connects to its own listeners on the device.
func testReverse(t *testing.T, c Conn) {
	ctx := t.Context()
	for _, spec := range []string{"tcp:0", "tcp:8080", "localabstract:a b"} {
		r, err := c.Reverse(ctx, spec, echo)
		check(t, err)
		if r.Spec() == "tcp:0" || spec != "tcp:0" && r.Spec() != spec {
			t.Errorf("%s listens on %s", spec, r.Spec())
		}
		_, err = c.Reverse(ctx, r.Spec(), echo)
		wantError(t, err, ErrRefused)
		s := must(c.Open(ctx, r.Spec()))
		// Until it is accepted, a connection is the listener's and ends with it.
		if !echoes(s, []byte("x")) {
			t.Errorf("%s is deaf", spec)
		}
		check(t, r.Unlisten())
		_, err = c.Open(ctx, r.Spec())
		wantError(t, err, ErrRefused)
		if !echoes(s, noise(2<<20)) {
			t.Errorf("%s: a connection did not survive Unlisten", spec)
		}
		check(t, r.Close())
		if _, err := s.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("%s: after Close, a connection gives %v", spec, err)
		}
		s.Close()
	}
	first, second := must(c.Reverse(ctx, "tcp:0", echo)), must(c.Reverse(ctx, "tcp:0", echo))
	for _, r := range []Reversal{first, second} {
		s := must(c.Open(ctx, r.Spec()))
		if !echoes(s, []byte("x")) {
			t.Errorf("of two listeners on any port, %s is deaf", r.Spec())
		}
		s.Close()
		check(t, r.Close())
	}
	for _, spec := range []string{"", "8080", "bogus:1", "tcp:1;tcp:2"} {
		_, err := c.Reverse(ctx, spec, echo)
		wantError(t, err, ErrRefused)
	}
}

func testLoss(t *testing.T, c Conn, d device) {
	s := must(c.Open(t.Context(), "shell,v2,raw:exec sleep 1000"))
	defer s.Close()
	r := must(c.Reverse(t.Context(), "tcp:0", echo))
	check(t, c.Err())
	d.stop()
	_, err := io.ReadAll(s)
	wantError(t, err, ErrClosed)
	<-c.Done()
	wantError(t, c.Err(), ErrClosed)
	_, err = Shell(t.Context(), c, Command{Line: "true"})
	wantError(t, err, ErrClosed)
	check(t, r.Close())
}
