package datadir

import (
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// aclTags are the kernel's tags. That of a named user or group is twice the owner's.
var aclTags = map[string]uint16{"user": 0x01, "group": 0x04, "mask": 0x10, "other": 0x20}

var aclLine = regexp.MustCompile(`^(user|group|mask|other):(\d*):([r-][w-][x-])(\s|$)`)

// parseACL turns an ACL as text into the kernel's extended attribute. It refuses
// the names of users, which mean something only on the machine that wrote them.
func parseACL(text string) (string, error) {
	const version = 2
	acl := binary.LittleEndian.AppendUint32(nil, version)
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == ',' }) {
		parts := aclLine.FindStringSubmatch(line)
		if parts == nil {
			return "", fmt.Errorf("its ACL %.60q is not in numbers; make the archive with tar's --xattrs-include='*'", line)
		}
		tag, id := aclTags[parts[1]], uint64(math.MaxUint32)
		if parts[2] != "" {
			tag *= 2
			id, _ = strconv.ParseUint(parts[2], 10, 32) // the kernel refuses what one too large becomes
		}
		var access uint16
		for i, c := range parts[3] {
			if c != '-' {
				access |= 4 >> i
			}
		}
		acl = binary.LittleEndian.AppendUint16(acl, tag)
		acl = binary.LittleEndian.AppendUint16(acl, access)
		acl = binary.LittleEndian.AppendUint32(acl, uint32(id))
	}
	return string(acl), nil
}
