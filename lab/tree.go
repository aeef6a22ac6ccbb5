package lab

import (
	"os"
	"os/exec"
	"testing"
)

const oddTree = `
mkdir -p odd; cd odd
mkdir -p system 'a b/closed' acl/inherits sticky empty
echo one >system/file; ln system/file 'a b/twin'; : >nothing; echo x >'a b/closed/in'
ln -s /system/lib64 absolute; ln -s ../../../etc/passwd upward; ln -s absent dangling; ln -P dangling dangling-too
long=$(printf 'd%.0s' $(seq 200)); mkdir -p $long/$long; echo deep >$long/$long/$long; ln $long/$long/$long long-twin; ln -s $long/$long/$long long-link
echo bytes >"$(printf 'latin\351\377')"; echo line >"$(printf 'two\nlines')"; echo both >"$long/$(printf '\351=é')"
truncate -s 1M hole sparse; echo middle >>sparse; truncate -s 3M sparse; echo tail >>sparse; cp sparse $long/sparse; truncate -s 4M $long/sparse
for i in 1 2 3 4 5 6 7 8 9; do echo $i | dd of=pieces bs=64k seek=$i conv=notrunc status=none; done
seq 100000 >numbers; echo p >capable; echo a >acl/file
chown -h 10042:20042 system system/file absolute; chown 4000000000:3000000 nothing; chown 1000:1023 . capable
chmod 2771 system; chmod 4755 system/file; chmod 500 'a b/closed'; chmod 1777 sticky; chmod 0 nothing
setfattr -n user.serial -v 7 system; setfattr -n 'user.a=b%3D' -v 0x00ff0a00 numbers; setfattr -n user.empty numbers
setfattr -n user.large -v "$(printf 'v%.0s' $(seq 900))" sparse; setfattr -h -n trusted.link -v 1 absolute
setfattr -n security.selinux -v 0x753a6f626a6563745f723a73797374656d5f646174615f66696c653a733000 system/file
setfattr -n security.capability -v 0x0100000200200000000000000000000000000000 capable
setfacl -m u:10057:rw,g:1023:r acl/file; setfacl -d -m g:1023:rwx acl
touch -hd '2020-01-02 03:04:05.123456789' system/file absolute system; touch -d '1969-07-20 20:17:40.25' nothing; touch -d @0 empty
`

const describeTree = `
export LC_ALL=C
find . \( -type d -printf '%p %m %U:%G %T@\n' \) -o -printf '%p %y %m %U:%G %n %s %T@ %l\n' | sort
find . -type f -exec cksum {} + | sort
find . -type f -size +100k -printf '%p %S\n' | awk '$2 < 0.5 { print $1, "has holes" }' | sort
find . -print0 | sort -z | xargs -0 getfattr -h -d -m - -e hex
`

// OddTree makes the folder odd in dir, with every kind of name, owner, mode, time,
// link, hole and extended attribute that an Android's /data may have.
func OddTree(t testing.TB, dir string) {
	t.Helper()
	if os.Geteuid() != 0 {
		Missing(t, "files of other owners take root")
	}
	Program(t, "setfacl")
	Program(t, "setfattr")
	Sh(t, dir, oddTree)
}

// DescribeTree returns all that a faithful copy of a folder shares with it, as GNU's tools see it.
func DescribeTree(t testing.TB, dir string) string {
	t.Helper()
	Program(t, "getfattr")
	return Sh(t, dir, describeTree)
}

// Sh runs a script in a folder, and returns its output.
func Sh(t testing.TB, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}
