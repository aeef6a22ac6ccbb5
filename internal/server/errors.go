package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

// maxProblems is how many of a request's mistakes its refusal lists.
const maxProblems = 10

// answerError is api.ErrorBody as huma wants an error.
type answerError struct {
	Failure *api.Error `json:"error"`
}

// Schema makes the OpenAPI document show it as the type that clients know.
func (*answerError) Schema(r huma.Registry) *huma.Schema {
	return r.Schema(reflect.TypeFor[api.ErrorBody](), true, "")
}

func (e *answerError) Error() string  { return e.Failure.Message }
func (e *answerError) GetStatus() int { return e.Failure.Code.Status() }

// humaError is the answer for a service's error.
func (x *exchange) humaError(err error) *answerError {
	e := failure.Describe(err)
	if !x.body.whole() {
		x.w.Header().Set("Connection", "close") // or net/http would wait for the body before it answers
	}
	switch e.Code {
	case api.CodeInternal, api.CodeDiskFull:
		x.log.Error("a request failed", "route", x.route.pattern, "error", e.Message)
	case api.CodeUnauthorized, api.CodeLeaseEnded:
		x.w.Header().Set("WWW-Authenticate", "Bearer")
	case api.CodeRateLimited:
		x.w.Header().Set("Retry-After", "60")
	}
	return &answerError{e}
}

// fail answers with an error. If the answer has begun it is cut off instead, so
// that no client takes half of it for the whole.
func (x *exchange) fail(err error) {
	if x.w.status != 0 {
		x.audit.Detail = "cut off: " + string(failure.Describe(err).Code)
		panic(http.ErrAbortHandler)
	}
	answer := x.humaError(err)
	x.w.Header().Del("Content-Disposition")
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(answer.GetStatus())
	_ = json.NewEncoder(x.w).Encode(answer) // it fails only if the client has left
}

// newHumaError words what huma found wrong with a request. It names each place
// and leaves out the value, which could be a token or a password.
func newHumaError(status int, message string, errs ...error) huma.StatusError {
	code := api.CodeInternal
	switch {
	case status == http.StatusUnprocessableEntity:
		code = api.CodeValidation
	case status < http.StatusInternalServerError:
		code = api.CodeBadRequest
	}
	var problems []string
	for _, err := range errs[:min(len(errs), maxProblems)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			problems = append(problems, fmt.Sprintf("%.100s: %.300s", detail.Location, explain(detail.Message)))
		} else if err != nil {
			problems = append(problems, err.Error())
		}
	}
	if len(problems) == 0 {
		return &answerError{api.Errorf(code, "%s; /api/openapi.json describes each route", message)}
	}
	return &answerError{api.Errorf(code, "%s", strings.Join(problems, "; ")).With("problems", problems)}
}

func explain(message string) string {
	switch {
	case message == "unexpected property":
		return "there is no such field; /api/openapi.json lists them"
	case strings.HasPrefix(message, "invalid character"), strings.HasPrefix(message, "unexpected end of JSON"):
		return "this is not valid JSON (" + message + ")"
	}
	return message
}

func errorResponse(h huma.API) *huma.Response {
	schema := h.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[answerError](), true, "")
	return &huma.Response{Description: "Error", Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}
}
