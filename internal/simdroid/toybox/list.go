package toybox

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

type entry struct {
	name string
	vfs.Info
}

func ls(_ context.Context, c *call) {
	names := slices.Sorted(slices.Values(c.operands))
	if len(names) == 0 {
		names = []string{"."}
	}
	var files, dirs []entry
	for _, name := range names {
		info, err := c.Stat(name)
		if err != nil || c.has("ld") && !c.has("L") {
			info, err = c.fs.Lstat(c.UID, c.Abs(name))
		}
		switch {
		case !c.check(name, err):
		case info.Mode.IsDir() && !c.has("d"):
			dirs = append(dirs, entry{name, info})
		default:
			files = append(files, entry{name, info})
		}
	}
	c.list(files)
	for i, dir := range dirs {
		if i+len(files) > 0 {
			c.Printf("\n")
		}
		if len(names) > 1 {
			c.Printf("%s:\n", dir.name)
		}
		c.listFolder(dir)
	}
}

func (c *call) listFolder(dir entry) {
	infos, err := c.fs.ReadDir(c.UID, dir.Path)
	if !c.check(dir.name, err) {
		return
	}
	var entries []entry
	if c.has("a") {
		parent, _ := c.fs.Stat(vfs.Root, path.Dir(dir.Path))
		entries = []entry{{".", dir.Info}, {"..", parent}}
	}
	var total int64
	for _, info := range infos {
		if c.has("aA") || info.Name()[0] != '.' {
			entries = append(entries, entry{info.Name(), info})
			total += (info.Size + 4095) / 4096 * 4
		}
	}
	if c.has("ln") {
		c.Printf("total %d\n", total)
	}
	c.list(entries)
}

func (c *call) list(entries []entry) {
	owner := vfs.UserName
	if c.has("n") {
		owner = strconv.Itoa
	}
	ownerWidth, sizeWidth := 0, 0
	for _, e := range entries {
		ownerWidth, sizeWidth = max(ownerWidth, len(owner(e.UID))), max(sizeWidth, len(fmt.Sprint(e.Size)))
	}
	var b strings.Builder
	for _, e := range entries {
		if c.has("ln") {
			fmt.Fprintf(&b, "%s %d %-*s %-*s %*d %s ", modeString(e.Mode), links(e.Info), ownerWidth, owner(e.UID), ownerWidth, owner(e.UID),
				sizeWidth, e.Size, e.ModTime.In(c.machine.Now().Location()).Format("2006-01-02 15:04"))
			if e.Link != "" {
				e.name += " -> " + e.Link
			}
		}
		b.WriteString(e.name + "\n")
	}
	c.Printf("%s", b.String())
}

func links(info vfs.Info) int {
	if info.Mode.IsDir() {
		return 2
	}
	return 1
}

// kind returns a file's letter in `ls -l`, and its name in stat.
func kind(mode fs.FileMode) (letter, name string) {
	switch {
	case mode.IsDir():
		return "d", "directory"
	case mode&fs.ModeSymlink != 0:
		return "l", "symbolic link"
	case mode&fs.ModeDevice != 0:
		return "c", "character device"
	}
	return "-", "regular file"
}

func modeString(mode fs.FileMode) string {
	letter, _ := kind(mode)
	return letter + mode.Perm().String()[1:]
}

func stat(_ context.Context, c *call) {
	format := "  File: %n\n  Size: %s\t Blocks: %b\t IO Blocks: 512\t %F\n" +
		"Access: (0%a/%A)\tUid: ( %u/ %U)\tGid: ( %g/ %G)\nAccess: %y\nModify: %y\nChange: %y"
	if c.has("c") {
		format = c.value('c')
	}
	for _, name := range c.operands {
		info, err := c.fs.Lstat(c.UID, c.Abs(name))
		if c.has("L") {
			info, err = c.Stat(name)
		}
		if !c.check("'"+name+"'", err) {
			continue
		}
		_, what := kind(info.Mode)
		_, _ = strings.NewReplacer( // a failed write ends the process
			"%%", "%", "%n", name, "%s", fmt.Sprint(info.Size), "%b", fmt.Sprint((info.Size+4095)/4096*8), "%F", what,
			"%a", fmt.Sprintf("%o", info.Mode.Perm()), "%A", modeString(info.Mode), "%h", fmt.Sprint(links(info)),
			"%u", fmt.Sprint(info.UID), "%g", fmt.Sprint(info.UID), "%U", vfs.UserName(info.UID), "%G", vfs.UserName(info.UID),
			"%Y", fmt.Sprint(info.ModTime.Unix()), "%y", info.ModTime.In(c.machine.Now().Location()).Format("2006-01-02 15:04:05.000000000 -0700"),
		).WriteString(c.Stdout, format+"\n")
	}
}

