package tunnel

import (
	"errors"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// maxDetail bounds a fault's words, some of which a server may have chosen.
const maxDetail = 400

// FaultError is why a way out does not work.
type FaultError struct {
	Name api.TunnelFault
	// Detail is one line that gives the cause and the fix.
	Detail string
}

// Faultf returns a *FaultError.
func Faultf(name api.TunnelFault, format string, args ...any) error {
	detail := []rune(excerpt.Printable(fmt.Sprintf(format, args...)))
	return &FaultError{Name: name, Detail: string(detail[:min(len(detail), maxDetail)])}
}

func (f *FaultError) Error() string { return f.Detail }

// faultOf names any error. One without a name arose on this side of the tunnel.
func faultOf(err error) *FaultError {
	fault, named := errors.AsType[*FaultError](err)
	if !named {
		return faultOf(Faultf(api.FaultTun, "%v; if it lasts, restart the Android", err))
	}
	return fault
}
