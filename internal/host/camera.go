package host

import (
	"bytes"
	"io"
	"os"
	"strconv"
)

// CameraModule makes the video devices of Androids' cameras.
const CameraModule = "v4l2loopback"

// CameraDevicesAtLoad is how many devices the module makes at most as it is loaded.
const CameraDevicesAtLoad = 8

// VideoDevice reports whether the kernel has the video device of a number, and
// whether that is one of CameraModule's, which alone have this attribute.
func (m Machine) VideoDevice(number int) (exists, loopback bool) {
	dir := "/sys/class/video4linux/video" + strconv.Itoa(number)
	return m.Exists(dir), m.Exists(dir + "/max_openers")
}

// CameraControl returns the program that adds devices to the loaded module, or
// "". Before version 0.13 a script had its name, which cannot.
func (m Machine) CameraControl() string {
	program := m.Program("v4l2loopback-ctl")
	f, err := os.Open(m.Path(program))
	if err != nil {
		return ""
	}
	defer f.Close()
	if start, _ := io.ReadAll(io.LimitReader(f, 4)); !bytes.Equal(start, []byte("\x7fELF")) {
		return ""
	}
	return program
}

// InstallCameraModule returns the command that installs CameraModule.
func (m Machine) InstallCameraModule() string {
	return m.Install("v4l2loopback-dkms", map[Family]string{Fedora: "akmod-v4l2loopback", SUSE: "v4l2loopback-kmp-default"})
}
