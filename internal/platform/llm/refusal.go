package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode"
)

// What servers say, each in its own words.
var (
	saysTooLong     = regexp.MustCompile(`(?i)context[ _](length|size|window)|prompt is too long`)
	saysNoTools     = regexp.MustCompile(`(?i)not support tools|tools.* not supported|requires --jinja|enable-auto-tool-choice`)
	saysNoImages    = regexp.MustCompile(`(?i)image input|not support (vision|image)|multimodal|image_url is only`)
	saysNoSchema    = regexp.MustCompile(`(?i)response_format|schema|structured output|grammar|invalid format|ChatRequest\.format`)
	saysNoRoom      = regexp.MustCompile(`(?i)max_tokens or model output limit was reached`)
	saysNoReasoning = regexp.MustCompile(`(?i)tools with reasoning_effort`)

	saysUnknownField = regexp.MustCompile(`(?i)unsupported|not support|unknown|unrecognized|not permitted|not allowed|deprecated|invalid temperature`)
)

// overloaded is Anthropic's status for a server that is busy.
const overloaded = 529

// invalid is a refusal of something in the request.
type invalid struct {
	error
	body []byte
}

func (i invalid) Unwrap() error { return i.error }

// noSchemaError is ErrNoSchema in the server's words.
type noSchemaError struct{ error }

func (n noSchemaError) Unwrap() []error { return []error{n.error, ErrNoSchema} }

func (c *Client) foreign() error {
	return fmt.Errorf("the model's server does not answer as %s does; check provider and base_url", c.Provider)
}

func (c *Client) refusal(resp *http.Response, body []byte) error {
	status, said := resp.StatusCode, complaint(body)
	err := c.explain(fmt.Sprint("answered ", status), cmp.Or(said, http.StatusText(status)))
	switch {
	case status/100 == 3:
		return errors.New("the model's server answered with a redirect, which is never followed; put the final address in base_url")
	case status == http.StatusForbidden && bytes.Contains(body, []byte(`"model_not_found"`)):
		return errors.New("the model's server answered 403: the key's project may not use this model; allow it there, or choose another")
	case status == http.StatusUnauthorized && bytes.Contains(body, []byte(`"signin_url"`)):
		return errors.New("the model's server answered 401: the model is in Ollama's cloud; run `ollama signin` on the server's machine")
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		// What it says then tends to quote a part of the key.
		return fmt.Errorf("the model's server answered %d; check the secret that api_key_secret names, which sf ai models key stores", status)
	case status == http.StatusNotFound && strings.Contains(said, "model"):
		return fmt.Errorf("%w; check model and base_url%s", err, c.howToGet())
	case status == http.StatusNotFound:
		return fmt.Errorf("%w; check provider and base_url", err)
	case bytes.Contains(body, []byte("insufficient_quota")):
		return fmt.Errorf("%w; the account has no credit left, so waiting will not help", err)
	case mayPass(resp, body):
		return busy{fmt.Errorf("%w; try again later", err), resp.Header.Get("Retry-After")}
	case status == http.StatusBadRequest || status == http.StatusUnprocessableEntity:
		return invalid{err, body}
	}
	return err
}

// mayPass reports whether the same request is worth sending again.
func mayPass(resp *http.Response, body []byte) bool {
	switch resp.StatusCode {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, overloaded:
		return true
	case http.StatusInternalServerError:
		// On OpenAI that is a passing fault. Local servers, which give requests no id, answer so to what they can never do.
		return resp.Header.Get("X-Request-Id") != "" && bytes.Contains(body, []byte(`"server_error"`))
	}
	return false
}

func complaint(value json.RawMessage) string {
	var decoded any
	_ = json.Unmarshal(value, &decoded)
	return wordsOf(decoded)
}

// wordsOf reads an error, which is a string on Ollama, an object on OpenAI, a
// list of those on Gemini, and a list of the fields at fault on Mistral.
func wordsOf(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case []any:
		if len(value) > 0 {
			return wordsOf(value[0])
		}
	case map[string]any:
		if said, ok := value["msg"].(string); ok && value["loc"] != nil {
			return fmt.Sprint(said, ": ", value["loc"])
		}
		return cmp.Or(wordsOf(value["error"]), wordsOf(value["message"]), wordsOf(value["detail"]))
	}
	return ""
}

// printable makes a server's words fit for an error.
func (c *Client) printable(said string) string {
	return strings.Join(strings.FieldsFunc(c.mask(said), func(r rune) bool { return !unicode.IsPrint(r) }), " ")
}

// explain quotes the server, and adds the fix if its words show one.
func (c *Client) explain(did, said string) error {
	said = c.printable(said)
	quote := fmt.Sprintf("the model's server %s: %.300s", did, said)
	switch {
	case saysTooLong.MatchString(said):
		return fmt.Errorf("%w (%s); num_ctx is %d, and should be what the model and its server take", ErrTooLong, quote, c.Context)
	case saysNoReasoning.MatchString(said):
		return fmt.Errorf("%s; take reasoning_effort out of the profile's extra, or choose another model", quote)
	case saysNoTools.MatchString(said):
		return fmt.Errorf("%s; choose a model that can call tools, or set the profile's tools to false", quote)
	case saysNoImages.MatchString(said):
		return fmt.Errorf("%s; choose a model that can read pictures, or set the profile's vision to false", quote)
	}
	return errors.New(quote)
}
