package tool

import (
	"reflect"
	"sync"
)

// Session is what tools remember of one conversation with an agent. Its zero value is ready.
type Session struct {
	kept sync.Map
}

// Kept returns the session's one value of type T, which guards its own fields.
func Kept[T any](s *Session) *T {
	value, _ := s.kept.LoadOrStore(reflect.TypeFor[T](), new(T))
	return value.(*T)
}
