package bench

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/workdir/tree"
	"github.com/superfarm/superfarm/lab"
)

const (
	searchedFiles = 10_000
	// needleGap is how many files lie between two that hold the needle. They are fewer than a page, so each search reads all.
	needleGap = 500
)

// sources copies text files of Go's own tree, but for those that a workdir would hide.
func sources(t testing.TB) (dir string, size int) {
	root, err := exec.Command(lab.Program(t, "go"), "env", "GOROOT").Output()
	check(t, err)
	from, dir, count := os.DirFS(strings.TrimSpace(string(root))), t.TempDir(), 0
	check(t, fs.WalkDir(from, ".", func(path string, e fs.DirEntry, err error) error {
		if _, denied := tree.Clean(path); err != nil || denied != nil || !e.Type().IsRegular() || count == searchedFiles {
			return err
		}
		text, err := fs.ReadFile(from, path)
		if err == nil && tree.CheckText(path, text) == nil && !bytes.Contains(text, []byte("PRIVATE KEY")) {
			if count++; count%needleGap == 0 {
				text = append(text, "\ntap: checkout_button_42\n"...)
			}
			lab.WriteFile(t, dir, path, string(text))
			size += len(text)
		}
		return err
	}))
	if count < searchedFiles {
		t.Fatalf("Go's tree has only %d such files", count)
	}
	return dir, size
}

// BenchmarkSearch calls the tool search_text through the gate, with an assistant's token.
func BenchmarkSearch(b *testing.B) {
	dir, size := sources(b)
	farm := b.TempDir()
	check(b, os.WriteFile(filepath.Join(farm, "config.yaml"), []byte(settings), 0o600))
	sh, sf := startShell(b, hostShell(), []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}), adb.Quote(sfProgram(b), "--home", farm)
	_, err := sh.run(fmt.Sprintf("%s\n%s workdir add go %s && token=$(%[2]s token create agent --scope assistant --quiet)", serve(sf), sf, adb.Quote(dir)))
	check(b, err)
	daemon, err := home.Dir(farm).ReadDaemonInfo()
	check(b, err)
	for _, c := range [][3]string{
		{"a text", `"query":"checkout_button"`, "checkout_button"},
		{"any case", `"query":"Checkout_Button","ignore_case":true`, "-i Checkout_Button"},
		{"a pattern", `"query":"[a-z]+_button_[0-9]+","regex":true`, "-E '[a-z]+_button_[0-9]+'"},
		{"a pattern with no fixed text", `"query":"[a-z]{8}[-_][a-z]{6}[-_][45][23]","regex":true`, "-E '[a-z]{8}[-_][a-z]{6}[-_][45][23]'"},
	} {
		call := fmt.Sprintf(`{"tool":"search_text","arguments":{"workdir":"go",%s}}`, c[1])
		b.Run(c[0], func(b *testing.B) {
			measure(b, &comparison{
				title: fmt.Sprintf("Search %d files of %d MiB for %s", searchedFiles, size>>20, c[0]), shell: sh, speedup: 0.5,
				contenders: []contender{
					{name: "search_text", line: adb.Quote(lab.Program(b, "curl"), "-sS", "-d", call, daemon.URL+"/api/ai/calls") + ` -H "Authorization: Bearer $token"`},
					{name: "grep -r", line: "grep -r " + c[2] + " " + adb.Quote(dir)},
				},
				check: func(output string) error {
					if n := strings.Count(output, "checkout_button_42"); n != searchedFiles/needleGap {
						return fmt.Errorf("%d hits in %.500s", n, output)
					}
					return nil
				},
			})
		})
	}
}
