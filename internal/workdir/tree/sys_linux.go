package tree

import "golang.org/x/sys/unix"

// asPassage opens a folder that may be entered and not listed.
const asPassage = unix.O_PATH | unix.O_DIRECTORY

func renameNew(dir int, from, to string) error {
	return unix.Renameat2(dir, from, dir, to, unix.RENAME_NOREPLACE)
}
