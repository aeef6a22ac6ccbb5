// Release builds every file of a release, from the root of a checkout:
//
//	go run ./release [-o dist] [-only linux/amd64,darwin/arm64]
//
// It needs only Go and git. The same commit and the same version of Go give the
// same bytes on any machine.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/version"
)

const (
	product  = "superfarm"
	sumsFile = "SHA256SUMS"
)

var targets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

func main() {
	log.SetFlags(0)
	log.SetPrefix("release: ")
	dir := flag.String("o", "dist", "the `folder` to write to")
	only := flag.String("only", strings.Join(targets, ","), "the `systems` to build for")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; choose systems with -only", flag.Arg(0))
	}
	if err := release(*dir, strings.Split(*only, ",")); err != nil {
		log.Fatal(err)
	}
}

func release(dir string, chosen []string) error {
	for _, target := range chosen {
		if !slices.Contains(targets, target) {
			return fmt.Errorf("there is no release for %q; choose among %s", target, strings.Join(targets, ", "))
		}
	}
	src, err := readSource()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	sums := map[string][sha256.Size]byte{}
	for _, target := range chosen {
		system, arch, _ := strings.Cut(target, "/")
		made, err := src.packages(system, arch)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		for _, name := range slices.Sorted(maps.Keys(made)) {
			if err := os.WriteFile(filepath.Join(dir, name), made[name], 0o644); err != nil {
				return err
			}
			sums[name] = sha256.Sum256(made[name])
			fmt.Println(filepath.Join(dir, name))
		}
	}
	var list strings.Builder
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		fmt.Fprintf(&list, "%x  %s\n", sums[name], name)
	}
	return os.WriteFile(filepath.Join(dir, sumsFile), []byte(list.String()), 0o644)
}

// packages builds sf for one system, and returns what people download, by name.
func (s source) packages(system, arch string) (made map[string][]byte, err error) {
	program, err := build(system, arch)
	if err != nil {
		return nil, err
	}
	docs, err := documents(program)
	if err != nil {
		return nil, err
	}
	name := strings.Join([]string{product, version.Version, system, arch}, "_")
	made = map[string][]byte{}
	if system == "windows" {
		docs["sf.exe"] = program
		made[name+".zip"], err = docs.under(name).zip(s.time)
		return made, err
	}
	prefix, err := s.installation(program, docs)
	if err != nil {
		return nil, err
	}
	if made[name+".tar.gz"], err = prefix.under(name).tarball(s.time, false); err != nil || system != "linux" {
		return made, err
	}
	made[strings.Join([]string{product, version.Version, arch}, "_")+".deb"], err = s.deb(arch, prefix)
	return made, err
}
