package appfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/apk"
)

// The files in which each kind of bundle describes itself.
const (
	xapkFile   = "manifest.json"
	apkmFile   = "info.json"
	saiFile    = "meta.sai_v2.json"
	oldSAIFile = "meta.sai_v1.json"
	tocFile    = "toc.pb"

	maxDescription = 4 << 20
)

// description is what a bundle says that it holds.
type description struct {
	format              api.AppFormat
	source              string // the file that says so
	pkg, version, label string
	listed              []string // APKs
	warnings            []string
}

// expansion is an OBB file, and where it asks to go under the shared storage.
type expansion struct {
	File string `json:"file"`
	Path string `json:"install_path"`
}

// word is a JSON string or number, since the makers of bundles use either.
type word string

func (w *word) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*w = word(strings.Trim(string(data), `"`))
	}
	return nil
}

func (b *bundle) describe() error {
	b.format = api.FormatZip
	switch {
	case b.members[xapkFile] != nil:
		return b.describeXAPK()
	case b.members[apkmFile] != nil:
		var info struct {
			Package string `json:"pname"`
			Version word   `json:"versioncode"`
			Label   string `json:"app_name"`
		}
		err := b.decode(apkmFile, &info)
		b.format, b.pkg, b.version, b.label = api.FormatAPKM, info.Package, string(info.Version), info.Label
		return err
	case b.members[tocFile] != nil:
		data, err := apk.ReadFile(b.archive, tocFile, maxDescription)
		if b.format, b.source = api.FormatAPKS, tocFile; err == nil {
			b.sets, err = readTOC(data)
		}
		if err != nil {
			b.warnings = append(b.warnings, "its toc.pb cannot be read, so all its splits are taken for one variant")
		}
	case b.members[saiFile] != nil, b.members[oldSAIFile] != nil:
		var meta struct {
			Package string `json:"package"`
			Version word   `json:"version_code"`
			Label   string `json:"label"`
		}
		err := b.decode(cmp.Or(b.members[saiFile], b.members[oldSAIFile]).Name, &meta)
		b.format, b.pkg, b.version, b.label = api.FormatAPKS, meta.Package, string(meta.Version), meta.Label
		return err
	}
	return nil
}

func (b *bundle) describeXAPK() error {
	var manifest struct {
		Package    string                  `json:"package_name"`
		Version    word                    `json:"version_code"`
		Label      string                  `json:"name"`
		APKs       []struct{ File string } `json:"split_apks"`
		Expansions []expansion             `json:"expansions"`
	}
	if err := b.decode(xapkFile, &manifest); err != nil {
		return err
	}
	if len(manifest.APKs)+len(manifest.Expansions) > MaxMembers {
		return invalid("its %s lists more than %d files", xapkFile, MaxMembers)
	}
	b.format, b.pkg, b.version, b.label = api.FormatXAPK, manifest.Package, string(manifest.Version), manifest.Label
	for _, listed := range manifest.APKs {
		b.listed = append(b.listed, listed.File)
	}
	b.obbs = manifest.Expansions
	return nil
}

func (b *bundle) decode(name string, into any) error {
	b.source = name
	data, err := apk.ReadFile(b.archive, name, maxDescription)
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")), into)
	}
	if err != nil {
		return invalid("its %s is damaged (%.200s); download it again", name, err.Error())
	}
	return nil
}

// agrees holds the description to what the APKs turned out to be.
func (d *description) agrees(app *App) error {
	if d.pkg != "" && d.pkg != app.Package {
		return invalid("it is forged or mixed up: its %s says %.100q, and its APKs are %.100q", d.source, d.pkg, app.Package)
	}
	if d.version != "" && d.version != strconv.FormatInt(app.VersionCode, 10) {
		app.Warnings = append(app.Warnings, fmt.Sprintf("its %s gives the version code %.20q, but its APKs have %d", d.source, d.version, app.VersionCode))
	}
	d.label = fmt.Sprintf("%.200s", d.label)
	return nil
}
