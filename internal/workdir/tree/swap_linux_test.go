package tree_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

const (
	swapEnv = "SF_TEST_SWAP"
	swaps   = 10_000
	// burst is how many swaps each byte on the swapper's stdin is for. It is odd, so that both states last a while.
	burst = 5
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(swapEnv); dir != "" {
		swap(dir)
		return
	}
	m.Run()
}

// swap exchanges the folder d with a link that leads out, and the file in it with another.
func swap(dir string) {
	folder, err := unix.Open(dir+"/d", unix.O_DIRECTORY, 0)
	done := 0
	for in := bufio.NewReader(os.Stdin); err == nil; {
		if _, err = in.ReadByte(); err != nil {
			break
		}
		for range burst {
			if unix.Renameat2(unix.AT_FDCWD, dir+"/d", unix.AT_FDCWD, dir+"/link", unix.RENAME_EXCHANGE) == nil {
				done++
			}
			if done%3 == 0 {
				_ = unix.Renameat2(folder, "a.txt", folder, "link", unix.RENAME_EXCHANGE)
			}
		}
		fmt.Println(done)
	}
}

// whileSwapping calls try again and again, until another process has made all the swaps.
func whileSwapping(t *testing.T, try func(r *rig)) *rig {
	r := grow(t, "d/a.txt", "inside\n")
	check(t, os.Symlink(r.out, r.at("link")))
	check(t, os.Symlink(r.out+"/a.txt", r.at("d/link")))
	r.put("../out/only-outside.txt", "outside\n")
	cmd := exec.Command(must(os.Executable())(t))
	cmd.Env = append(os.Environ(), swapEnv+"="+r.in)
	in, out := must(cmd.StdinPipe())(t), must(cmd.StdoutPipe())(t)
	check(t, cmd.Start())
	var done atomic.Int64
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for n := int64(0); ; done.Store(n) {
			if _, err := fmt.Fscan(out, &n); err != nil {
				return
			}
		}
	}()
	for done.Load() < swaps {
		must(io.WriteString(in, "."))(t) // so that the swaps fall within the tries
		try(r)
	}
	in.Close()
	<-ended
	check(t, cmd.Wait())
	return r
}

func TestSwappingFoldersForLinksNeverLeadsOut(t *testing.T) {
	t.Parallel()
	var round, worked, stopped int
	r := whileSwapping(t, func(r *rig) {
		var got any
		var err error
		switch round++; round % 8 {
		case 0:
			got, err = r.Read(t.Context(), "d/a.txt", 0, 0)
		case 1:
			got, err = r.Search(t.Context(), api.WorkdirQuery{Query: "side"})
		case 2:
			got, err = r.Find(t.Context(), api.WorkdirQuery{})
		case 3:
			got, err = r.List(t.Context(), api.WorkdirQuery{Path: "d"})
		case 4:
			_, err = r.edit("d/a.txt", "side", "side!")
		case 5:
			_, err = r.create("d/new.txt", "made\n")
		case 6:
			_, err = r.Apply(tree.Delete(r.current("d/new.txt"), api.PathFile))
		case 7:
			_, err = r.Apply(tree.Delete(r.current("d/only-outside.txt"), api.PathFile))
		}
		if text := fmt.Sprint(got); strings.Contains(text, "outside") {
			t.Fatalf("it read %s", text)
		}
		if err == nil {
			worked++
		} else if api.CodeOf(err) == api.CodeForbidden {
			stopped++
		}
	})
	if got := all(t, r.out); got != "a.txt only-outside.txt" || r.disk("../out/a.txt") != "outside\n" {
		t.Errorf("outside there is now %q", got)
	}
	if t.Logf("of %d tries, %d worked and %d met a link", round, worked, stopped); worked == 0 || stopped == 0 {
		t.Error("the swaps did not meet the tries")
	}
}

func TestTheSwapsLeadAPlainPathOut(t *testing.T) {
	t.Parallel()
	escaped := false
	r := whileSwapping(t, func(r *rig) {
		text, _ := os.ReadFile(r.at("d/a.txt"))
		escaped = escaped || string(text) == "outside\n"
		_ = os.WriteFile(r.at("d/new.txt"), nil, 0o644)
	})
	if got := all(t, r.out); !escaped || !strings.Contains(got, "new.txt") {
		t.Errorf("escaped: %t; outside there is %q", escaped, got)
	}
}

func TestAFullDiskLeavesTheOldFileAndNoOther(t *testing.T) {
	r := grow(t, "a.txt", "old\n")
	var was unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &was))
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 256 << 10, Max: was.Max}))
	large := strings.Repeat("new\n", 100_000)
	_, editErr := r.edit("a.txt", "old\n", large)
	_, createErr := r.create("b.txt", large)
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &was))
	if editErr == nil || createErr == nil || r.disk("a.txt") != "old\n" || all(t, r.in) != "a.txt" {
		t.Errorf("%v, %v; there is %q", editErr, createErr, all(t, r.in))
	}
	must(r.edit("a.txt", "old\n", large))(t)
}
