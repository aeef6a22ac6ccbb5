package scrcpyd_test

import (
	"image"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid"
)

var screen = image.Pt(360, 640)

// controlled runs a test on a fake clock, with a server that has only control.
func controlled(t *testing.T, options string, test func(*phone)) {
	synctest.Test(t, func(t *testing.T) {
		p := boot(t)
		p.start("control", options)
		test(p)
	})
}

func (p *phone) shows(want string) {
	p.Helper()
	synctest.Wait()
	p.wantIn(p.sh(dump), want)
}

func (p *phone) click(text string) {
	p.Helper()
	synctest.Wait()
	p.tap(p.find(text), screen)
}

func (p *phone) newNote() {
	p.Helper()
	p.send(16, byte(4), []byte("?not"))
	p.click("New note")
	p.click("id/title")
}

func TestKeysAndText(t *testing.T) {
	controlled(t, "", func(p *phone) {
		const keyA, keyBack, keyDel, shift = 29, 4, 67, 0x41
		p.newNote()
		p.key(keyA, shift)
		p.send(1, "bé日😀cde")
		p.send(0, down, int32(keyDel), int32(0), int32(0))
		p.send(0, down, int32(keyDel), int32(1), int32(0))
		p.send(0, up, int32(keyDel), int32(0), int32(0))
		p.shows(`text="Abéc"`)
		p.wantIn(p.sh("logcat -d -s scrcpy:W"), "Could not inject char u+65e5", "u+d83d", "u+de00")

		p.key(keyBack, 0) // puts the keyboard away
		p.send(4, up)
		p.send(4, down)
		p.shows("Editor")
		p.send(4, up)
		p.shows("Nothing here yet")
		p.sh("input keyevent SLEEP")
		p.send(4, down)
		p.send(4, up)
		p.shows("Nothing here yet")

		p.SetFaults(simdroid.Faults{InputDenied: true})
		p.click("New note")
		p.shows("Nothing here yet")
		p.wantIn(p.sh("logcat -d -s scrcpy:E"), "INJECT_EVENTS")
	})
}

func TestClipboard(t *testing.T) {
	const keyA, keyC, ctrl = 29, 31, 0x3000
	controlled(t, "", func(p *phone) {
		p.newNote()
		p.send(9, int64(1<<40), true, "日本")
		p.expect(p.control, "\x01\x00\x00\x01\x00\x00\x00\x00\x00") // and no echo of the text
		p.send(1, "!")
		p.send(8, byte(0)) // which autosync leaves unanswered
		p.key(keyA, ctrl)
		p.key(keyC, ctrl)
		p.expect(p.control, "\x00\x00\x00\x00\x07日本!")
	})
	controlled(t, "clipboard_autosync=false", func(p *phone) {
		p.send(8, byte(0)) // nothing was ever copied
		p.newNote()
		p.send(1, "cut")
		p.key(keyA, ctrl)
		p.send(8, byte(2))
		p.expect(p.control, "\x00\x00\x00\x00\x03cut")
		p.shows(`text="Title"`)
		p.settle()
	})
}

func TestLongPress(t *testing.T) {
	controlled(t, "", func(p *phone) {
		p.newNote()
		p.send(1, "Held")
		p.click(`"Save"`)
		p.shows("note_title")
		note := p.find(`"Held"`)
		p.touch(down, 1, note, screen)
		p.touch(cancel, 1, note, screen)
		time.Sleep(time.Second)
		p.touch(down, 1, note, screen)
		time.Sleep(390 * time.Millisecond)
		p.shows("note_title")
		time.Sleep(20 * time.Millisecond)
		p.shows("Delete this note?")
		p.touch(up, 1, note, screen)
		p.shows("Delete this note?")
	})
}

func TestScrolling(t *testing.T) {
	controlled(t, "", func(p *phone) {
		p.sh("am start -a android.settings.SETTINGS")
		const row = `"Storage"`
		start := p.find(row)
		scrolled := func(want int) {
			p.Helper()
			synctest.Wait()
			if got := start.Y - p.find(row).Y; got != want {
				p.Errorf("the list has moved by %d, want %d", got, want)
			}
		}
		p.touch(down, 1, image.Pt(100, 400), screen)
		p.touch(move, 1, image.Pt(100, 350), screen)
		scrolled(50 - 8) // less the slop
		p.touch(move, 1, image.Pt(100, 300), screen)
		time.Sleep(time.Second)
		p.touch(up, 1, image.Pt(100, 300), screen)
		scrolled(92)
		p.send(3, int32(100), int32(300), uint16(360), uint16(640), int16(0), int16(2048), int32(0))
		scrolled(92 - 64)

		p.touch(down, 1, image.Pt(100, 300), screen)
		time.Sleep(10 * time.Millisecond)
		p.touch(up, 1, image.Pt(100, 315), screen) // and flings the rest of the way
		scrolled(0)

		p.touch(down, 1, start, screen)
		p.touch(down, 2, start.Add(image.Pt(30, 40)), screen)
		p.touch(move, 2, start.Add(image.Pt(60, 80)), screen)
		p.touch(up, 2, start.Add(image.Pt(60, 80)), screen)
		p.touch(up, 1, start, screen)
		scrolled(0)
		p.wantIn(p.sh("logcat -d -s Gestures"), "Pinch from 50 to 100 pixels apart")
	})
}

func TestOtherMessages(t *testing.T) {
	controlled(t, "", func(p *phone) {
		for _, message := range []string{"\x05", "\x06", "\x07", "\x0a\x00", "\x0d\x00\x01\x00\x02ab", "\x0e\x00\x01", "\x0f", "\x10\x04nope", "\x11", "\x16\x00\x00\x00\x02/a"} {
			p.send(message[0], []byte(message[1:]))
			p.settle()
		}
		p.control.Close()
		p.wantIn(<-p.ended, "Device display turned off", `No app found for package "nope"`)
		for message, want := range map[string]string{
			"\x17":                 "Unknown event type: 23",
			"\x01\x7f\xff\xff\xff": "longer than a message may be",
			"\x12\x01":             "Unexpected message type: 18",
			"\x15\x00\x09\x00\x09": "ClassCastException",
			"\x0c" + strings.Repeat("\x00", 6) + "\x01n\x00\x01d": "Controller error",
		} {
			p.start("control", "")
			p.send(message[0], []byte(message[1:]))
			p.wantIn(<-p.ended, want)
		}
	})
}
