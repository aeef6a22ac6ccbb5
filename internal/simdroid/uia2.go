package simdroid

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/internal/android/apk"
	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/simdroid/apps"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

// The server's own limits on a request and on a quiet connection.
const maxRequest, keepAlive = 64 << 10, time.Minute

func serverPort() string { return "tcp:" + strconv.Itoa(uia2.Port) }

func isServerPackage(pkg string) bool { return pkg == uia2.ServerPackage || pkg == uia2.TestPackage }

// shipServer makes the server's packages part of the system, or with the fault
// no-server takes them away. One that a user installed stays in either case.
func (s *system) shipServer(pkg string) {
	switch _, updated := s.store.get().Packages[pkg]; {
	case updated:
	case s.Faults().NoServer:
		s.ui.Uninstall(pkg)
	default:
		s.ui.Install(apps.Placeholder(ui.Manifest{Package: pkg, VersionName: uia2.Version, System: true}))
	}
}

func serverInstrumentation() []apk.Instrumentation {
	return []apk.Instrumentation{{Name: "androidx.test.runner.AndroidJUnitRunner", TargetPackage: uia2.ServerPackage}}
}

// appium is a running UiAutomator2 server, after its source at 10.6.
type appium struct {
	*system
	run  *instrumentation
	stop context.CancelFunc

	mu           sync.Mutex
	session      string
	capabilities map[string]any
	settings     appiumSettings
}

// runServer is the one test of the server's test APK, which lasts until the session is deleted.
func (s *system) runServer(ctx context.Context, in *instrumentation) (int, bundle) {
	const class = "io.appium.uiautomator2.server.test.AppiumUiAutomator2Server"
	test := func(code int, stream string) {
		in.status(code, bundle{"class": class, "current": "1", "id": "AndroidJUnitRunner", "numtests": "1", "stream": stream, "test": "startServer"})
	}
	test(1, "\n"+class+":")
	began := time.Now()
	if in.automate() == nil {
		s.ui.SetPower(true)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	server := &appium{system: s, run: in, stop: stop}
	// A port that is taken ends only the thread that wanted it.
	if l, err := s.net.Listen(serverPort(), func(conn io.ReadWriteCloser) { server.serve(running, conn) }); err == nil {
		defer l.Close()
	}
	if <-running.Done(); ctx.Err() == nil {
		test(0, ".")
	}
	return resultOK, bundle{"stream": fmt.Sprintf("\n\nTime: %.3f\n\nOK (1 test)\n\n", time.Since(began).Seconds())}
}

func (a *appium) serve(ctx context.Context, conn io.ReadWriteCloser) {
	quiet := time.AfterFunc(keepAlive, func() { conn.Close() })
	defer quiet.Stop()
	limit := &io.LimitedReader{R: conn}
	for requests := bufio.NewReader(limit); ; quiet.Reset(keepAlive) {
		limit.N = 2 * maxRequest
		r, err := http.ReadRequest(requests)
		if err != nil {
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil || len(body) > maxRequest || ctx.Err() != nil {
			return
		}
		a.count(&a.counts.Requests)
		a.say("channel read: " + r.Method + " " + r.URL.Path)
		if _, err := conn.Write(a.answer(ctx, r, body)); err != nil || r.Close {
			return
		}
	}
}

// answer returns the whole response to a request.
func (a *appium) answer(ctx context.Context, r *http.Request, body []byte) []byte {
	session, value := a.route(ctx, r.Method, strings.TrimPrefix(r.URL.Path, "/wd/hub"), body)
	status := http.StatusOK
	if refusal, ok := value.(*appiumError); ok {
		status = refusal.status
		a.say("AppiumResponse: " + refusal.Message)
	}
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(map[string]any{"sessionId": session, "value": value}) // of types that it can all encode
	connection := map[bool]string{true: "close", false: "keep-alive"}[r.Close]
	return fmt.Appendf(make([]byte, 0, 256+content.Len()),
		"HTTP/1.1 %d %s\r\nConnection: %s\r\nPragma: no-cache\r\nCache-Control: no-store\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		status, http.StatusText(status), connection, content.Len()-1, content.Bytes()[:content.Len()-1])
}

// say logs as the server does, unless its tag is silenced.
func (a *appium) say(message string) {
	a.system.mu.Lock()
	silent := strings.HasPrefix(a.properties["log.tag.appium"], "S")
	a.system.mu.Unlock()
	if !silent {
		a.Log('I', "appium", a.run.pid, message)
	}
}

// struckSocket puts each request to the server under the faults that strike commands.
type struckSocket struct {
	io.ReadWriteCloser
	conn *connection
	ctx  context.Context
	// asking is set from a request's first byte to its answer's.
	asking, doomed atomic.Bool
}

func (s *struckSocket) Write(p []byte) (int, error) {
	if !s.asking.Swap(true) {
		arrives, answered := s.conn.strike(s.ctx)
		if !arrives {
			return 0, io.ErrClosedPipe
		}
		s.doomed.Store(!answered)
	}
	return s.ReadWriteCloser.Write(p)
}

func (s *struckSocket) Read(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(p)
	if s.asking.Store(false); s.doomed.Load() {
		s.conn.host.Close()
		return 0, io.ErrClosedPipe
	}
	return n, err
}
