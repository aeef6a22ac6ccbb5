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
	saysTooLong  = regexp.MustCompile(`(?i)context[ _](length|size|window)|prompt is too long`)
	saysNoTools  = regexp.MustCompile(`(?i)not support tools|tools.* not supported|requires --jinja|enable-auto-tool-choice`)
	saysNoImages = regexp.MustCompile(`(?i)image input|not support (vision|image)|multimodal|image_url is only`)
)

func (c *Client) foreign() error {
	return fmt.Errorf("the model's server does not answer as %s does; check provider and base_url", c.Provider)
}

func (c *Client) refusal(resp *http.Response, body []byte) error {
	var answer struct{ Error json.RawMessage }
	_ = json.Unmarshal(body, &answer)
	status, said := resp.StatusCode, complaint(answer.Error)
	err := c.explain(fmt.Sprint("answered ", status), cmp.Or(said, complaint(body), http.StatusText(status)))
	switch {
	case status/100 == 3:
		return errors.New("the model's server answered with a redirect, which is never followed; put the final address in base_url")
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		// What it says then tends to quote a part of the key.
		return fmt.Errorf("the model's server answered %d; check the secret that api_key_secret names, which sf ai models key stores", status)
	case status == http.StatusNotFound && strings.Contains(said, "model"):
		return fmt.Errorf("%w; check model and base_url%s", err, c.howToGet())
	case status == http.StatusNotFound:
		return fmt.Errorf("%w; check provider and base_url", err)
	case bytes.Contains(body, []byte("insufficient_quota")):
		return fmt.Errorf("%w; the account has no credit left, so waiting will not help", err)
	case status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return busy{fmt.Errorf("%w; try again later", err), resp.Header.Get("Retry-After")}
	}
	return err
}

// complaint reads an error, which is a string on Ollama and an object elsewhere.
func complaint(value json.RawMessage) string {
	var plain string
	var nested struct{ Message string }
	_, _ = json.Unmarshal(value, &plain), json.Unmarshal(value, &nested)
	return cmp.Or(plain, nested.Message)
}

// explain quotes the server, and adds the fix if its words show one.
func (c *Client) explain(did, said string) error {
	said = strings.Join(strings.FieldsFunc(c.mask(said), func(r rune) bool { return !unicode.IsPrint(r) }), " ")
	quote := fmt.Sprintf("the model's server %s: %.300s", did, said)
	switch {
	case saysTooLong.MatchString(said):
		return fmt.Errorf("%w (%s); num_ctx is %d, and should be what the model and its server take", ErrTooLong, quote, c.Context)
	case saysNoTools.MatchString(said):
		return fmt.Errorf("%s; choose a model that can call tools, or set the profile's tools to false", quote)
	case saysNoImages.MatchString(said):
		return fmt.Errorf("%s; choose a model that can read pictures, or set the profile's vision to false", quote)
	}
	return errors.New(quote)
}
