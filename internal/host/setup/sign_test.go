//go:build unix

package setup

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

const (
	moduleDir = "/lib/modules/" + release
	bareELF   = "\x7fELF code"
)

func signature(by string) string {
	return by + strings.Repeat("\x00", 11) + string(rune(len(by))) + "~Module signature appended~\n"
}

func signingRig(t *testing.T, changes map[string]string) *rig {
	r := debian(t, map[string]string{
		moduleDir + "/build/scripts/sign-file": "",
		moduleDir + "/updates/my-cam.ko":       bareELF + signature("old"),
		moduleDir + "/kernel/tun.ko":           bareELF + signature("debian"),
		modulesDep:                             "updates/my-cam.ko:\nkernel/tun.ko:",
		"/var/lib/dkms/mok.key":                "",
	})
	r.write(changes)
	return r
}

// sign stands in for the kernel's sign-file, and signs with the key's name.
func (r *rig) sign(ctx context.Context, out io.Writer, argv ...string) error {
	if path.Base(argv[0]) != "sign-file" {
		return Run(ctx, out, append([]string{lab.Program(r.t, path.Base(argv[0]))}, argv[1:]...)...)
	}
	content, err := os.ReadFile(argv[4])
	r.must(err)
	r.must(os.WriteFile(argv[4], append(content, signature(path.Base(argv[2]))...), 0o600))
	return r.run(ctx, out, argv...)
}

func TestSignReplacesTheSignature(t *testing.T) {
	r := signingRig(t, nil)
	for by, key := range map[string]SigningKey{"mok.key": {}, "mine": {"/mine", "/mine.der"}} {
		signed, err := Sign(t.Context(), r.Machine, r.sign, "my_cam", key)
		r.must(err)
		if got := r.Text(signed.Module) + "\n"; got != bareELF+signature(by) {
			t.Errorf("the module is %q", got)
		}
	}
}

func TestSignKeepsAModuleCompressed(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := io.WriteString(w, bareELF); err != nil || w.Close() != nil {
		t.Fatal("cannot compress:", err)
	}
	r := signingRig(t, map[string]string{"/x.ko.gz": packed.String(), "/usr/bin/gzip": ""})
	_, err := Sign(t.Context(), r.Machine, r.sign, "/x.ko.gz", SigningKey{})
	r.must(err)
	var got strings.Builder
	r.must(Run(t.Context(), &got, "gzip", "-dc", r.Path("/x.ko.gz")))
	if got.String() != bareELF+signature("mok.key") {
		t.Errorf("the module is %q", &got)
	}
}

func TestSignLeavesTheModuleWhenItFails(t *testing.T) {
	for _, c := range []struct {
		module string
		files  map[string]string
		code   api.Code
		says   string
	}{
		{"my-cam", nil, "", "it broke"},
		{"my-cam", map[string]string{moduleDir + "/build": gone}, api.CodeUnavailable, "linux-headers"},
		{"my-cam", map[string]string{"/var/lib/dkms": gone}, api.CodeNotFound, "openssl req"},
		{"nothing", nil, api.CodeNotFound, "no module"},
		{"tun", nil, api.CodeRefused, "came signed"},
		{"/etc/os-release", nil, api.CodeValidation, "no kernel module"},
		{"/x.ko", map[string]string{"/x.ko": "text"}, api.CodeValidation, "damaged"},
		{"/x.ko.zst", nil, api.CodeUnavailable, "zstd is not installed"},
	} {
		r := signingRig(t, c.files)
		r.failing = "sign-file"
		before := r.files()
		_, err := Sign(t.Context(), r.Machine, r.sign, c.module, SigningKey{})
		if err == nil || api.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %q", c.module, err, c.says)
		}
		for name, text := range r.files() {
			if before[name] != text {
				t.Errorf("%s: %s changed", c.module, name)
			}
		}
	}
}

func FuzzUnsigned(f *testing.F) {
	f.Add([]byte(bareELF + signature("key")))
	f.Add([]byte(signature("")[4:]))
	f.Add([]byte("12345678\xff\xff\xff\xff~Module signature appended~\n"))
	f.Fuzz(func(t *testing.T, module []byte) {
		if !bytes.HasPrefix(module, unsigned(module)) {
			t.Error("it made something up")
		}
	})
}
