package server

import (
	"reflect"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

// tellPassedOver names, in a header, the Androids that an action's selector picks
// and its answer lacks because others hold them. It follows noteAnswer.
func (s *Server) tellPassedOver(x *exchange, in, answer any) {
	if _, waits := answer.(api.LeaseAnswer); waits || !x.changes() || len(x.audit.Androids) == 0 {
		return
	}
	text := selectorOf(reflect.ValueOf(in))
	if text == "" {
		return
	}
	passed := slices.DeleteFunc(s.Farm.PassedOver(x.caller, text), func(id int) bool { return slices.Contains(x.audit.Androids, id) })
	if len(passed) > 0 {
		x.w.Header().Set(api.PassedOverHeader, selector.Of(passed))
	}
}

// selectorOf returns the selector in a route's query or body, so that no route can forget it.
func selectorOf(in reflect.Value) string {
	if in = reflect.Indirect(in); in.Kind() != reflect.Struct {
		return ""
	}
	if field := in.FieldByName("Selector"); field.Kind() == reflect.String {
		return field.String()
	}
	return selectorOf(in.FieldByName("Body"))
}
