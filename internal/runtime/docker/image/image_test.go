package image

import (
	"maps"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/jsonstream"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

// Were two spellings two names, the second would get round the first's pin.
func TestEachSpellingOfANameIsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`x[a-z0-9]{0,5}(/[a-z]{1,5})?`).Draw(t, "name")
		spelled := name
		if !strings.Contains(name, "/") {
			spelled = rapid.SampledFrom([]string{"", "library/"}).Draw(t, "library") + name
		}
		spelled = rapid.SampledFrom([]string{"", " ", "docker.io/", "index.docker.io/"}).Draw(t, "host") + spelled +
			rapid.SampledFrom([]string{"", ":latest", ":latest\n"}).Draw(t, "tag")
		if got, err := canonical(spelled); got != name+":latest" || !movable(got) {
			t.Fatalf("%q is %q, %v", spelled, got, err)
		}
	})
}

func FuzzCanonical(f *testing.F) {
	hex := strings.Repeat("ab", 32)
	for _, seed := range []string{"", "alpine", "docker.io/superfarm/net:1", "localhost:5000/a/b:c@sha256:" + hex, hex, "sha256:" + hex, "A/B"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		once, err := canonical(name)
		if err != nil {
			if api.CodeOf(err) != api.CodeValidation {
				t.Fatalf("%q is refused with %v", name, err)
			}
		} else if twice, err := canonical(once); twice != once {
			t.Fatalf("%q is %q, and then %q, %v", name, once, twice, err)
		}
	})
}

func TestProgressAddsUpInAnyOrderOfLayers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		progress, sum := layers{}, int64(0)
		var queues [][]jsonstream.Message
		for i, size := range rapid.SliceOfN(rapid.Int64Range(1, 1<<32), 1, 4).Draw(t, "sizes") {
			id, part := string(rune('a'+i)), &jsonstream.Progress{Current: rapid.Int64Range(0, size).Draw(t, "part"), Total: size}
			queues, sum = append(queues, []jsonstream.Message{
				{ID: id, Status: "Waiting"}, {ID: id, Status: "Downloading", Progress: part}, {ID: id, Status: "Download complete"},
				{ID: id, Status: "Extracting", Progress: part}, {ID: id, Status: "Pull complete"},
			}), sum+size
		}
		for len(queues) > 0 {
			i := rapid.IntRange(0, len(queues)-1).Draw(t, "layer")
			progress.note(queues[i][0])
			if queues[i] = queues[i][1:]; len(queues[i]) == 0 {
				queues = append(queues[:i], queues[i+1:]...)
			}
			if _, done, total := progress.sum(); done < 0 || done > total || total > sum {
				t.Fatalf("%d of %d, with %d in all", done, total, sum)
			}
		}
		if step, done, total := progress.sum(); step != "unpacking" || done != sum || total != sum {
			t.Fatalf("it ends with %s, %d of %d; want %d", step, done, total, sum)
		}
	})
}

func TestPropertiesOfATranslator(t *testing.T) {
	const abis, bridge = "ro.product.cpu.abilist", "ro.dalvik.vm.native.bridge"
	stock := facts{Bridge: "libnb.so", Configured: true, Runs32: true, ARM32: true, ARM64: true}
	for name, c := range map[string]struct {
		facts     facts
		translate bool
		want      map[string]string
	}{
		"an image that knows of its own is left alone": {stock, true, nil},
		"turned off": {stock, false, map[string]string{
			bridge: "0", "ro.enable.native.bridge.exec": "0", abis: "x86_64,x86", abis + "64": "x86_64", abis + "32": "x86",
		}},
		"64 bits only": {facts{Bridge: "libhoudini.so", ARM64: true}, true, map[string]string{
			bridge: "libhoudini.so", "ro.enable.native.bridge.exec": "1", "ro.enable.native.bridge.exec64": "1",
			"ro.dalvik.vm.isa.arm64": "x86_64", abis: "x86_64,arm64-v8a", abis + "64": "x86_64,arm64-v8a",
		}},
	} {
		if got := c.facts.props(c.translate); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
