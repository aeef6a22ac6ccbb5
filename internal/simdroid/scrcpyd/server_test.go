package scrcpyd_test

import (
	"encoding/binary"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/lab"
)

func TestStarting(t *testing.T) {
	p := boot(t)
	for args, want := range map[string]string{
		"":                         "ERROR: Missing client version",
		"3.3":                      "ERROR: The server version (4.1) does not match the client (3.3)\njava.lang.IllegalArgumentException",
		"4.1 video":                `ERROR: Invalid key=value pair: "video"`,
		"4.1 scid=80000000":        "NumberFormatException",
		"4.1 audio_codec=mp3":      "ERROR: Audio codec mp3 not supported",
		"4.1 min_size_alignment=3": "must be 1, 2, 4, 8 or 16",
		"4.1 crop=1:1:0:0":         "ERROR: A simulated Android cannot do crop=1:1:0:0",
		"4.1 cleanup=false":        "ERROR: Connection refused",
		"4.1 nope=1 cleanup=false": "WARN: Unknown server option: nope",
	} {
		p.wantIn(p.sh(command+args), want, "[1]")
	}
	const list = command + "4.1 list_displays=true"
	p.wantIn(p.sh(list), "INFO: Device: [Super Farm] superfarm Simulated Android (Android 14)", "--display-id=0    (360x640)")
	p.wantIn(p.sh("ls "+jar), "No such file")
	p.wantIn(p.sh(list), "Aborted \n[134]")
	p.wantIn(p.sh("logcat -d"), "ClassNotFoundException: com.genymobile.scrcpy.Server")
	whole := simdroid.ScrcpyServer()
	p.push(whole[:len(whole)-10])
	p.wantIn(p.sh(list), "Aborted \n[134]")
}

func TestSettingsAreRestored(t *testing.T) {
	p := boot(t)
	const read = "settings get global stay_on_while_plugged_in; dumpsys power | grep mWakefulness="
	p.sh("settings put global stay_on_while_plugged_in 2; input keyevent SLEEP")
	p.start("control", "stay_awake=true power_off_on_close=true cleanup=true")
	p.settle()
	p.wantIn(p.sh(read), "7\n", "Awake")
	p.control.Close()
	<-p.ended
	p.wantIn(p.sh(read), "2\n", "Asleep")
}

func TestTheNameWaitsForEverySocket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := boot(t)
		p.launch("video=false audio_codec=raw")
		p.audio = p.dial()
		p.expect(p.audio, "\x00")
		p.wantIn(p.sh(command+"4.1 scid=2a tunnel_forward=true cleanup=false"), "Address already in use", "[1]")
		name := make(chan []byte, 1)
		go func() {
			b, _ := io.ReadAll(io.LimitReader(p.audio, 68))
			name <- b
		}()
		if time.Sleep(time.Second); len(name) > 0 {
			t.Fatalf("before the last socket was open, the first got %q", <-name)
		}
		p.dial()
		p.wantIn(string(<-name), "Simulated Android\x00", "\x00raw")
		synctest.Wait()
		if _, err := p.conn.Open(p.ctx, "localabstract:scrcpy_0000002a"); err == nil {
			t.Error("the server still listens")
		}
	})
}

// listen reads so many packets of raw sound, and returns its left channel.
func (p *phone) listen(packets int) (left []int16) {
	p.Helper()
	for last := uint64(0); packets > 0; packets-- {
		packet := p.packet(p.audio)
		if step := packet.head - last; len(packet.data) != 4096 || last != 0 && step != 21333 && step != 21334 {
			p.Fatalf("%d bytes, %d µs after the last", len(packet.data), step)
		}
		last = packet.head
		left = append(left, leftOf(packet.data)...)
	}
	return left
}

func leftOf(pcm []byte) (left []int16) {
	for sample := range slices.Chunk(pcm, 4) {
		left = append(left, int16(binary.LittleEndian.Uint16(sample)))
	}
	return left
}

// pitch counts how often sound swings from well below zero to well above it, in a second.
func pitch(sound []int16) int {
	swings, below := 0, false
	for _, sample := range sound {
		if below && sample > 1000 {
			swings++
		}
		below = sample < -1000 || below && sample <= 1000
	}
	return swings * 48000 / len(sound)
}

func TestRawSound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := boot(t)
		p.start("audio", "audio_codec=raw")
		p.expect(p.audio, "\x00raw")
		began := time.Now()
		if loudest := slices.Max(p.listen(375)); loudest != 0 || time.Since(began).Round(50*time.Millisecond) != 8*time.Second {
			t.Errorf("8 s of silence took %v, and reached %d", time.Since(began), loudest)
		}
		p.sh("input tap 5 300")
		if click, after := slices.Max(p.listen(5)), slices.Max(p.listen(5)); click < 5000 || after != 0 {
			t.Errorf("a tap reached %d, and then %d", click, after)
		}
		p.SetFaults(simdroid.Faults{Tone: true})
		if hz := pitch(p.listen(50)); hz < 430 || hz > 450 {
			t.Errorf("the tone has %d Hz", hz)
		}
		p.audio.Close()
		<-p.ended
	})
}

func TestAAC(t *testing.T) {
	t.Parallel()
	ffmpeg := lab.Program(t, "ffmpeg")
	p := boot(t, func(c *simdroid.Config) { c.Faults.Tone = true })
	p.start("audio", "audio_codec=aac")
	p.expect(p.audio, "\x00aac")
	if config := p.packet(p.audio); config.head != configFlag || !strings.HasPrefix(string(config.data), "\x11\x90") {
		t.Fatalf("want the configuration of AAC-LC at 48 kHz in stereo, got %x %x", config.head, config.data)
	}
	var adts []byte
	for range 25 {
		frame := p.packet(p.audio).data
		n := 7 + len(frame)
		adts = append(append(adts, 0xff, 0xf1, 0x4c, 0x80|byte(n>>11), byte(n>>3), byte(n<<5)|0x1f, 0xfc), frame...)
	}
	cmd := exec.CommandContext(p.ctx, ffmpeg, strings.Fields("-v error -f aac -i - -f s16le -")...)
	cmd.Stdin = strings.NewReader(string(adts))
	pcm, err := cmd.Output()
	p.check(err)
	if hz := pitch(leftOf(pcm)[2048:]); hz < 420 || hz > 460 {
		t.Errorf("the tone has %d Hz", hz)
	}
}

func TestNoSound(t *testing.T) {
	p := boot(t)
	p.start("audio control", "")
	p.expect(p.audio, "\x00\x00\x00\x01")
	p.wantIn(<-p.ended, "Could not create default audio encoder for opus")

	p = boot(t, func(c *simdroid.Config) { c.Version = "10" })
	p.start("audio control", "audio_codec=raw")
	p.expect(p.audio, "\x00\x00\x00\x00")
	p.settle()
	p.control.Close()
	p.wantIn(<-p.ended, "WARN: Audio disabled: it is not supported before Android 11")
}
