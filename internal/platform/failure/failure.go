// Package failure gives any error the code and wording that users see.
package failure

import (
	"context"
	"errors"
	"syscall"

	"github.com/superfarm/superfarm/api"
)

// sqliteFull is SQLITE_FULL, the primary result code for a disk with no room.
const sqliteFull = 13

// Describe returns err as an API error. The message keeps whatever context was
// wrapped around an *api.Error, and an error of no known kind is internal.
func Describe(err error) *api.Error {
	if known, ok := errors.AsType[*api.Error](err); ok {
		if known.Message == err.Error() {
			return known
		}
		return &api.Error{Code: known.Code, Message: err.Error(), Detail: known.Detail}
	}
	switch {
	case diskFull(err):
		return api.Errorf(api.CodeDiskFull, "the disk that holds the farm home is full; free some space and try again (%w)", err)
	case errors.Is(err, context.DeadlineExceeded):
		return api.Errorf(api.CodeTimeout, "timed out (%w)", err)
	case errors.Is(err, context.Canceled):
		return api.Errorf(api.CodeCancelled, "cancelled")
	default:
		return api.Errorf(api.CodeInternal, "%w", err)
	}
}

// Result words the end of some work on one Android.
func Result(detail string, err error) api.Result {
	if err == nil {
		return api.Result{OK: true, Detail: detail}
	}
	e := Describe(err)
	return api.Result{Detail: e.Message, Code: e.Code}
}

func diskFull(err error) bool {
	var coded interface{ Code() int }
	if errors.As(err, &coded) && coded.Code()&0xff == sqliteFull {
		return true
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
