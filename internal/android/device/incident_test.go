package device

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

func TestIncidentsInRealLogs(t *testing.T) {
	for file, want := range map[string]Incident{
		"logcat-epoch-javacrash--api35--1.txt":   {Kind: api.FailureCrash, Package: "dev.probe", Cause: "java.lang.IllegalStateException"},
		"logcat-time-javacrash--mi11lite--1.txt": {Kind: api.FailureCrash, Package: "com.example.lumisky", Cause: "java.lang.RuntimeException"},
		"logcat-brief-nativecrash--api17--1.txt": {Kind: api.FailureCrash, Package: "/system/bin/vold", Cause: "signal 11"},
		"logcat-threadtime-anr--api27--1.txt":    {Kind: api.FailureANR, Package: "name.mlopatkin.shuttle", Cause: "Input dispatching timed out"},
	} {
		text, err := os.ReadFile(lab.Corpus(t, "shell", file))
		if err != nil {
			t.Fatal(err)
		}
		found := Incidents(parseLog(string(text)))
		if len(found) == 0 {
			t.Errorf("%s: none found", file)
		} else if got := found[0]; got.Kind != want.Kind || got.Package != want.Package || !strings.HasPrefix(got.Cause, want.Cause) || strings.Count(got.Stack, "\n") < 3 {
			t.Errorf("%s: got %+v", file, got)
		}
	}
}

func TestLogSinceGoesByTheDevicesClock(t *testing.T) {
	for clock, want := range map[string]string{
		"01-01 00:00:02.500000000": "bc",
		"01-01 00:00:02.%N":        "bc",
		"01-01 00:00:05.500000000": "c",
		"date: not found":          "abc",
	} {
		log := []LogLine{{Time: "12-31 23:59:50.000", Message: "a"}, {Time: "12-31 23:59:59.000", Message: "b"}, {Time: "01-01 00:00:01.000", Message: "c"}}
		var got strings.Builder
		for _, l := range since(log, clock, 5*time.Second) {
			got.WriteString(l.Message)
		}
		if got.String() != want {
			t.Errorf("at %s: got %s, want %s", clock, &got, want)
		}
	}
}
