package datadir

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

func same(t *testing.T, what, dir, want string) {
	t.Helper()
	if diff := cmp.Diff(want, lab.DescribeTree(t, dir)); diff != "" {
		t.Errorf("%s differs:\n%s", what, diff)
	}
}

func TestATreeComesBackIdentical(t *testing.T) {
	lab.Program(t, "zstd")
	from, work := t.TempDir(), t.TempDir()
	lab.OddTree(t, from)
	lab.Sh(t, from, "mkfifo pipe; mknod device c 1 3; chown 1000:1000 .; chmod 771 .")
	archives := map[string]*bytes.Buffer{Zstd: {}, Gzip: {}, None: {}}
	var packed Stats
	for method, archive := range archives {
		packed = must(Pack(t.Context(), archive, from, Exact, Compression{Method: method}))(t)
	}
	copied := t.TempDir()
	must(Copy(t.Context(), copied, from, Exact))(t)
	lab.Sh(t, from, `touch -r . $1/time; rm pipe device; touch -r $1/time .`, work) // which are left out
	want := lab.DescribeTree(t, from)
	for _, word := range []string{"security.capability", "security.selinux", "posix_acl_default", "./odd/sparse has holes", "4000000000"} {
		if !strings.Contains(want, word) {
			t.Fatalf("the tree lacks %s:\n%s", word, want)
		}
	}
	same(t, "the copy", copied, want)

	for method, archive := range archives {
		ours, gnus := t.TempDir(), t.TempDir()
		if got := must(Unpack(t.Context(), ours, bytes.NewReader(archive.Bytes()), Exact, packed.TarBytes))(t); got != packed {
			t.Errorf("%s: unpacked %+v, packed %+v", method, got, packed)
		}
		same(t, method, ours, want)
		file := lab.WriteFile(t, work, "archive", archive.String())
		if said := lab.Sh(t, gnus, `tar -xpf $1 --numeric-owner --xattrs --xattrs-include='*' --warning=no-timestamp`, file); said != "" {
			t.Errorf("GNU tar says: %s", said)
		}
		same(t, "what GNU tar makes of "+method, gnus, want)
	}

	// GNU tar has records of its own for ACLs and labels, and writes them even where it leaves out the attribute.
	for _, options := range []string{"--zstd --xattrs --xattrs-include=*", "-z --acls --xattrs --xattrs-include=* --xattrs-exclude=system.*"} {
		archive, to := lab.Sh(t, from, "set -f; tar -cSf - --format=posix --numeric-owner "+options+" ."), t.TempDir()
		must(Unpack(t.Context(), to, strings.NewReader(archive), Exact, 1<<30))(t)
		same(t, "what we make of tar "+options, to, want)
	}
	old, ours, gnus := lab.Sh(t, from, "tar -cSf - --format=gnu ."), t.TempDir(), t.TempDir()
	must(Unpack(t.Context(), ours, strings.NewReader(old), Exact, 1<<30))(t)
	lab.Sh(t, gnus, "tar -xpf $1 --numeric-owner", lab.WriteFile(t, work, "archive", old))
	same(t, "what we make of GNU's own format", ours, lab.DescribeTree(t, gnus))
}

func TestAVastHoleCostsNothing(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	lab.Sh(t, from, "truncate -s 4T vast; echo end >>vast")
	var archive bytes.Buffer
	packed := must(Pack(t.Context(), &archive, from, Plain, Compression{Method: None}))(t)
	must(Unpack(t.Context(), to, &archive, Plain, packed.TarBytes))(t)
	if got := lab.Sh(t, to, "stat -c %s vast; tail -c 4 vast"); got != "4398046511108\nend\n" || packed.TarBytes > 1<<20 {
		t.Errorf("got %q from %+v", got, packed)
	}
}

// mounted returns a folder with a file system of its own.
func mounted(t *testing.T, script string) string {
	t.Helper()
	if os.Geteuid() != 0 {
		lab.Missing(t, "mounting takes root")
	}
	dir := t.TempDir()
	if said, err := exec.Command("sh", "-ec", `cd $1; mkdir top; `+script+" top", "sh", dir).CombinedOutput(); err != nil {
		lab.Missing(t, "no file system: %s", said)
	}
	t.Cleanup(func() { _ = unix.Unmount(filepath.Join(dir, "top"), unix.MNT_DETACH) })
	return filepath.Join(dir, "top")
}

