package datadir

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
)

// The format is POSIX's pax, with GNU tar's records for extended attributes and
// its sparse format 1.0. The package archive/tar cannot write the latter, and
// reads a hole as zeros, for as long as a forged one claims to be.

const blockSize = 512

// field is a place in a header.
type field struct{ start, size int }

var (
	fieldName     = field{0, 100}
	fieldMode     = field{100, 8}
	fieldUID      = field{108, 8}
	fieldGID      = field{116, 8}
	fieldSize     = field{124, 12}
	fieldTime     = field{136, 12}
	fieldChecksum = field{148, 8}
	fieldKind     = field{156, 1}
	fieldLink     = field{157, 100}
	fieldMagic    = field{257, 8}
	fieldPrefix   = field{345, 155}
)

const (
	magicPOSIX   = "ustar\x0000"
	kindRecords  = 'x'
	xattrRecord  = "SCHILY.xattr."
	selinuxLabel = "security.selinux"
)

// An equals sign would end the key of a record.
var (
	escapeXattr   = strings.NewReplacer("%", "%25", "=", "%3D")
	unescapeXattr = strings.NewReplacer("%25", "%", "%3D", "=")
)

type block [blockSize]byte

func (b *block) at(f field) []byte { return b[f.start : f.start+f.size] }

// putText reports whether the text fits.
func (b *block) putText(f field, text string) bool { return copy(b.at(f), text) == len(text) }

// putNumber reports whether the number fits, and else writes 0.
func (b *block) putNumber(f field, n int64) bool {
	fits := n >= 0 && n < 1<<(3*(f.size-1))
	if !fits {
		n = 0
	}
	for i := f.size - 2; i >= 0; i, n = i-1, n>>3 {
		b[f.start+i] = '0' + byte(n&7)
	}
	return fits
}

func (b *block) checksum() (sum int64) {
	for _, c := range b {
		sum += int64(c)
	}
	for _, c := range b.at(fieldChecksum) {
		sum += ' ' - int64(c)
	}
	return sum
}

func (b *block) seal(kind byte) []byte {
	b[fieldKind.start] = kind
	b.putText(fieldMagic, magicPOSIX)
	b.putNumber(fieldChecksum, b.checksum())
	return b[:]
}

// padding is what fills the last block of size bytes.
func padding(size int64) int { return int(-size & (blockSize - 1)) }

func pad(data []byte) []byte { return append(data, make([]byte, padding(int64(len(data))))...) }

// records is an extended header.
type records []byte

// add writes "LENGTH KEY=VALUE\n", in which the length counts its own digits.
func (r *records) add(key, value string) {
	rest := len(key) + len(value) + len(" =\n")
	length := rest + len(strconv.Itoa(rest+len(strconv.Itoa(rest))))
	*r = fmt.Appendf(*r, "%d %s=%s\n", length, key, value)
}

// header returns all that comes before an entry's content.
func header(e *entry) ([]byte, error) {
	var b block
	var extra records
	var sparseMap []byte
	name := "./" + e.name
	switch {
	case e.name == ".":
		name = "./"
	case e.kind == kindFolder:
		name += "/"
	case e.stored() < e.size:
		extra.add("GNU.sparse.major", "1")
		extra.add("GNU.sparse.minor", "0")
		extra.add("GNU.sparse.name", name)
		extra.add("GNU.sparse.realsize", strconv.FormatInt(e.size, 10))
		// Where a reader that knows no sparse files puts it.
		name, sparseMap = "./GNUSparseFile.0/"+path.Base(name), mapOf(e)
	}
	if !b.putText(fieldName, name) && sparseMap == nil {
		extra.add("path", name)
	}
	link := e.link
	if e.kind == kindHardLink {
		link = "./" + link
	}
	if !b.putText(fieldLink, link) {
		extra.add("linkpath", link)
	}
	number := func(f field, key string, n int64) {
		if !b.putNumber(f, n) {
			extra.add(key, strconv.FormatInt(n, 10))
		}
	}
	b.putNumber(fieldMode, e.mode)
	number(fieldUID, "uid", int64(e.uid))
	number(fieldGID, "gid", int64(e.gid))
	number(fieldSize, "size", int64(len(sparseMap))+e.stored())
	if !b.putNumber(fieldTime, e.modified.Unix()) || e.modified.Nanosecond() != 0 {
		extra.add("mtime", formatTime(e.modified))
	}
	for _, x := range e.extended {
		extra.add(xattrRecord+escapeXattr.Replace(x.name), x.value)
	}
	if len(extra) > maxRecords {
		return nil, api.Errorf(api.CodeRefused, "%.200q in its data has over %d bytes of extended attributes; remove it", e.name, maxRecords)
	}
	return append(append(extra.blocks(), b.seal(e.kind)...), sparseMap...), nil
}

func (r records) blocks() []byte {
	if len(r) == 0 {
		return nil
	}
	var b block
	b.putText(fieldName, "./PaxHeader")
	for _, f := range []field{fieldMode, fieldUID, fieldGID, fieldTime} {
		b.putNumber(f, 0)
	}
	b.putNumber(fieldSize, int64(len(r)))
	return pad(append(b.seal(kindRecords), r...))
}

// mapOf lists a sparse file's extents, and an empty one at its end, from which GNU tar takes its size.
func mapOf(e *entry) []byte {
	text := fmt.Appendf(nil, "%d\n", len(e.extents)+1)
	for _, x := range e.extents {
		text = fmt.Appendf(text, "%d\n%d\n", x.offset, x.length)
	}
	return pad(fmt.Appendf(text, "%d\n0\n", e.size))
}

func formatTime(t time.Time) string {
	seconds, nanos := t.Unix(), t.Nanosecond()
	if seconds < 0 && nanos > 0 {
		return fmt.Sprintf("-%d.%09d", -(seconds + 1), 1e9-nanos)
	}
	return fmt.Sprintf("%d.%09d", seconds, nanos)
}
