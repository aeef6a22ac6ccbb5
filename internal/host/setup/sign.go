package setup

import (
	"bytes"
	"context"
	"encoding/binary"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
)

// SigningKey is a private key and its certificate, by their paths.
type SigningKey struct {
	Key  string `json:"key"`
	Cert string `json:"cert"`
}

// ownerKeys are where DKMS on Ubuntu and on Debian, and akmods on Fedora, keep
// the key that the machine's owner enrols for Secure Boot.
var ownerKeys = []SigningKey{
	{"/var/lib/shim-signed/mok/MOK.priv", "/var/lib/shim-signed/mok/MOK.der"},
	{"/var/lib/dkms/mok.key", "/var/lib/dkms/mok.pub"},
	{"/etc/pki/akmods/private/private_key.priv", "/etc/pki/akmods/certs/public_key.der"},
}

// packers have a program, and the options with which the kernel can unpack its
// output, for each ending of a compressed module.
var packers = map[string][]string{
	".gz":  {"gzip", "-n"},
	".xz":  {"xz", "--check=crc32", "--lzma2=dict=1MiB"},
	".zst": {"zstd", "-q"},
}

// Signed says what Sign did.
type Signed struct {
	SigningKey
	Module string `json:"module"`
}

// Sign signs a module, given by name or by absolute path, in place of any earlier
// signature. With no key it takes the machine's own. If it fails, the module is
// as it was.
func Sign(ctx context.Context, m host.Machine, run Runner, module string, key SigningKey) (Signed, error) {
	modules := "/lib/modules/" + m.Release()
	signFile := modules + "/build/scripts/sign-file"
	if !m.Exists(signFile) {
		return Signed{}, api.Errorf(api.CodeUnavailable, "there is no %s; install the kernel's headers, as with `sudo apt-get install linux-headers-$(uname -r)`", signFile)
	}
	for _, owners := range ownerKeys {
		if key.Key == "" && m.Exists(owners.Key) {
			key = owners
		}
	}
	if key.Key == "" {
		return Signed{}, api.Errorf(api.CodeNotFound, "this machine has no key for modules; name one after the module, or make one with "+
			"`sudo mkdir -p %s && sudo openssl req -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN=modules -outform DER -keyout %s -out %s`",
			path.Dir(ownerKeys[1].Key), ownerKeys[1].Key, ownerKeys[1].Cert)
	}
	file, err := findModule(m, modules, module)
	if err != nil {
		return Signed{}, err
	}
	return Signed{key, file}, rewriteModule(ctx, m, run, file, func(plain string) error {
		return run(ctx, nil, m.Path(signFile), "sha256", m.Path(key.Key), m.Path(key.Cert), plain)
	})
}

func findModule(m host.Machine, modules, module string) (string, error) {
	if path.IsAbs(module) {
		return module, nil
	}
	underscored := strings.NewReplacer("-", "_").Replace
	for file := range m.Fields(modules+"/modules.dep", ":") {
		if name, _, _ := strings.Cut(path.Base(file), ".ko"); underscored(name) == underscored(module) {
			return path.Join(modules, file), nil
		}
	}
	return "", api.Errorf(api.CodeNotFound, "the running kernel has no module %.80q; give its name as modprobe takes it, or the path of its .ko file", module)
}

// rewriteModule lets sign work on an unpacked and unsigned copy of a module.
func rewriteModule(ctx context.Context, m host.Machine, run Runner, file string, sign func(plain string) error) error {
	packer := packers[path.Ext(file)]
	if packer != nil && m.Program(packer[0]) == "" {
		return api.Errorf(api.CodeUnavailable, "%s is compressed, and %s is not installed; install it", file, packer[0])
	}
	read := func(name string, options ...string) ([]byte, error) {
		if packer == nil {
			return os.ReadFile(name)
		}
		var out bytes.Buffer
		err := run(ctx, &out, append(append([]string{m.Program(packer[0]), "-c"}, options...), name)...)
		return out.Bytes(), err
	}
	if name := strings.TrimSuffix(file, path.Ext(file)); path.Ext(file) != ".ko" && (packer == nil || path.Ext(name) != ".ko") {
		return api.Errorf(api.CodeValidation, "%s is no kernel module; give a file that ends in .ko, .ko.gz, .ko.xz or .ko.zst", file)
	}
	content, err := read(m.Path(file), "-d")
	if err != nil {
		return err
	}
	bare := unsigned(content)
	switch {
	case !bytes.HasPrefix(bare, []byte("\x7fELF")):
		return api.Errorf(api.CodeValidation, "%s is damaged, or no kernel module; build or install it again", file)
	case len(bare) < len(content) && strings.Contains(file, "/modules/"+m.Release()+"/kernel/"):
		return api.Errorf(api.CodeRefused, "%s came signed with the kernel, so Secure Boot loads it already", file)
	}
	work, err := os.MkdirTemp("", "sf-sign-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	plain := filepath.Join(work, "module.ko")
	if err := os.WriteFile(plain, bare, 0o600); err != nil {
		return err
	}
	if err := sign(plain); err != nil {
		return err
	}
	var options []string
	if packer != nil {
		options = packer[1:]
	}
	if content, err = read(plain, options...); err != nil {
		return err
	}
	return atomicfile.Write(m.Path(file), content, 0o644)
}

// unsigned returns a module without its signature, which is followed by 12 bytes
// that end in its length, and by a mark.
func unsigned(module []byte) []byte {
	rest, signed := bytes.CutSuffix(module, []byte("~Module signature appended~\n"))
	if !signed || len(rest) < 12 {
		return module
	}
	end := int64(len(rest)) - 12 - int64(binary.BigEndian.Uint32(rest[len(rest)-4:]))
	return module[:max(end, 0)]
}
