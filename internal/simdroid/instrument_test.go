package simdroid_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

const serverRunner = uia2.TestPackage + "/androidx.test.runner.AndroidJUnitRunner"

func TestInstrument(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, conn := simtest.Boot(t)
		const pid, stop = "pidof " + uia2.ServerPackage, "am force-stop " + uia2.ServerPackage
		play(t, conn,
			step{line: "pm list instrumentation", stdout: "instrumentation:" + serverRunner + ` \(target=` + uia2.ServerPackage + `\)`},
			step{line: "pm list instrumentation " + notes},
			step{line: "am instrument -w", stderr: `\nArgument expected after "-w"`, code: 1},
			step{line: "am instrument -x a/b", stderr: "Error: Unknown option: -x"},
			step{line: "am instrument -w " + notes, stderr: "\nNo instrumentation found for: " + notes, code: 1},
			step{
				line: "am instrument -w a.b/.C", code: 1, stderr: "android.util.AndroidException: INSTRUMENTATION_FAILED: a.b/a.b.C\n.*",
				stdout: "INSTRUMENTATION_STATUS: Error=Unable to find instrumentation info for: ComponentInfo{a.b/a.b.C}\n" +
					"INSTRUMENTATION_STATUS: id=ActivityManagerService\nINSTRUMENTATION_STATUS_CODE: -1",
			},
			// UiAutomation is the first's, until its target is stopped.
			step{
				line:   "am instrument -w -r " + uia2.TestPackage + " & sleep 1; uiautomator dump; " + stop + "; wait; uiautomator dump",
				stdout: ".*test=startServer\nINSTRUMENTATION_STATUS_CODE: 1\nINSTRUMENTATION_RESULT: shortMsg=Process crashed.\nINSTRUMENTATION_CODE: 0\nUI hier.*", stderr: "Killed ",
			},
			// A run outlives its command, without UiAutomation, and the next restarts the target.
			step{line: "timeout 1 am instrument -w " + serverRunner + " >/dev/null; uiautomator dump >/dev/null && " + pid, stdout: `\d+`},
			step{line: "a=$(" + pid + "); am instrument " + serverRunner + `; [ "$a" != "$(` + pid + `)" ]`},
		)
	})
}

