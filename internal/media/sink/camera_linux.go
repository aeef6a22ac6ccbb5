package sink

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What follows is of linux/videodev2.h.
const (
	videoMajor    = 81
	typeOutput    = 2
	fieldNone     = 1
	colourJPEG    = 7
	formatMJPEG   = 'M' | 'J'<<8 | 'P'<<16 | 'G'<<24
	loopbackName  = "v4l2 loopback"
	read, written = 2 << 30, 1 << 30

	queryCapability = read | unsafe.Sizeof(capability{})<<16 | 'V'<<8
	setFormat       = read | written | unsafe.Sizeof(format{})<<16 | 'V'<<8 | 5
	setParameters   = read | written | unsafe.Sizeof(parameters{})<<16 | 'V'<<8 | 22
)

type capability struct {
	driver [16]byte
	_      [88]byte
}

type format struct {
	kind uint32
	_    [0]uintptr // the union that follows can hold a pointer

	width, height, pixels, field, bytesPerLine, size, colours uint32
	_                                                         [172]byte
}

type parameters struct {
	kind, _, _             uint32
	numerator, denominator uint32 // of the seconds for a frame
	_                      [184]byte
}

// camera takes one JPEG in each Write.
type camera struct {
	*os.File
	room int
}

// OpenCamera sets a device of v4l2loopback to Motion JPEG, which is all that
// Android's external camera HAL takes. It writes to no other kind of file.
func OpenCamera(path string, width, height, fps int) (io.WriteCloser, error) {
	var node unix.Stat_t
	switch err := unix.Stat(path, &node); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the host has no %s; with media.camera.enabled on, `sf host apply` makes it and `sf doctor` says what is missing", path)
	case err == nil && (node.Mode&unix.S_IFMT != unix.S_IFCHR || unix.Major(node.Rdev) != videoMajor):
		return nil, notLoopback(path)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("the daemon's user may not open %s; run `sf host apply`", path)
	}
	if err != nil {
		return nil, err
	}
	c := &camera{File: file}
	if err := c.prepare(uint32(width), uint32(height), uint32(fps)); err != nil {
		file.Close()
		return nil, err
	}
	return c, nil
}

func notLoopback(path string) error {
	return fmt.Errorf("%s is not a device of v4l2loopback, so it is left alone; change media.camera.device_base", path)
}

func (c *camera) prepare(width, height, fps uint32) error {
	var can capability
	if c.ioctl(queryCapability, unsafe.Pointer(&can)) != nil || unix.ByteSliceToString(can.driver[:]) != loopbackName {
		return notLoopback(c.Name())
	}
	f := format{kind: typeOutput, width: width, height: height, pixels: formatMJPEG, field: fieldNone, colours: colourJPEG}
	if err := c.ioctl(setFormat, unsafe.Pointer(&f)); err != nil {
		return fmt.Errorf("%s takes no picture, as when another program writes to it; stop that, or change media.camera.device_base: %w", c.Name(), err)
	}
	// While anybody has it open, the driver answers with the format that it had.
	if f.width != width || f.height != height || f.pixels != formatMJPEG {
		return fmt.Errorf("%s is held in another format, at %dx%d; close the app or the program that has it open", c.Name(), f.width, f.height)
	}
	c.room = int(f.size)
	if err := c.ioctl(setParameters, unsafe.Pointer(&parameters{kind: typeOutput, numerator: 1, denominator: fps})); err != nil {
		return fmt.Errorf("%s refuses %d frames a second; change media.camera.fps: %w", c.Name(), fps, err)
	}
	return nil
}

func (c *camera) ioctl(request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, c.Fd(), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

// Write refuses a frame that the driver would cut in two.
func (c *camera) Write(frame []byte) (int, error) {
	if len(frame) > c.room {
		return 0, fmt.Errorf("a frame of %d bytes does not fit %s; raise media.camera.quality", len(frame), c.Name())
	}
	return c.File.Write(frame)
}
