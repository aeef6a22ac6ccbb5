package sink

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/superfarm/superfarm/lab"
)

func TestOnlyALoopbackIsWrittenTo(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{
		lab.WriteFile(t, dir, "video101", "kept"): "not a device of v4l2loopback",
		os.DevNull:                     "not a device of v4l2loopback",
		filepath.Join(dir, "video102"): "sf host apply",
	} {
		if _, err := OpenCamera(path, 64, 48, 5); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

// A request's number holds the size of its argument, so this checks the layouts.
func TestRequestsAreTheKernels(t *testing.T) {
	wantFormat := map[uintptr]uintptr{8: 0xc0d05605, 4: 0xc0cc5605}[unsafe.Sizeof(uintptr(0))]
	if queryCapability != 0x80685600 || setFormat != wantFormat || setParameters != 0xc0cc5616 {
		t.Errorf("%#x %#x %#x", queryCapability, setFormat, setParameters)
	}
}

func TestMicrophoneNeverWaits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "uid", "pcm")
	lab.Check(t, MakeMicrophone(path))
	lab.Check(t, MakeMicrophone(path))
	if _, err := OpenMicrophone(path); err == nil {
		t.Fatal("it opens with no reader")
	}
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	lab.Check(t, err)
	mic, err := OpenMicrophone(path)
	lab.Check(t, err)
	defer mic.Close()
	taken := 0
	for range 1000 {
		n, err := mic.Write(make([]byte, 1920))
		lab.Check(t, err)
		taken += n
	}
	if taken == 0 || taken > max(pipeBytes, os.Getpagesize()) || taken%1920 != 0 {
		t.Errorf("a reader that is stuck has %d bytes waiting", taken)
	}
	reader.Close()
	if _, err := mic.Write([]byte{0, 0}); err == nil {
		t.Error("the reader's leaving goes unnoticed")
	}

	other := lab.WriteFile(t, t.TempDir(), "other", "kept")
	lab.Check(t, os.Remove(path))
	lab.Check(t, os.Symlink(other, path))
	if _, err := OpenMicrophone(path); err == nil || MakeMicrophone(path) == nil {
		t.Error("a link is followed")
	}
}
