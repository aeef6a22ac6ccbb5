package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/channel/channeltest"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"sf": main}) }

// TestScripts runs the real program, against a real daemon with simulated
// Androids, as the files in testdata say.
func TestScripts(t *testing.T) { runScripts(t, "testdata") }

func TestRecordedApp(t *testing.T) {
	runScripts(t, "testdata/corpus", "NOTES="+lab.Corpus(t, "graphs/droidtask/notes"))
}

func TestRealAPK(t *testing.T) {
	runScripts(t, "testdata/apk", "OLD="+lab.APK(t, lab.APKOptions{VersionCode: 1}), "SPLIT="+lab.APK(t, lab.APKOptions{VersionCode: 2, Split: "config.en"}),
		"NEW="+lab.APK(t, lab.APKOptions{VersionCode: 2}))
}

func TestStockADB(t *testing.T) {
	runScripts(t, "testdata/adb", "TOOLS="+filepath.Dir(lab.Program(t, "adb"))+":"+filepath.Dir(lab.Program(t, "sh")))
}

func TestBridge(t *testing.T) {
	agents := lab.WriteFile(t, t.TempDir(), "bridge.yaml", lab.BridgeList(t))
	runScripts(t, "testdata/bridge", "AGENTS="+agents, "SOCKET="+filepath.Join(lab.ShortDir(t), "bridge.sock"), "FOREVER=script:\nawait forever()")
}

func runScripts(t *testing.T, dir string, vars ...string) {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts send signals")
	}
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, vars...)
			return setup(env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "json": checkJSON, "capture": capture, "until": until, "listen": listen, "adbkey": adbKey, "phone": phone,
			"model": model, "platforms": platforms,
		},
	})
}

type testKey struct{}

func setup(env *testscript.Env) error {
	farm, user := filepath.Join(env.WorkDir, "farm"), filepath.Join(env.WorkDir, "user")
	env.Setenv("SUPERFARM_HOME", farm)
	env.Setenv("HOME", user)
	env.Setenv("PATH", filepath.SplitList(env.Getenv("PATH"))[0]) // only sf
	env.Values[testKey{}] = env.T()
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	return errors.Join(os.MkdirAll(user, 0o700), os.MkdirAll(farm, 0o700), os.WriteFile(filepath.Join(farm, "config.yaml"), []byte(lab.Settings), 0o600))
}

// exits CODE PROGRAM ARG... runs a program that must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// json PATH PATTERN checks that stdout is one JSON value, and that the part of
// it at a dotted path matches a pattern in full.
func checkJSON(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for key := range strings.SplitSeq(args[0], ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[key]
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i >= len(v) {
				ts.Fatalf("%s: no item %s in a list of %d", args[0], key, len(v))
			}
			value = v[i]
		default:
			ts.Fatalf("%s: %v has no part %s", args[0], value, key)
		}
	}
	if got := fmt.Sprint(value); !regexp.MustCompile(`^(?s:` + args[1] + `)$`).MatchString(got) {
		ts.Fatalf("%s is %q, want %s", args[0], got, args[1])
	}
}

// capture NAME FILE PATTERN sets a variable to a pattern's first group in a file or stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if match == nil {
		ts.Fatalf("no match for %s in %s", args[2], args[1])
	}
	ts.Setenv(args[0], match[1])
}

// until PATTERN PROGRAM ARG... runs a program until it succeeds with a match on stdout.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %s in a minute", args[0])
		}
	}
}

// listen NAME takes a port on loopback until the script ends, and sets a variable to it.
func listen(ts *testscript.TestScript, _ bool, args []string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { l.Close() })
	ts.Setenv(args[0], strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
}

// adbkey FILE writes a private key to FILE, and the public one to FILE.pub.
func adbKey(ts *testscript.TestScript, _ bool, args []string) {
	key, err := adb.GenerateKey()
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), key.PEM(), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".pub"), []byte(key.Public().String()+"\r\n"), 0o600))
}

// phone NAME serves a device that is not the farm's, and sets a variable to its address.
func phone(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value(testKey{}).(testing.TB)
	android, _ := simtest.Boot(t)
	ts.Setenv(args[0], simtest.Listen(t, android))
}

// model NAME FILE serves a model whose replies are a file's JSON list, and sets a variable to its URL.
func model(ts *testscript.TestScript, _ bool, args []string) {
	var script []llmtest.Reply
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[1])), &script))
	ts.Setenv(args[0], llmtest.Start(ts.Value(testKey{}).(testing.TB), script...).URL)
}

// platforms serves Slack, Telegram and a webhook's receiver, and sets variables to their URLs and credentials.
func platforms(ts *testscript.TestScript, _ bool, _ []string) {
	t := ts.Value(testKey{}).(testing.TB)
	ts.Setenv("SLACK", channeltest.Serve(t, new(channeltest.Slack)))
	ts.Setenv("TELEGRAM", channeltest.Serve(t, new(channeltest.Telegram)))
	ts.Setenv("HOOK", channeltest.Serve(t, new(channeltest.Receiver)))
	ts.Setenv("SLACK_TOKEN", channeltest.SlackToken)
	ts.Setenv("SLACK_APP_TOKEN", channeltest.SlackAppToken)
	ts.Setenv("TELEGRAM_TOKEN", channeltest.TelegramToken)
}
