package tree

import "golang.org/x/sys/unix"

const asPassage = asFolder

func renameNew(dir int, from, to string) error {
	return unix.RenameatxNp(dir, from, dir, to, unix.RENAME_EXCL)
}
