package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
	serverMetadataPath   = "/.well-known/oauth-authorization-server"
	// These three are where clients of the revision 2025-03-26 look without asking.
	authorizePath = "/authorize"
	tokenPath     = "/token"
	registerPath  = "/register"
	revokePath    = "/revoke"

	maxFormBytes = 16 << 10
)

var grantTypes = []string{"authorization_code", "refresh_token"}

// addOAuth mounts OAuth's endpoints. They translate, and the daemon decides.
func (d *door) addOAuth() {
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET " + resourceMetadataPath:           resourceMetadata,
		"GET " + resourceMetadataPath + mcpPath: resourceMetadata,
		"GET " + serverMetadataPath:             serverMetadata,
		"POST " + registerPath:                  d.register,
		"GET " + authorizePath:                  d.ask,
		"POST " + authorizePath:                 d.decide,
		"POST " + tokenPath:                     d.token,
		"POST " + revokePath:                    d.revoke,
	} {
		d.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeoutCause(r.Context(), requestLimit, errLate)
			defer cancel()
			r = r.WithContext(ctx)
			r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
			handler(w, r)
		})
	}
}

func resourceMetadata(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, map[string]any{
		"resource": baseURL(r) + mcpPath, "resource_name": "Super Farm", "authorization_servers": []string{baseURL(r)},
		"bearer_methods_supported": []string{"header"}, "scopes_supported": []api.Scope{api.ScopeAssistant},
	})
}

func serverMetadata(w http.ResponseWriter, r *http.Request) {
	base, none := baseURL(r), []string{"none"}
	writeJSON(w, http.StatusOK, map[string]any{
		"issuer": base, "authorization_endpoint": base + authorizePath, "token_endpoint": base + tokenPath,
		"registration_endpoint": base + registerPath, "revocation_endpoint": base + revokePath,
		"response_types_supported": []string{"code"}, "response_modes_supported": []string{"query"}, "grant_types_supported": grantTypes,
		"code_challenge_methods_supported": []string{"S256"}, "scopes_supported": []api.Scope{api.ScopeAssistant},
		"token_endpoint_auth_methods_supported": none, "revocation_endpoint_auth_methods_supported": none,
		"authorization_response_iss_parameter_supported": true,
	})
}

// register drops all other metadata, so no address in it is ever fetched or shown.
func (d *door) register(w http.ResponseWriter, r *http.Request) {
	var req api.OAuthRegistration
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &req) != nil {
		refuse(w, http.StatusBadRequest, "invalid_client_metadata", fmt.Sprintf("send a JSON object of up to %d bytes, with redirect_uris and client_name", maxFormBytes))
		return
	}
	req.RedirectURIs = append([]string{}, req.RedirectURIs...)
	made, err := reach(r.Context(), d.Revive, func() (api.OAuthClient, error) { return d.Farm.RegisterOAuthClient(r.Context(), req) })
	if err != nil {
		relayError(w, err)
		return
	}
	writeJSON(w, http.StatusCreated, map[string]any{
		"client_id": made.ID, "client_id_issued_at": time.Now().Unix(), "client_name": made.Name, "redirect_uris": made.RedirectURIs,
		"token_endpoint_auth_method": "none", "grant_types": grantTypes, "response_types": []string{"code"}, "scope": api.ScopeAssistant,
	})
}

func (d *door) token(w http.ResponseWriter, r *http.Request) {
	form, err := readForm(r)
	if err = cmp.Or(err, d.checkResource(form)); err != nil {
		relayError(w, err)
		return
	}
	user, _, _ := r.BasicAuth()
	req := api.OAuthExchange{
		GrantType: form.Get("grant_type"), ClientID: cmp.Or(form.Get("client_id"), user), RefreshToken: form.Get("refresh_token"),
		Code: form.Get("code"), CodeVerifier: form.Get("code_verifier"), RedirectURI: form.Get("redirect_uri"),
	}
	tokens, err := reach(r.Context(), d.Revive, func() (api.OAuthTokens, error) { return d.Farm.ExchangeOAuth(r.Context(), req) })
	if err != nil {
		relayError(w, err)
		return
	}
	writeJSON(w, http.StatusOK, tokens)
}

func (d *door) revoke(w http.ResponseWriter, r *http.Request) {
	form, err := readForm(r)
	if err == nil && form.Get("token") == "" {
		err = invalid("invalid_request", "token is missing")
	}
	if err == nil {
		_, err = reach(r.Context(), d.Revive, func() (any, error) { return nil, d.Farm.RevokeOAuthToken(r.Context(), form.Get("token")) })
	}
	if err != nil {
		relayError(w, err)
	}
}

// checkResource refuses a request for a token that is meant for another server.
func (d *door) checkResource(params url.Values) error {
	for _, resource := range params["resource"] {
		host, ok := strings.CutPrefix(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(resource), "/"), mcpPath), "http://")
		if !ok || !slices.Contains(d.hosts, host) {
			return invalid("invalid_target", "resource must be http://"+d.hosts[0]+mcpPath)
		}
	}
	return nil
}

// readForm reads the body alone, since an address ends up in logs.
func readForm(r *http.Request) (url.Values, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil || !strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "application/x-www-form-urlencoded") {
		return nil, invalid("invalid_request", fmt.Sprintf("send a form (application/x-www-form-urlencoded) of up to %d bytes", maxFormBytes))
	}
	return parseParams(string(body))
}

func parseParams(text string) (url.Values, error) {
	params, err := url.ParseQuery(text)
	if err != nil {
		return nil, invalid("invalid_request", "the parameters are not URL-encoded")
	}
	for name, values := range params {
		if len(values) > 1 && name != "resource" {
			return nil, invalid("invalid_request", "the parameter "+label(name)+" is given twice")
		}
	}
	return params, nil
}

func invalid(code, why string) error {
	return api.Errorf(api.CodeBadRequest, "%s", why).With(api.OAuthErrorKey, code)
}
