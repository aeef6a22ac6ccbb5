package admin

import (
	"testing"
	"time"
)

func TestParseTTL(t *testing.T) {
	for text, want := range map[string]time.Duration{"90m": 90 * time.Minute, "1h30m": 90 * time.Minute, "30D": 30 * day, "0.5d": 12 * time.Hour, "60": time.Minute, "Never": 0} {
		if got, err := parseTTL(text); got != want || err != nil {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "0s", "-1h", "1ms", "3651d", "1e300", "NaN", "infd", "soon", "1w"} {
		if got, err := parseTTL(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func FuzzParseTTL(f *testing.F) {
	f.Add("30d")
	f.Add("1h30m")
	f.Fuzz(func(t *testing.T, text string) {
		ttl, err := parseTTL(text)
		// Nothing but the word itself may come to mean "never".
		if err == nil && (ttl < 0 || ttl > maxTTL || ttl == 0 && len(text) < len(never)) {
			t.Errorf("%q was read as %v", text, ttl)
		}
	})
}
