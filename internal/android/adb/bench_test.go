package adb

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/superfarm/superfarm/lab"
)

// sideBySide runs a benchmark with our client and stock adb on the same device:
// the real adbd, with no relay, and then the stand-in.
func sideBySide(b *testing.B, bench func(b *testing.B, ours Conn, stock *lab.ADB, dir string)) {
	b.Run("adbd", func(b *testing.B) {
		adbd := lab.ADBD(b)
		stock := adbd.Namespace.ADBServer(b, lab.ADB34)
		stock.Connect(b, adbd.Inner)
		ours := must(Connect(b.Context(), must(adbd.Namespace.Dial(b.Context(), adbd.Inner)), Options{}))
		defer ours.Close()
		bench(b, ours, stock, "/data/local/tmp")
	})
	b.Run("stand-in", func(b *testing.B) {
		d, stock := standIn(b), lab.ADBServer(b, lab.ADB34)
		d.trust(publicKeyOf(stock))
		stock.Connect(b, d.address)
		bench(b, dialDevice(b, d), stock, d.dir)
	})
}

func BenchmarkPush(b *testing.B) {
	const size = 64 << 20
	local := filepath.Join(b.TempDir(), "file")
	check(b, os.WriteFile(local, noise(size), 0o644))
	sideBySide(b, func(b *testing.B, ours Conn, stock *lab.ADB, dir string) {
		b.Run("ours", func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				file := must(os.Open(local))
				must(Push(b.Context(), ours, file, dir+"/file", 0o644, time.Time{}))
				file.Close()
			}
		})
		b.Run("stock", func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				stock.Run(b, "push", "-Z", local, dir+"/file") // compression only slows noise down
			}
		})
	})
}

func BenchmarkShortCommand(b *testing.B) {
	sideBySide(b, func(b *testing.B, ours Conn, stock *lab.ADB, _ string) {
		b.Run("ours", func(b *testing.B) {
			for b.Loop() {
				sh(b, ours, "echo hi")
			}
		})
		b.Run("stock", func(b *testing.B) {
			for b.Loop() {
				stock.Run(b, "shell", "echo hi")
			}
		})
	})
}

// BenchmarkStream measures the multiplexer alone, at both ends.
func BenchmarkStream(b *testing.B) {
	address, _ := listenDevice(b, DeviceSide{}, serving(func(_ context.Context, s Stream) { _, _ = io.Copy(io.Discard, s) }), nil)
	s, data := must(dialDevice(b, device{address: address}).Open(b.Context(), "sink:")), noise(maxPayload)
	b.SetBytes(maxPayload)
	b.ReportAllocs()
	for b.Loop() {
		must(s.Write(data))
	}
}
