package datadir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// What GNU tar writes in its own format.
const (
	kindLongName  = 'L'
	kindLongLink  = 'K'
	kindOldSparse = 'S'
	kindGlobal    = 'g'

	oldExtentSize = 24
)

var (
	fieldOldExtents  = field{386, 4 * oldExtentSize}
	fieldMoreExtents = field{0, 21 * oldExtentSize} // of a block that follows
	fieldRealSize    = field{483, 12}
)

var (
	errHeader = errors.New("it is no tar archive, or a header in it is damaged")
	errSparse = errors.New("the map of a sparse file is damaged")
)

// tarReader reads entries. After each, its user reads the bytes of the extents from in.
type tarReader struct {
	in  io.Reader
	pad int // what follows those
}

// next returns the next entry, with its name as written, or nil at the end.
func (r *tarReader) next() (*entry, error) {
	if _, err := r.read(r.pad); err != nil {
		return nil, err
	}
	r.pad = 0
	extra := map[string]string{}
	for room := int64(maxRecords); ; {
		var b block
		if _, err := io.ReadFull(r.in, b[:]); err != nil {
			return nil, err
		}
		if b == (block{}) && len(extra) == 0 {
			return nil, r.end()
		}
		if parseNumber(b.at(fieldChecksum)) != b.checksum() {
			return nil, errHeader
		}
		kind, size := b[fieldKind.start], parseNumber(b.at(fieldSize))
		if !slices.Contains([]byte{kindRecords, kindGlobal, kindLongName, kindLongLink}, kind) {
			return r.entry(&b, extra)
		}
		if size < 0 || size > room {
			return nil, fmt.Errorf("an entry has over %d bytes of names and attributes", maxRecords)
		}
		room -= max(size, blockSize)
		data, err := r.read(int(size) + padding(size))
		if err != nil {
			return nil, err
		}
		switch data = data[:size]; kind {
		case kindLongName:
			extra["path"] = cutAtNUL(data)
		case kindLongLink:
			extra["linkpath"] = cutAtNUL(data)
		case kindRecords:
			if !parseRecords(string(data), extra) {
				return nil, errHeader
			}
		}
	}
}

func (r *tarReader) read(n int) ([]byte, error) {
	data := make([]byte, n)
	_, err := io.ReadFull(r.in, data)
	return data, err
}

// end reads the second of the two empty blocks. One alone is a header that was wiped.
func (r *tarReader) end() error {
	data, err := r.read(blockSize)
	if err == nil && block(data) != (block{}) {
		return errHeader
	}
	return err
}

func (r *tarReader) entry(b *block, extra map[string]string) (e *entry, err error) {
	name := cutAtNUL(b.at(fieldName))
	if prefix := cutAtNUL(b.at(fieldPrefix)); prefix != "" && string(b.at(fieldMagic)) == magicPOSIX {
		name = prefix + "/" + name
	}
	number := func(f field, key string) int64 {
		if text := extra[key]; text != "" {
			return parseDecimal(text)
		}
		return parseNumber(b.at(f))
	}
	uid, gid, size, mode := number(fieldUID, "uid"), number(fieldGID, "gid"), number(fieldSize, "size"), parseNumber(b.at(fieldMode))
	modified, ok := parseTime(cmp.Or(extra["mtime"], strconv.FormatInt(parseNumber(b.at(fieldTime)), 10)))
	if !ok || min(uid, gid, size, mode) < 0 || max(uid, gid) >= math.MaxUint32 {
		return nil, errHeader
	}
	e = &entry{
		name: cmp.Or(extra["GNU.sparse.name"], extra["path"], name), kind: cmp.Or(b[fieldKind.start], kindFile),
		link:       cmp.Or(extra["linkpath"], cutAtNUL(b.at(fieldLink))),
		attributes: attributes{mode: mode & 0o7777, uid: int(uid), gid: int(gid), modified: modified},
	}
	if e.extended, err = extendedOf(extra); err != nil {
		return nil, fmt.Errorf("%.200q: %w", e.name, err)
	}
	if e.kind != kindFile && e.kind != kindOldSparse {
		if size != 0 {
			return nil, errHeader
		}
		return e, nil
	}
	r.pad = padding(size)
	return e, r.layout(e, b, extra, size)
}

