// Package api holds the types that Super Farm's HTTP API sends and receives.
// The daemon, the Go client and the OpenAPI document all use these definitions.
package api

import (
	"errors"
	"fmt"
	"net/http"
)

// Code names a kind of failure. Programs branch on it; the message is for people.
type Code string

// The error codes.
const (
	CodeBadRequest        Code = "bad_request"
	CodeUnauthorized      Code = "unauthorized"
	CodeForbidden         Code = "forbidden"
	CodeCSRF              Code = "csrf"
	CodeImmutableSetting  Code = "immutable_setting"
	CodeNotFound          Code = "not_found"
	CodeMethodNotAllowed  Code = "method_not_allowed"
	CodeConflict          Code = "conflict"
	CodeBusy              Code = "busy"
	CodeOverCapacity      Code = "over_capacity"
	CodeNeedsForce        Code = "needs_force"
	CodeRefused           Code = "refused"
	CodeDeviceUnavailable Code = "device_unavailable"
	CodeH264Unavailable   Code = "h264_unavailable"
	CodeScreenOffline     Code = "screen_offline"
	CodeScreenBooting     Code = "screen_booting"
	CodeViewerLimit       Code = "viewer_limit"
	CodeTooLarge          Code = "too_large"
	CodeValidation        Code = "validation_error"
	CodeIdempotencyReused Code = "idempotency_key_reused"
	CodeRateLimited       Code = "rate_limited"
	CodeInternal          Code = "internal"
	CodeCommandFailed     Code = "command_failed"
	CodeScreenError       Code = "screen_error"
	CodeUnavailable       Code = "unavailable"
	CodeTimeout           Code = "timeout"
	CodeDiskFull          Code = "disk_full"
	// A request to a channel is not signed by its platform, is too old, or has come before.
	CodeBadSignature Code = "bad_signature"
	CodeStale        Code = "stale_request"
	CodeReplayed     Code = "replayed"
	// No Androids could serve a lease, its budget does not reach, its proof is
	// malformed or does not hold, it is over, or it waits for the farm's owner.
	CodeUnsatisfiable  Code = "unsatisfiable"
	CodeBudgetSpent    Code = "budget_spent"
	CodeBadContract    Code = "bad_contract"
	CodeUnproven       Code = "unproven"
	CodeLeaseEnded     Code = "lease_ended"
	CodeNeedsAttention Code = "needs_attention"
	// CodeCancelled and CodeInterrupted appear only in a task's results: the
	// task was cancelled, or the daemon stopped while it ran.
	CodeCancelled   Code = "cancelled"
	CodeInterrupted Code = "interrupted"
)

// Status returns the HTTP status that goes with c.
func (c Code) Status() int {
	switch c {
	case CodeBadRequest, CodeStale:
		return http.StatusBadRequest
	case CodeUnauthorized, CodeBadSignature, CodeLeaseEnded:
		return http.StatusUnauthorized
	case CodeForbidden, CodeCSRF, CodeImmutableSetting:
		return http.StatusForbidden
	case CodeNotFound:
		return http.StatusNotFound
	case CodeMethodNotAllowed:
		return http.StatusMethodNotAllowed
	case CodeConflict, CodeBusy, CodeOverCapacity, CodeNeedsForce, CodeRefused, CodeDeviceUnavailable, CodeCancelled,
		CodeH264Unavailable, CodeScreenOffline, CodeScreenBooting, CodeReplayed, CodeUnsatisfiable, CodeBudgetSpent, CodeNeedsAttention:
		return http.StatusConflict
	case CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case CodeValidation, CodeIdempotencyReused, CodeBadContract, CodeUnproven:
		return http.StatusUnprocessableEntity
	case CodeRateLimited:
		return http.StatusTooManyRequests
	case CodeCommandFailed, CodeScreenError:
		return http.StatusBadGateway
	case CodeUnavailable, CodeViewerLimit, CodeInterrupted:
		return http.StatusServiceUnavailable
	case CodeTimeout:
		return http.StatusGatewayTimeout
	case CodeDiskFull:
		return http.StatusInsufficientStorage
	default:
		return http.StatusInternalServerError
	}
}

// Error is a failure with a code. Its message names the cause and, where there
// is one, the fix.
type Error struct {
	Code    Code           `json:"code"`
	Message string         `json:"message"`
	Detail  map[string]any `json:"detail,omitempty"`

	cause error
}

// ErrorBody is the body of every HTTP answer that is not a success.
type ErrorBody struct {
	Error *Error `json:"error"`
}

// Errorf returns an Error with a formatted message. It wraps the operand of a %w verb.
func Errorf(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

// With adds a field to the error's detail and returns the error.
func (e *Error) With(key string, value any) *Error {
	if e.Detail == nil {
		e.Detail = map[string]any{}
	}
	e.Detail[key] = value
	return e
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error that Errorf wrapped, if any.
func (e *Error) Unwrap() error { return e.cause }

// CodeOf returns the code of the first Error in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
