package image_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
)

// registry is the real docker-registry, on the enclosure's loopback.
type registry struct {
	*lab.Process
	address, dir string
}

var theRegistry *registry

// idIsManifest is set for an engine that keeps its images in containerd. Their ids
// are then the digests of their manifests, not of their settings.
var idIsManifest bool

func sharedRegistry(t *testing.T, engine *dockerlab.Engine) *registry {
	t.Helper()
	if theRegistry == nil {
		theRegistry = startRegistry(lab.Lasting(t), "")
		idIsManifest = strings.Contains(engine.Docker(t, "info"), "io.containerd.snapshotter")
	}
	return theRegistry
}

func startRegistry(t testing.TB, settings string) *registry {
	t.Helper()
	lab.Enclosed(t, "docker-registry")
	dir := lab.OpenDir(t)
	settings += "\nversion: 0.1\nhttp: {addr: '127.0.0.1:0'}\nstorage: {filesystem: {rootdirectory: " + dir + "}}\n"
	p := lab.Start(t, exec.Command("docker-registry", "serve", lab.WriteFile(t, dir, "config.yml", settings)))
	listening := regexp.MustCompile(`listening on (127.0.0.1:\d+)"`)
	p.Await(t, func() bool { return listening.MatchString(p.Output()) })
	return &registry{p, listening.FindStringSubmatch(p.Output())[1], dir}
}

// pushed is an image in a registry.
type pushed struct{ id, digest, layer string }

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// push gives a name to a new image, which no engine has seen.
func (g *registry) push(t *testing.T, name string, contents files) pushed {
	t.Helper()
	return g.pushFor(t, runtime.GOARCH, name, contents)
}

func (g *registry) pushFor(t *testing.T, architecture, name string, contents files) pushed {
	t.Helper()
	repository, tag, _ := strings.Cut(strings.TrimPrefix(name, g.address+"/"), ":")
	at := "http://" + g.address + "/v2/" + repository
	const media = "application/vnd.docker."
	type object = map[string]any
	send := func(method, url string, body []byte) (location string) {
		request := dt.Must(http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body)))(t)
		request.Close = true
		request.Header.Set("Content-Type", media+"distribution.manifest.v2+json")
		answer, err := http.DefaultClient.Do(request)
		lab.Check(t, err)
		defer answer.Body.Close()
		if answer.StatusCode/100 != 2 {
			t.Fatalf("%s %s: %s", method, url, dt.Must(io.ReadAll(answer.Body))(t))
		}
		return answer.Header.Get("Location")
	}
	blob := func(kind string, data []byte) object {
		send("PUT", send("POST", at+"/blobs/uploads/", nil)+"&digest="+digestOf(data), data)
		return object{"mediaType": media + kind, "size": len(data), "digest": digestOf(data)}
	}

	contents["release"] = rand.Text()
	layer, packed := contents.tar(), new(bytes.Buffer)
	w := dt.Must(gzip.NewWriterLevel(packed, gzip.NoCompression))(t)
	dt.Must(w.Write(layer))(t)
	lab.Check(t, w.Close())
	settings := dt.Must(json.Marshal(object{
		"os": "linux", "architecture": architecture, "rootfs": object{"type": "layers", "diff_ids": []string{digestOf(layer)}},
		"config": object{"Entrypoint": []string{"/init", "qemu=1"}, "Volumes": object{"/data": object{}}},
	}))(t)
	manifest := dt.Must(json.Marshal(object{
		"schemaVersion": 2, "mediaType": media + "distribution.manifest.v2+json",
		"config": blob("container.image.v1+json", settings), "layers": []object{blob("image.rootfs.diff.tar.gzip", packed.Bytes())},
	}))(t)
	send("PUT", at+"/manifests/"+tag, manifest)
	if idIsManifest {
		settings = manifest
	}
	return pushed{digestOf(settings), digestOf(manifest), digestOf(packed.Bytes())}
}

// file returns where the registry keeps a blob.
func (g *registry) file(digest string) string {
	hex := strings.TrimPrefix(digest, "sha256:")
	return filepath.Join(g.dir, "docker/registry/v2/blobs/sha256", hex[:2], hex, "data")
}

// behind returns a name for an image that leads through a proxy. Meddle may change each answer.
func (g *registry) behind(t *testing.T, name string, meddle func(*http.Response) error) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: g.address})
	proxy.Transport, proxy.ModifyResponse, proxy.FlushInterval = &http.Transport{DisableKeepAlives: true}, meddle, -1
	server := httptest.NewServer(proxy)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return strings.Replace(name, g.address, server.Listener.Addr().String(), 1)
}

// heldBack is behind a proxy that stops in the middle of a layer, until release is closed.
func (g *registry) heldBack(t *testing.T, name, layer string, release <-chan struct{}) string {
	return g.behind(t, name, func(answer *http.Response) error {
		if strings.HasSuffix(answer.Request.URL.Path, layer) {
			wait := readerFunc(func([]byte) (int, error) {
				select {
				case <-release:
				case <-answer.Request.Context().Done():
				}
				return 0, io.EOF
			})
			answer.Body = struct {
				io.Reader
				io.Closer
			}{io.MultiReader(io.LimitReader(answer.Body, answer.ContentLength/2), wait, answer.Body), answer.Body}
		}
		return nil
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
