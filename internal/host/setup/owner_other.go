//go:build !unix

package setup

import "io/fs"

func ownerOf(fs.FileInfo) int { return -1 }
