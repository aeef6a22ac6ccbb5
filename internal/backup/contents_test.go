package backup_test

import (
	"database/sql"
	"encoding/json"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
	"github.com/superfarm/superfarm/internal/platform/vault"
	"github.com/superfarm/superfarm/lab"
)

func undecidedTables(t *testing.T, db *sql.DB) (undecided []string) {
	lab.Check(t, store.Each(t.Context(), db, func(rows *sql.Rows) error {
		var name string
		err := rows.Scan(&name)
		if slices.Contains(backup.KeptTables, name) == (backup.EmptiedTables[name] != "") {
			undecided = append(undecided, name)
		}
		return err
	}, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' AND name != 'goose_db_version'`))
	return undecided
}

func TestEveryTableIsKeptOrEmptied(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	if got := undecidedTables(t, db); len(got) > 0 {
		t.Errorf("say in contents.go whether a farm backup holds %q; if so, restore it in merge_records.go", got)
	}
	dt.Must(db.Exec(`CREATE TABLE newcomer (x)`))(t)
	if !slices.Contains(undecidedTables(t, db), "newcomer") {
		t.Error("a new table goes unnoticed")
	}
}

var homePath = regexp.MustCompile(`\b(?:[Hh]ome|dir|d)\.Path\("([^"]+)"(?:, "([^"]+)")?`)

// undecidedPaths finds what some source puts in the home, and no list names.
func undecidedPaths(source string) (undecided []string) {
	decided := slices.Concat(backup.KeptFolders, backup.SecretFolders, []string{"farm.db", "config.yaml"})
	for _, m := range homePath.FindAllStringSubmatch(source, -1) {
		if !slices.ContainsFunc([]string{m[1], m[1] + "/" + m[2]}, func(p string) bool { return slices.Contains(decided, p) || backup.LeftOut[p] != "" }) {
			undecided = append(undecided, m[0])
		}
	}
	return undecided
}

func eachSource(t *testing.T, visit func(name, source string)) {
	tree := os.DirFS("..")
	lab.Check(t, fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".go") && !strings.Contains(name, "test") && !strings.HasPrefix(name, "backup/") {
			if source := string(dt.Must(fs.ReadFile(tree, name))(t)); strings.Contains(source, ".Path(") || strings.Contains(source, ".Secret(") {
				visit(name, source)
			}
		}
		return err
	}))
}

func TestEveryFolderOfTheHomeIsKeptOrLeftOut(t *testing.T) {
	t.Parallel()
	seen := 0
	eachSource(t, func(name, source string) {
		if seen += len(homePath.FindAllString(source, -1)); len(undecidedPaths(source)) > 0 {
			t.Errorf("%s: say in contents.go whether a farm backup holds %q", name, undecidedPaths(source))
		}
	})
	if seen < 20 || len(undecidedPaths(`s.Home.Path("automation", "new") + opts.Home.Path("new")`)) != 2 {
		t.Errorf("a new folder would go unnoticed: %d were seen", seen)
	}
}

// A secret that the farm makes for itself is a key to something, and is revoked by deleting it.
func TestNoKeyThatTheFarmMakesIsRestored(t *testing.T) {
	t.Parallel()
	named := regexp.MustCompile(`(?:\.Secret\(|\bsecret\(dir, |(?i:key|token|seed)File += )"([a-z-]+)"(?:,|\n)`)
	var found []string
	eachSource(t, func(_, source string) {
		for _, m := range named.FindAllStringSubmatch(source, -1) {
			found = append(found, m[1])
		}
	})
	if got, want := slices.Compact(slices.Sorted(slices.Values(found))), slices.Sorted(slices.Values(backup.AccessSecrets)); !slices.Equal(got, want) {
		t.Errorf("the farm makes %q, and contents.go keeps %q from being restored", got, want)
	}
	for _, name := range backup.AccessSecrets {
		if vault.CheckName(name) == nil {
			t.Errorf("%s can be named as a secret or a model key", name)
		}
	}
}

func TestTheSettingsThatAreListedExist(t *testing.T) {
	known := config.Settings()
	for _, key := range slices.Concat(backup.LocalSettings, backup.PlainSettings) {
		if !slices.ContainsFunc(known, func(s api.Setting) bool { return strings.HasPrefix(s.Key+".", key+".") }) {
			t.Errorf("there is no setting %s", key)
		}
	}
}

func TestASpecComesBackAsItWasWritten(t *testing.T) {
	t.Parallel()
	text := rapid.OneOf(rapid.StringN(1, 40, -1), rapid.SampledFrom([]string{"007", "1e5", "null", "true", "~", "- a", "a: b", "#x", "<<", `"\`, "a\n\tb", "&a", "\u2028"}))
	rapid.Check(t, func(t *rapid.T) {
		want := api.Spec{
			Name: text.Draw(t, "name"), Tags: rapid.SliceOfN(text, 1, 3).Draw(t, "tags"), Width: new(rapid.Int().Draw(t, "width")),
			ExtraProps: rapid.MapOfN(rapid.StringMatching(`[A-Za-z0-9_][a-z0-9_.@:-]{0,8}|null|true|y|1e5`), text, 1, 3).Draw(t, "props"),
			Resources:  api.ResourceSpec{CPUs: new(rapid.Float64Range(0.1, 1024).Draw(t, "cpus"))}, Device: api.DeviceSpec{AndroidID: text.Draw(t, "id")},
		}
		written, _ := backup.ToYAML(want)
		if rapid.Bool().Draw(t, "saved on Windows") {
			written = []byte("\uFEFF" + strings.ReplaceAll(string(written), "\n", "\r\n"))
		}
		if got, err := backup.ParseSpec(written); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\ncame back as %+v, %v", written, got, err)
		}
	})
}

func FuzzSpec(f *testing.F) {
	f.Add([]byte("name: a\ntags: [x]\nnetwork: {mode: none}\n"))
	f.Add([]byte("tags: &a [*a]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if spec, err := backup.ParseSpec(text); err == nil && spec.Resources.CPUs == nil {
			dt.Must(json.Marshal(spec))(t)
		}
	})
}
