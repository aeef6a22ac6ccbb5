package simdroid

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/draw"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// idleLimit is how long uiautomator waits for the screen to stop changing.
const idleLimit = 10 * time.Second

func (s *system) uiautomator(ctx context.Context, p *shell.Proc) int {
	if len(p.Args) < 2 || p.Args[1] != "dump" {
		return p.Fail(0, "Usage: uiautomator <subcommand> [options]\n\nAvailable subcommands:\n\ndump: creates an XML dump of current UI hierarchy")
	}
	file := "/sdcard/window_dump.xml"
	for _, arg := range p.Args[2:] {
		if !strings.HasPrefix(arg, "-") {
			file = strings.Replace(p.Abs(arg), "//", "/", 1)
		}
	}
	if !s.ready() {
		return s.crash(p, errNoFramework)
	}
	if !s.automating.CompareAndSwap(false, true) {
		return s.crash(p, s.errRegistered())
	}
	defer s.automating.Store(false)
	if !s.waitForIdle(ctx, idleLimit) {
		return p.Fail(0, "ERROR: could not get idle state.")
	}
	faults, xml := s.Faults(), s.ui.Dump(s.sdk)
	if xml == nil || s.chance(faults.NullRoot) {
		return p.Fail(0, "ERROR: null root node returned by UiTestAutomationBridge.")
	}
	// Android empties the file first, and only logs a failure to write it.
	f, err := p.Open(ctx, file, vfs.Create)
	if err == nil {
		defer f.Close()
		if faults.EmojiCrash && surrogate(xml) != 0 {
			return s.crash(p, illegalArgument("Bad surrogate pair (U+%x U+2026)", surrogate(xml)))
		}
		_, err = f.Write(xml)
	}
	if err != nil {
		s.Log('E', "AccessibilityNodeInfoDumper", p.PID, "failed to dump window to file\njava.io.FileNotFoundException: "+file+": open failed: "+err.Error())
	}
	p.Printf("UI hierchary dumped to: %s\n", file)
	return 0
}

func (s *system) waitForIdle(ctx context.Context, limit time.Duration) bool {
	if s.Faults().NeverIdle {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return s.await(ctx, func(f Faults) bool { return !f.NeverIdle })
	}
	for deadline := time.Now().Add(limit); time.Until(s.ui.SettlesAt()) > 0; {
		if left := time.Until(deadline); left <= 0 || !shell.Sleep(ctx, min(time.Until(s.ui.SettlesAt()), left)) {
			return false
		}
	}
	return true
}

// surrogate returns the first half of the first character that Java holds in two.
func surrogate(xml []byte) rune {
	m := regexp.MustCompile(`&#(\d{5,7});|[\x{10000}-\x{10FFFF}]`)
	for _, match := range m.FindAllSubmatch(xml, -1) {
		r := []rune(string(match[0]))[0]
		if n, err := strconv.Atoi(string(match[1])); err == nil {
			r = rune(n)
		}
		if r > 0xffff {
			high, _ := utf16.EncodeRune(r)
			return high
		}
	}
	return 0
}

const multipleDisplays = "[Warning] Multiple displays were found, but no display id was specified! Defaulting to the first display found, " +
	"however this default is not guaranteed to be consistent across captures. A display id should be specified.\n" +
	"A display ID can be specified with the [-d display-id] option.\n" +
	"See \"dumpsys SurfaceFlinger --display-id\" for valid display IDs.\n"

func (s *system) screencap(ctx context.Context, p *shell.Proc) int {
	asPNG, display, file := false, "", ""
	for r := (&request{Proc: p, args: p.Args[1:]}); len(r.args) > 0; {
		switch arg := r.optional(); {
		case arg == "-p":
			asPNG = true
		case arg == "-d":
			display = r.optional()
		case strings.HasPrefix(arg, "-") || file != "":
			return p.Fail(1, "usage: screencap [-hp] [-d display-id] [FILENAME]")
		default:
			file, asPNG = arg, asPNG || strings.HasSuffix(arg, ".png")
		}
	}
	twoDisplays := s.Faults().ScreencapWarning
	if display == "" && twoDisplays {
		fmt.Fprint(p.Stderr, multipleDisplays)
	}
	second := twoDisplays && display == secondDisplayID
	if display != "" && display != s.displayID() && !second {
		return p.Fail(1, "Failed to take screenshot. Status: -2\nCapturing failed.")
	}
	out := p.Stdout
	if file != "" {
		f, err := p.Open(ctx, file, vfs.Create)
		if err != nil {
			return p.Fail(1, "Error opening file: %s (%v)", file, err)
		}
		defer f.Close()
		out = f
	}
	data := s.capture(asPNG, second)
	err := p.Reserve(len(data))
	if err == nil {
		_, err = out.Write(data)
	}
	if err != nil && !errors.Is(err, shell.SIGPIPE) {
		return p.Fail(1, "Failed to write the screenshot: %v", err)
	}
	return 0
}

// capture returns the screen, or a blank one, as a PNG or in the raw format.
func (s *system) capture(asPNG, blank bool) []byte {
	s.capturing.Lock()
	defer s.capturing.Unlock()
	img := s.ui.Render()
	if blank {
		draw.Draw(img, img.Rect, image.Black, image.Point{}, draw.Src)
	}
	if asPNG {
		return encodePNG(img)
	}
	const rgba8888, sRGB = 1, 1
	header, _ := binary.Append(nil, binary.LittleEndian, []int32{int32(img.Rect.Dx()), int32(img.Rect.Dy()), rgba8888, sRGB})
	return append(header, img.Pix...)
}

var compressors = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	return w
}}

// encodePNG encodes an opaque image. Package png spends most of its time trying
// five filters on each row, which a screen of flat colours has no need of.
func encodePNG(img *image.RGBA) []byte {
	const filterNone, filterUp = 0, 2
	var pixels bytes.Buffer
	z := compressors.Get().(*zlib.Writer)
	defer compressors.Put(z)
	z.Reset(&pixels)
	width := 4 * img.Rect.Dx()
	line, repeat := make([]byte, 1+width), make([]byte, 1+width)
	line[0], repeat[0] = filterNone, filterUp
	for y := range img.Rect.Dy() {
		if row := img.Pix[y*img.Stride:][:width]; y > 0 && bytes.Equal(row, line[1:]) {
			_, _ = z.Write(repeat) // a bytes.Buffer takes everything
		} else {
			copy(line[1:], row)
			_, _ = z.Write(line)
		}
	}
	z.Close()

	out := []byte("\x89PNG\r\n\x1a\n")
	chunk := func(kind string, data []byte) {
		out = append(append(binary.BigEndian.AppendUint32(out, uint32(len(data))), kind...), data...)
		out = binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out[len(out)-len(data)-len(kind):]))
	}
	size, _ := binary.Append(nil, binary.BigEndian, []int32{int32(img.Rect.Dx()), int32(img.Rect.Dy())})
	chunk("IHDR", append(size, 8, 6, 0, 0, 0)) // 8 bits for each of R, G, B and A
	chunk("IDAT", pixels.Bytes())
	chunk("IEND", nil)
	return out
}
