package home

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/filelock"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	tokenFile   = "api-token"
	farmKeyFile = "farm-key"

	randomBytes = 32
	// minSecretLength is what 32 bytes come to in base64, the shortest way to write them.
	minSecretLength = 43
	maxSecretBytes  = 1 << 20
)

// Token returns the owner's API token, which is made on first use.
func (d Dir) Token() (string, error) {
	data, err := d.Secret(tokenFile, randomSecret)
	if err != nil {
		return "", err
	}
	return d.parseToken(data)
}

// ReadToken is Token for a caller that must not make one. Without a token, its
// error is fs.ErrNotExist.
func (d Dir) ReadToken() (string, error) {
	data, err := d.readSecret(tokenFile)
	if err != nil {
		return "", err
	}
	return d.parseToken(data)
}

// RotateToken replaces the owner's token, sound or not, and returns the new one.
func (d Dir) RotateToken() (string, error) {
	unlock, err := d.lockSecrets()
	if err != nil {
		return "", err
	}
	defer unlock()
	data, err := d.writeSecret(tokenFile, randomSecret)
	if err != nil {
		return "", err
	}
	return d.parseToken(data)
}

func (d Dir) parseToken(data []byte) (string, error) {
	token, err := parseSecret(data)
	if err != nil {
		return "", fmt.Errorf("the API token in %s %w; make a new one with `sf token --rotate`", d.Path("secrets", tokenFile), err)
	}
	return token, nil
}

// FarmKey returns the key with which the farm seals what it writes, which is
// made on first use.
func (d Dir) FarmKey() ([]byte, error) {
	data, err := d.Secret(farmKeyFile, randomSecret)
	if err != nil {
		return nil, err
	}
	key, err := parseSecret(data)
	if err != nil {
		return nil, fmt.Errorf("the key in %s %w; restore the file, or delete it to have a new key made, with which the audit log so far cannot be verified",
			d.Path("secrets", farmKeyFile), err)
	}
	return []byte(key), nil
}

// AgentTokenName is the name of the token that `sf mcp` makes for itself, or how that begins.
const AgentTokenName = "mcp-stdio"

// AgentToken returns the path at which `sf mcp` keeps its token of that name.
func (d Dir) AgentToken(name string) string { return d.Path("secrets", name+".token") }

// IsAgentToken reports whether a file of the secrets folder is one of those.
func IsAgentToken(file string) bool {
	file = strings.ToLower(file)
	return strings.HasPrefix(file, AgentTokenName) && strings.HasSuffix(file, ".token")
}

// Secret returns the content of the named file in the secrets folder. If there
// is none it stores what create returns; of several processes, one creates and
// all get the same.
func (d Dir) Secret(name string, create func() ([]byte, error)) ([]byte, error) {
	if !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, `/\`) {
		return nil, fmt.Errorf("%q cannot name a secret: use a plain file name", name)
	}
	if data, err := d.readSecret(name); !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	unlock, err := d.lockSecrets()
	if err != nil {
		return nil, err
	}
	defer unlock()
	if data, err := d.readSecret(name); !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	return d.writeSecret(name, create)
}

func (d Dir) lockSecrets() (unlock func(), err error) {
	if err := d.Create(); err != nil {
		return nil, err
	}
	return filelock.Lock(d.Path("run", "secrets.lock"))
}

func (d Dir) readSecret(name string) ([]byte, error) {
	path := d.Path("secrets", name)
	data, err := textfile.ReadFile(path, maxSecretBytes)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(tighten(d.Secrets(), privateDir), tighten(path, privateFile)); err != nil {
		return nil, err
	}
	return data, nil
}

func (d Dir) writeSecret(name string, create func() ([]byte, error)) ([]byte, error) {
	data, err := create()
	if err != nil {
		return nil, err
	}
	if err := atomicfile.Write(d.Path("secrets", name), data, privateFile); err != nil {
		return nil, err
	}
	return data, nil
}

// randomSecret is in hex, which never starts with a dash and is one word to a double click.
func randomSecret() ([]byte, error) {
	b := make([]byte, randomBytes)
	_, err := rand.Read(b)
	return append(hex.AppendEncode(nil, b), '\n'), err
}

// parseSecret reads a one-word secret as any editor may have saved it. Its
// error is the end of a sentence, and never quotes the secret.
func parseSecret(data []byte) (string, error) {
	s := strings.TrimSpace(string(textfile.Decode(data)))
	switch {
	case s == "":
		return "", errors.New("is empty")
	case strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("is not one word of ASCII")
	case len(s) < minSecretLength:
		return "", fmt.Errorf("is too short to be safe (%d characters, where %d are needed)", len(s), minSecretLength)
	}
	return s, nil
}
