package scrcpyd

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
)

// The release that is copied, and the class that starts it.
const (
	Version   = "4.1"
	MainClass = "com.genymobile.scrcpy.Server"
)

// MaxJar is the most bytes of a jar, and of its code, that are read.
const MaxJar = 8 << 20

const dexFile = "classes.dex"

// descriptor is how a dex file names a class.
func descriptor(class string) string { return "L" + strings.ReplaceAll(class, ".", "/") + ";" }

// Jar returns a file that the simulator takes for the server's. It holds no code.
func Jar() []byte {
	var jar bytes.Buffer // which takes every write
	w := zip.NewWriter(&jar)
	dex, _ := w.CreateHeader(&zip.FileHeader{Name: dexFile})
	_, _ = io.WriteString(dex, "A stand-in for "+descriptor(MainClass)+" "+Version+", for a simulated Android only.\n")
	w.Close()
	return jar.Bytes()
}

// InJar reports whether a jar is whole and has the server's class, as the real
// one and the stand-in do.
func InJar(jar []byte) bool {
	files, err := zip.NewReader(bytes.NewReader(jar), int64(len(jar)))
	if err != nil {
		return false
	}
	dex, err := files.Open(dexFile)
	if err != nil {
		return false
	}
	defer dex.Close()
	code, err := io.ReadAll(io.LimitReader(dex, MaxJar))
	return err == nil && bytes.Contains(code, []byte(descriptor(MainClass)))
}