func TestACopySharesBlocksWhereItCan(t *testing.T) {
	for reflinks, script := range map[bool]string{
		true:  "truncate -s 300M disk; mkfs.xfs -q -m reflink=1 disk; mount -o loop disk",
		false: "mount -t tmpfs small",
	} {
		top := mounted(t, script)
		lab.Sh(t, top, "mkdir from to; head -c 8M /dev/urandom >from/big; : >from/empty; sync -f .")
		free := func() int64 {
			var fs unix.Statfs_t
			lab.Check(t, unix.Statfs(top, &fs))
			return int64(fs.Bfree) * fs.Bsize
		}
		before := free()
		stats := must(Copy(t.Context(), filepath.Join(top, "to"), filepath.Join(top, "from"), Exact))(t)
		if taken := before - free(); stats.Reflinked != reflinks || taken < 1<<20 != reflinks || stats.Bytes != 8<<20 {
			t.Errorf("%s: %+v took %d bytes", script, stats, taken)
		}
		lab.Sh(t, top, "cmp from/big to/big; echo changed | dd of=to/big conv=notrunc; if cmp from/big to/big; then exit 1; fi")
	}
}

func TestAFullDiskIsNotTheArchivesFault(t *testing.T) {
	top := mounted(t, "mount -t tmpfs -o size=64k small")
	_, err := Unpack(t.Context(), top, bytes.NewReader(forge(file("big", 1<<20))), Exact, 1<<30)
	if !errors.Is(err, unix.ENOSPC) || api.CodeOf(err) != "" {
		t.Errorf("got %v", err)
	}
}

func TestPlainPlantsNothing(t *testing.T) {
	to, sly := t.TempDir(), file("dir/sly", 1)
	sly.Mode, sly.Uid, sly.PAXRecords = 0o6777, 4242, map[string]string{"SCHILY.xattr.user.a": "b"}
	must(Unpack(t.Context(), to, bytes.NewReader(forge(&tar.Header{Name: "dir/", Mode: 0o3777}, sly)), Plain, 1<<20))(t)
	want := fmt.Sprintf("700 %d\n600 %[1]d\n", os.Getuid())
	if got := lab.Sh(t, to, `find dir -printf '%m %U\n'; getfattr -d dir/sly`); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCheck(t *testing.T) {
	dir := t.TempDir()
	lab.Sh(t, dir, "mkdir -p data/system data/local usr/local; : >file")
	for name, want := range map[string]string{"data": "", "usr": "not an Android's /data", "file": "has no folder", "absent": "has no folder"} {
		if err := Check(filepath.Join(dir, name)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestClearShaderCachesStaysInside(t *testing.T) {
	dir := t.TempDir()
	lab.Sh(t, dir, `mkdir -p data/user_de/0/app/code_cache outside/code_cache; ln -s "$PWD/outside" data/user_de/0/link
		touch outside/code_cache/com.android.skia.shaders_cache; cd data/user_de/0/app/code_cache; touch com.android.opengl.shaders_cache other`)
	lab.Check(t, ClearShaderCaches(filepath.Join(dir, "data")))
	if got := lab.Sh(t, dir, "find . -type f -printf '%f\n' | sort"); got != "com.android.skia.shaders_cache\nother\n" {
		t.Errorf("left: %s", got)
	}
	lab.Check(t, os.RemoveAll(filepath.Join(dir, "data", "user_de")))
	lab.Check(t, ClearShaderCaches(filepath.Join(dir, "data")))
}

func TestOnlyTheHostsAttributesMayBeLeftOut(t *testing.T) {
	for name, unpacks := range map[string]bool{"btrfs.compression": true, "unknown.kind": false} {
		archive := forge(&tar.Header{Name: "a", PAXRecords: map[string]string{xattrRecord + name: "zstd"}})
		if _, err := Unpack(t.Context(), t.TempDir(), bytes.NewReader(archive), Exact, 1<<20); (err == nil) != unpacks {
			t.Errorf("%s: %v", name, err)
		}
	}
}
