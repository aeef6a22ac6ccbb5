package apk

import (
	"iter"
	"slices"
	"sort"
	"strings"
)

// maxConfigs bounds the configurations searched for one resource.
const maxConfigs = 512

// table is resources.arsc.
type table struct {
	pool  block
	types map[uint32][]block // by the package and type of an id; one chunk a configuration
}

func readTable(data block) *table {
	t := &table{types: map[uint32][]block{}}
	if data.u16(0) != chunkTable {
		return t
	}
	for kind, chunk := range data.body().chunks() {
		if kind == chunkStrings {
			t.pool = chunk
		}
		if kind != chunkPackage {
			continue
		}
		for kind, inner := range chunk.body().chunks() {
			if key := uint32(chunk.u8(8)<<8 | inner.u8(8)); kind == chunkType && len(t.types[key]) < maxConfigs {
				t.types[key] = append(t.types[key], inner)
			}
		}
	}
	return t
}

// Where a type chunk has these fields of its configuration.
const configLanguage, configDensity = 28, 34

// values yields a resource's value in each configuration, with that one's chunk.
func (t *table) values(id uint32) iter.Seq2[block, value] {
	return func(yield func(block, value) bool) {
		for _, chunk := range t.types[id>>16] {
			entry := findEntry(chunk, int(id&0xffff))
			const complexEntry, compactEntry = 0x1, 0x8
			var v value
			switch flags := entry.u16(2); {
			case len(entry) == 0:
				continue
			case flags&compactEntry != 0:
				v = newValue(flags>>8, entry.u32(4), t.pool)
			case flags&complexEntry == 0:
				data := entry.from(entry.u16(0))
				v = newValue(data.u8(3), data.u32(4), t.pool)
			}
			if !yield(chunk, v) {
				return
			}
		}
	}
}

// lookup returns a resource's value for no particular language, or else the first.
func (t *table) lookup(id uint32) value {
	var first value
	for chunk, v := range t.values(id) {
		if chunk.u16(configLanguage) == 0 {
			return v
		}
		if first.kind == 0 {
			first = v
		}
	}
	return first
}

// bitmaps lists the files that a drawable has for its densities, the highest
// first. Those that are drawn from XML are left out.
func (t *table) bitmaps(id uint32) (names []string) {
	if alias := t.lookup(id); alias.kind == typeReference {
		id = alias.data
	}
	densities := map[string]int{}
	for chunk, v := range t.values(id) {
		if v.kind == typeString && !strings.HasSuffix(v.text, ".xml") {
			names, densities[v.text] = append(names, v.text), chunk.u16(configDensity)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return densities[b] - densities[a] })
	return names
}

// findEntry returns an entry of a type chunk, which has one of three indexes.
func findEntry(chunk block, index int) block {
	const sparse, offset16 = 0x1, 0x2
	offsets, entries, count := chunk.body(), chunk.from(int(chunk.u32(16))), int(chunk.u32(12))
	switch flags := chunk.u8(9); {
	case flags&sparse != 0:
		if i, ok := sort.Find(count, func(i int) int { return index - offsets.u16(4*i) }); ok {
			return entries.from(4 * offsets.u16(4*i+2))
		}
	case index >= count:
	case flags&offset16 == 0:
		return entries.from(int(int32(offsets.u32(4 * index))))
	case offsets.u16(2*index) != 0xffff:
		return entries.from(4 * offsets.u16(2*index))
	}
	return nil
}