func find(ctx context.Context, c *call) {
	roots, tests := c.operands, []string(nil)
	if i := slices.IndexFunc(roots, func(s string) bool { return strings.HasPrefix(s, "-") }); i >= 0 {
		roots, tests = roots[:i], roots[i:]
	}
	if len(roots) == 0 {
		roots = []string{"."}
	}
	pattern, letter, depth := "*", "", int64(math.MaxInt)
	for test := range slices.Chunk(tests, 2) {
		switch value := test[len(test)-1]; test[0] {
		case "-name":
			pattern = value
		case "-type":
			letter = strings.Replace(value, "f", "-", 1)
		case "-maxdepth":
			depth = c.size(value)
		default:
			c.failf("bad arg '%s'", test[0])
			return
		}
	}
	for _, root := range roots {
		top, err := c.fs.Lstat(c.UID, c.Abs(root))
		if !c.check("'"+root+"'", err) {
			continue
		}
		c.walk(ctx, root, top, func(name string, info vfs.Info) bool {
			if ok, _ := path.Match(pattern, info.Name()); ok && strings.HasPrefix(modeString(info.Mode), letter) {
				c.Printf("%s\n", name)
			}
			return name == root && depth > 0 || int64(strings.Count(name[len(strings.TrimSuffix(root, "/")):], "/")) < depth
		})
	}
}

func df(_ context.Context, c *call) {
	size, used := c.fs.Usage()
	row := func(device, mount string, size, used int64) []string {
		amount := func(n int64) string { return fmt.Sprint(n >> 10) }
		if c.has("h") {
			amount = func(n int64) string { return human(n, "") }
		}
		return []string{device, amount(size), amount(used), amount(size - used), fmt.Sprint((used*100+size-1)/size, "%"), mount}
	}
	system, data, shared := row("/dev/root", "/", 1<<20, 1<<20), row("/dev/block/dm-0", "/data", size, used), row("/dev/fuse", "/storage/emulated", size, used)
	rows := [][]string{{"Filesystem", "1K-blocks", "Used", "Available", "Use%", "Mounted on"}}
	if c.has("h") {
		rows[0][1], rows[0][3] = "Size", "Avail"
	}
	if len(c.operands) == 0 {
		rows = append(rows, system, data, shared)
	}
	for _, name := range c.operands {
		switch info, err := c.Stat(name); {
		case !c.check("'"+name+"'", err):
		case !vfs.Stored(info.Path):
			rows = append(rows, system)
		case strings.HasPrefix(info.Path, "/data"):
			rows = append(rows, data)
		default:
			rows = append(rows, shared)
		}
	}
	var w [5]int
	for _, r := range rows {
		for i := range w {
			w[i] = max(w[i], len(r[i]))
		}
	}
	for _, r := range rows {
		c.Printf("%-*s %*s %*s %*s %*s %s\n", max(w[0], 14), r[0], w[1], r[1], w[2], r[2], w[3], r[3], w[4], r[4], r[5])
	}
}

// human writes a size as 512, 4.0K or 12M.
func human(n int64, space string) string {
	value, unit := float64(n), -1
	for ; value >= 1000 && unit < 5; unit++ {
		value /= 1024
	}
	switch {
	case unit < 0 && space == "":
		return fmt.Sprint(n)
	case unit < 0:
		return fmt.Sprint(n, " B")
	case value < 10:
		return fmt.Sprintf("%.1f%s%c", value, space, "KMGTPE"[unit])
	}
	return fmt.Sprintf("%.0f%s%c", value, space, "KMGTPE"[unit])
}
