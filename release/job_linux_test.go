package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/superfarm/superfarm/lab"
)

// runExampleJob takes the commands of examples/ci as a runner would, in a made-up
// app's checkout, with the release's tarball on a web server and a farm of two.
func runExampleJob(t *testing.T, sf, dist string) {
	dir := t.TempDir()
	farm := lab.StartHere(t, exec.Command(sf, "serve", "--home", dir+"/farm", "--port", "0"))
	farm.AwaitOutput(t, "serving")
	token := lab.Sh(t, dir, `export SUPERFARM_HOME=farm
		{ "$1" create -n 2 --runtime sim --tag ci && "$1" start all; } >/dev/null 2>&1
		"$1" token create ci --scope operate --androids tag:ci -q`, sf)
	web := httptest.NewServer(http.FileServer(http.Dir(dist)))
	defer web.Close()
	sum := strings.Fields(lab.Sh(t, dist, "grep tar.gz SHA256SUMS"))
	_, address, _ := strings.Cut(farm.Output(), " at ")
	values := strings.NewReplacer("${{ vars.SF_SHA256 }}", sum[0], "${{ vars.SF_TARBALL }}", web.URL+"/"+sum[1],
		"${{ vars.SUPERFARM_URL }}", strings.Fields(address)[0], "${{ secrets.SUPERFARM_TOKEN }}", strings.TrimSpace(token))

	checkout, temp := filepath.Join(dir, "app"), t.TempDir()
	lab.WriteFile(t, checkout, "gradlew", "#!/bin/sh\ninstall -D "+lab.APK(t, lab.APKOptions{})+" app/build/outputs/apk/debug/app-debug.apk\n")
	lab.Sh(t, checkout, `mkdir e2e; cp "$1"/maestro-note.yaml "$1"/open-date-and-time.yaml e2e`, lab.InModule(t, "examples/flows"))

	text, err := os.ReadFile(lab.InModule(t, "examples/ci/github-actions.yml"))
	lab.Check(t, err)
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Name, Run string
				Env       map[string]string
			}
		}
	}
	lab.Check(t, yaml.Unmarshal(text, &workflow))
	for _, step := range workflow.Jobs["ui"].Steps {
		added, _ := os.ReadFile(temp + "/path") // none at first
		cmd := exec.Command("bash", "-ec", step.Run)
		cmd.Dir = checkout
		cmd.Env = []string{"HOME=" + temp, "RUNNER_TEMP=" + temp, "GITHUB_PATH=" + temp + "/path", "PATH=" + strings.ReplaceAll(string(added), "\n", ":") + "/usr/bin:/bin"}
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+values.Replace(value))
		}
		if said, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", step.Name, err, said)
		}
	}
	has(t, lab.Sh(t, checkout, "cat ui-report/junit.xml; ls ui-report"), `tests="2"`, `failures="0"`, "report.html")
}