// layout finds where in a file its size stored bytes belong.
func (r *tarReader) layout(e *entry, b *block, extra map[string]string, size int64) (err error) {
	switch {
	case e.kind == kindOldSparse:
		e.kind, e.size = kindFile, parseNumber(b.at(fieldRealSize))
		e.extents, err = r.oldMap(b)
	case extra["GNU.sparse.major"] == "1" && extra["GNU.sparse.minor"] == "0":
		var taken int64
		e.extents, taken, err = r.newMap()
		e.size, size = parseDecimal(extra["GNU.sparse.realsize"]), size-taken
	case extra["GNU.sparse.major"] != "" || extra["GNU.sparse.size"] != "":
		return errors.New("it has a sparse file in another format than 1.0; make it again without tar's --sparse-version")
	default:
		e.size, e.extents = size, []extent{{0, size}}
	}
	if err != nil {
		return err
	}
	var end int64
	for _, x := range e.extents {
		if x.offset < end || x.length < 0 || x.offset > e.size || x.length > e.size-x.offset {
			return errSparse
		}
		end = x.offset + x.length
	}
	if e.size < 0 || e.stored() != size {
		return errSparse
	}
	e.extents = slices.DeleteFunc(e.extents, func(x extent) bool { return x.length == 0 })
	return nil
}

// oldMap reads extents from the header, and from further blocks while the byte after them says so.
func (r *tarReader) oldMap(b *block) (extents []extent, err error) {
	for f := fieldOldExtents; len(extents) <= maxExtents; f = fieldMoreExtents {
		for pair := range slices.Chunk(b.at(f), oldExtentSize) {
			if pair[0] != 0 {
				extents = append(extents, extent{parseNumber(pair[:oldExtentSize/2]), parseNumber(pair[oldExtentSize/2:])})
			}
		}
		if b[f.start+f.size] == 0 {
			return extents, nil
		}
		if _, err := io.ReadFull(r.in, b[:]); err != nil {
			return nil, err
		}
	}
	return nil, errSparse
}

// newMap reads the lines of numbers that come before a file's content, in whole blocks.
func (r *tarReader) newMap() (extents []extent, taken int64, err error) {
	var text []byte
	line := func() int64 {
		for err == nil {
			if digits, rest, whole := bytes.Cut(text, []byte("\n")); whole || len(text) > 20 {
				text = rest
				return parseDecimal(string(digits))
			}
			var more []byte
			more, err = r.read(blockSize)
			text, taken = append(text, more...), taken+blockSize
		}
		return invalid
	}
	count := line()
	if count < 0 || count > maxExtents {
		return nil, 0, cmp.Or(err, errSparse)
	}
	for range count {
		x := extent{line(), line()}
		if min(x.offset, x.length) < 0 {
			return nil, 0, cmp.Or(err, errSparse)
		}
		extents = append(extents, x)
	}
	return extents, taken, nil
}

func parseRecords(text string, into map[string]string) bool {
	for text != "" {
		digits, _, _ := strings.Cut(text, " ")
		length := parseDecimal(digits)
		if length < int64(len(digits))+2 || length > int64(len(text)) || text[length-1] != '\n' {
			return false
		}
		key, value, ok := strings.Cut(text[len(digits)+1:length-1], "=")
		if !ok {
			return false
		}
		into[key], text = value, text[length:]
	}
	return true
}

// extendedOf gathers the extended attributes. GNU tar's --selinux and --acls have records of their own.
func extendedOf(extra map[string]string) ([]xattr, error) {
	values := map[string]string{}
	if label := extra["RHT.security.selinux"]; label != "" {
		values[selinuxLabel] = label + "\x00"
	}
	for key, value := range extra {
		if name, ok := strings.CutPrefix(key, xattrRecord); ok {
			values[unescapeXattr.Replace(name)] = value
		}
	}
	for _, kind := range []string{"access", "default"} {
		if name, text := "system.posix_acl_"+kind, extra["SCHILY.acl."+kind]; text != "" && values[name] == "" {
			acl, err := parseACL(text)
			if err != nil {
				return nil, err
			}
			values[name] = acl
		}
	}
	var all []xattr
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, xattr{name, values[name]})
	}
	return all, nil
}

// invalid is what text that is no number parses to.
const invalid = math.MinInt64

func parseDecimal(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return invalid
	}
	return n
}

// parseNumber reads a field: octal, or after a first bit that is set, two's complement.
func parseNumber(data []byte) int64 {
	if data[0]&0x80 == 0 {
		n, err := strconv.ParseUint(cmp.Or(strings.Trim(string(data), " \x00"), "0"), 8, 63)
		if err != nil {
			return invalid
		}
		return int64(n)
	}
	n := int64(int8(data[0]<<1) >> 1)
	for _, c := range data[1:] {
		if n<<8>>8 != n {
			return invalid
		}
		n = n<<8 | int64(c)
	}
	return n
}

func parseTime(text string) (time.Time, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	seconds, nanos := parseDecimal(whole), parseDecimal((fraction + "000000000")[:9])
	if seconds == invalid || nanos < 0 {
		return time.Time{}, false
	}
	if whole[0] == '-' {
		nanos = -nanos
	}
	return time.Unix(seconds, nanos), true
}

func cutAtNUL(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}
