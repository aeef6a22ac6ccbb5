package live

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/internal/android/scrcpy"
)

func TestAServerThatSendsNoSoundIsGivenUp(t *testing.T) {
	for name, c := range map[string]struct {
		packets []scrcpy.Packet
		sounds  bool
	}{
		"nothing":                       {},
		"no samples":                    {packets: []scrcpy.Packet{{Config: true, Data: make([]byte, 64)}, {}}},
		"the control: samples, a pause": {packets: []scrcpy.Packet{{Data: make([]byte, sampleBytes)}}, sounds: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			patient, leave := context.WithTimeout(t.Context(), time.Hour)
			defer leave()
			ctx, stop := context.WithCancelCause(patient)
			defer stop(nil)
			worked, err := new(sound).relay(func() (packet scrcpy.Packet, _ error) {
				if len(c.packets) == 0 {
					<-ctx.Done()
					return packet, context.Cause(ctx)
				}
				packet, c.packets = c.packets[0], c.packets[1:]
				return packet, nil
			}, stop)
			if worked != c.sounds || strings.Contains(err.Error(), "sent no sound within 10s") == c.sounds {
				t.Errorf("%s: it worked: %v, and ended with %v", name, worked, err)
			}
		})
	}
}
