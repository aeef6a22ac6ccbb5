//go:build linux

package limits_test

import (
	"archive/tar"
	"archive/zip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/superfarm/superfarm/lab"
)

const (
	header = "appId: dev.superfarm.notes\n---\n"
	model  = "version: 1\npackage: a.b\nscreens:\n  home:\n    elements:\n"
	node   = `<node class="android.view.View" package="a.b" bounds="[0,0][9,9]"`

	madeUpKey = "AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eHyA="
	wireGuard = "[Interface]\nPrivateKey = " + madeUpKey + "\nAddress = 10.0.0.2/32\n"
	peer      = "[Peer]\nPublicKey = " + madeUpKey + "\nAllowedIPs = 0.0.0.0/0\nEndpoint = wg.test:51820\n"
)

// screen is a dump of some nodes, and of one more for farm.dump to find.
func screen(nodes string) string {
	return "<hierarchy>" + node + ` resource-id="a.b:id/last">` + nodes + "</node></hierarchy>"
}

func each(text string) func(int) string { return func(int) string { return text } }

// chain is n files of which each names the next, but for the last.
func chain(n int, link, last string) func(int) string {
	return func(i int) string {
		if i == n-1 {
			return last
		}
		return fmt.Sprintf(link, i+1)
	}
}

func zipOf(f *farm, names []string, text string) string {
	var files []string
	for _, name := range names {
		files = append(files, name, text)
	}
	return lab.Zip(f.t, zip.Store, files...)
}

func tarOf(f *farm, name, text string) string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	lab.Check(f.t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(text))}))
	_, err := io.WriteString(w, text)
	lab.Check(f.t, err)
	lab.Check(f.t, w.Close())
	return out.String()
}

// names checks a Maestro flow whose command names a.png, of n bytes.
func (f *farm) names(command string, n int) error {
	flow := f.folder(header+command, 0, "", nil)
	lab.Check(f.t, os.Rename(f.sparse("a.png", "", n), filepath.Join(filepath.Dir(flow), "a.png")))
	return f.validate(flow)
}

// media writes a Maestro flow that with its three pictures has n bytes.
func (f *farm) media(n int) (flow string) {
	const text = header + "- addMedia: [0.png, 1.png, 2.png]"
	flow = f.folder(text, 3, "%d.png", each(""))
	for i, name := range numbered("%d.png", 3) {
		lab.Check(f.t, os.Truncate(filepath.Join(filepath.Dir(flow), name), int64(n-len(text)+i)/3))
	}
	return flow
}

func (f *farm) play(flow string) error { return f.sf("auto", "run", f.file("flow.yaml", flow), "1") }

// fetches plays a flow whose %s is the URL of an answer of n bytes.
func (f *farm) fetches(flow string, n int) error {
	f.answerBytes.Store(int64(n))
	return f.play(fmt.Sprintf(flow, f.receiver))
}

// serve starts the only server that the farm may reach.
func (f *farm) serve() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, word(int(f.answerBytes.Load()))) // the farm may hang up
	}))
	f.t.Cleanup(server.Close)
	f.receiver = server.URL
	lab.Check(f.t, f.sf("config", "set", "automation.script_hosts", server.Listener.Addr().String()))
}

// bundled uploads a zip of flows, and plans a run of it.
func (f *farm) bundled(archive string) error {
	data, err := f.ask("POST /automation/uploads?filename=flows.zip", archive)
	var upload struct{ SHA256 string }
	if err != nil {
		return err
	}
	lab.Check(f.t, json.Unmarshal(data, &upload))
	return f.api("POST /automation/runs", object{"selector": "1", "bundle": upload.SHA256, "path": "flow.yaml", "dry_run": true})
}

func (f *farm) addLines(pool string, n int) error {
	return f.api("POST /automation/values/pools/"+pool, object{"lines": numbered("line %d", n)})
}

// keeps posts to a route, and sends a request with the id of the answer when the trial ends.
func (f *farm) keeps(route string, body object, undo string) error {
	data, err := f.ask("POST "+route, body)
	if err != nil {
		return err
	}
	var made struct {
		ID    any
		Lease struct{ ID string }
	}
	lab.Check(f.t, json.Unmarshal(data, &made))
	if made.ID == nil {
		made.ID = made.Lease.ID
	}
	f.t.Cleanup(func() { lab.Check(f.t, f.api(fmt.Sprintf(undo, made.ID), nil)) })
	return nil
}

func (f *farm) schedule(name string, variables object) error {
	body := object{"name": name, "selector": "1", "target": "examples/add-note", "every": 86400, "enabled": false}
	if variables != nil {
		f.stock(1, "automation/flows/any%d.yaml", "")
		lab.Check(f.t, f.fill(1, "", func(int) error { return f.api("PUT /automation/flows/any0", object{"text": header + "- back"}) }))
		body["target"], body["variables"] = "any0", variables // a Maestro flow takes any
	}
	return f.keeps("/automation/schedules", body, "DELETE /automation/schedules/%v")
}

func (f *farm) lease(terms object) error {
	terms["selector"] = "1"
	return f.keeps("/leases", terms, "POST /leases/%v/release")
}

func (f *farm) channel(name, path string) error {
	err := f.api("POST /channels", object{"name": name, "kind": "webhook", "url": f.receiver + path, "events": []string{"tunnels"}})
	if err == nil {
		f.t.Cleanup(func() { lab.Check(f.t, f.api("DELETE /channels/"+name, nil)) })
	}
	return err
}

func (f *farm) pilot(fields object) error {
	body := object{"goal": "Add a note", "package": "dev.superfarm.notes", "selector": "1"}
	maps.Copy(body, fields)
	return f.api("POST /ai/pilot", body)
}
