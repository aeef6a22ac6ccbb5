package apk

import (
	"errors"
	"iter"
)

const (
	maxElements   = 20000
	maxDepth      = 32
	maxAttributes = 256
)

// element is a start tag in Android's binary XML.
type element struct{ tag, pool, ids block }

func (e element) attributes() iter.Seq[block] {
	return func(yield func(block) bool) {
		for i := range min(e.tag.u16(12), maxAttributes) {
			if !yield(e.tag.from(e.tag.u16(8) + i*e.tag.u16(10))) {
				return
			}
		}
	}
}

// attr returns the attribute with a resource id.
func (e element) attr(id uint32) value {
	for a := range e.attributes() {
		if e.ids.u32(4*int(a.u32(4))) == id {
			return newValue(a.u8(15), a.u32(16), e.pool)
		}
	}
	return value{}
}

// named returns an attribute that has no namespace.
func (e element) named(name string) value {
	for a := range e.attributes() {
		if int32(a.u32(0)) == -1 && e.pool.string(a.u32(4)) == name {
			return newValue(a.u8(15), a.u32(16), e.pool)
		}
	}
	return value{}
}

// walkXML calls visit for each element, with a path such as "/manifest/uses-sdk".
func walkXML(data block, visit func(path string, e element)) error {
	var e element
	paths, count := []string{""}, 0
	for kind, chunk := range data.body().chunks() {
		switch kind {
		case chunkStrings:
			e.pool = chunk
		case chunkResourceMap:
			e.ids = chunk.body()
		case chunkStartElement:
			if count++; count > maxElements || len(paths) > maxDepth {
				return errors.New("its manifest has too many elements")
			}
			e.tag = chunk.body()
			path := paths[len(paths)-1] + "/" + e.pool.string(e.tag.u32(4))
			paths = append(paths, path)
			visit(path, e)
		case chunkEndElement:
			if paths = paths[:max(len(paths)-1, 1)]; len(paths) == 1 {
				return nil
			}
		}
	}
	return errors.New("its manifest is cut short, or is not compiled XML")
}