// askServer sends one request to the UiAutomator2 server, and returns the status and the value.
func askServer(t *testing.T, conn adb.Conn, method, path, body string) (int, any) {
	t.Helper()
	stream, err := conn.Open(t.Context(), "tcp:6790")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	fmt.Fprintf(stream, "%s %s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", method, path, len(body), body)
	response, err := http.ReadResponse(bufio.NewReader(stream), nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var answer struct{ Value any }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, answer.Value
}

// onServer runs a test with the server running, and with a way to open a session.
func onServer(t *testing.T, test func(*testing.T, *simdroid.Android, adb.Conn, func() (session string))) {
	synctest.Test(t, func(t *testing.T) {
		android, conn := simtest.Boot(t)
		go func() { _, _ = adb.Shell(t.Context(), conn, adb.Command{Line: "am instrument -w " + serverRunner}) }()
		synctest.Wait()
		test(t, android, conn, func() string {
			_, value := askServer(t, conn, "POST", "/session", `{"capabilities":{}}`)
			return "/session/" + value.(map[string]any)["sessionId"].(string)
		})
	})
}

// tapOn taps the view whose line in the source has a text.
func tapOn(t *testing.T, conn adb.Conn, session, text string) {
	t.Helper()
	_, source := askServer(t, conn, "GET", session+"/source", "")
	at := regexp.MustCompile(text + `.* bounds="\[(\d+),(\d+)`).FindStringSubmatch(source.(string))
	must(t, conn, "input tap $(("+at[1]+"+9)) $(("+at[2]+"+9))")
}

func TestTheServersFaults(t *testing.T) {
	onServer(t, func(t *testing.T, android *simdroid.Android, conn adb.Conn, newSession func() string) {
		want := func(method, path, body string, status int, part string) {
			t.Helper()
			if got, value := askServer(t, conn, method, path, body); got != status || !strings.Contains(fmt.Sprint(value), part) {
				t.Errorf("%s %s: %d %.300v, want %d with %q", method, path, got, value, status, part)
			}
		}
		replaced, session := newSession(), newSession()
		want("GET", replaced+"/source", "", 404, "invalid session id")
		want("GET", session+"/nothing", "", 404, "unknown command")
		want("POST", session+"/keys", `{"text":"a"}`, 404, "no such element")

		must(t, conn, "am start "+notes)
		tapOn(t, conn, session, "Sign in")
		tapOn(t, conn, session, "id/username")
		want("POST", session+"/keys", `{"text":"demo\\n"}`, 200, "") // which presses Enter, and so moves on
		want("POST", session+"/keys", `{"text":"open "}`, 200, "")
		must(t, conn, "input keyevent TAB")
		want("POST", session+"/keys", `{"text":"demo","replace":true}`, 200, "")
		must(t, conn, "input keyevent TAB")
		want("POST", session+"/keys", `{"text":"sesame"}`, 200, "") // after five bullets
		must(t, conn, "input keyevent ENTER")
		want("GET", session+"/source", "", 200, "Wrong username or password")

		android.SetFaults(faults(t, "null-root=1"))
		want("GET", session+"/source", "", 500, "Timed out after 10000ms")
		android.SetFaults(faults(t, "never-idle,slow=1s"))
		began, before := time.Now(), android.Counts()
		if want("GET", session+"/source", "", 200, "<hierarchy"); time.Since(began) != 11*time.Second {
			t.Errorf("a reading took %s", time.Since(began))
		}
		if after := android.Counts(); after.Requests != before.Requests+1 || after.Commands != before.Commands {
			t.Errorf("the counts went from %+v to %+v", before, after)
		}
		android.SetFaults(faults(t, "drop=1"))
		want("GET", "/status", "", 0, "")
		if synctest.Wait(); conn.Err() == nil {
			t.Error("the connection lasted")
		}
	})
}

func TestTheSourceHasTheShapeOfACapture(t *testing.T) {
	captured, err := os.ReadFile(lab.Corpus(t, "screens", "test-scripts-page-source.xml"))
	if err != nil {
		t.Fatal(err)
	}
	shape := func(source string) string { // of the first two elements
		lines := strings.Split(strings.ReplaceAll(source, "\r", ""), "\n")
		return regexp.MustCompile(`"[^"]*"`).ReplaceAllString(strings.Join(lines[:3], "\n"), "")
	}
	onServer(t, func(t *testing.T, _ *simdroid.Android, conn adb.Conn, newSession func() string) {
		_, source := askServer(t, conn, "GET", newSession()+"/source", "")
		if got, want := shape(source.(string)), shape(string(captured)); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestPopupsAndJitter(t *testing.T) {
	onServer(t, func(t *testing.T, android *simdroid.Android, conn adb.Conn, newSession func() string) {
		session := newSession()
		shows := func(text string) bool {
			_, source := askServer(t, conn, "GET", session+"/source", "")
			return strings.Contains(source.(string), text)
		}
		android.SetFaults(faults(t, "popups=1"))
		must(t, conn, "input keyevent HOME; am start "+notes+"; input tap 650 1180")
		if !shows(notes+":id/popup_title") || shows("New note") {
			t.Fatal("no pop-up took the touch")
		}
		tapOn(t, conn, session, "Not now")
		must(t, conn, "input keyevent 0")
		tapOn(t, conn, session, "Subscribe")
		if counts := android.Counts(); counts.Popups != 2 || counts.Subscribed != 1 || !shows("New note") {
			t.Errorf("%+v", counts)
		}

		android.SetFaults(faults(t, "jitter=50ms"))
		delays := map[time.Duration]bool{}
		for range 5 {
			began := time.Now()
			if shows(""); time.Since(began) < 50*time.Millisecond {
				delays[time.Since(began)] = true
			}
		}
		if len(delays) != 5 {
			t.Errorf("the delays were %v", delays)
		}
	})
}
