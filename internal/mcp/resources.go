package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superfarm/superfarm/api"
)

const (
	plainText     = "text/plain"
	androidPrefix = "farm://android/"
)

// addResources adds what are only other names for read tools, so that policy and masks hold for them too.
func (a *agent) addResources() {
	a.server.AddResource(&sdk.Resource{URI: "farm://status", Name: "status", Description: "The state of the farm.", MIMEType: plainText},
		func(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
			return a.read(ctx, req, "farm_status", nil)
		})
	a.server.AddResource(&sdk.Resource{URI: "farm://androids", Name: "androids", Description: "The farm's Androids.", MIMEType: plainText},
		func(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
			return a.read(ctx, req, "list_androids", nil)
		})
	a.server.AddResourceTemplate(&sdk.ResourceTemplate{URITemplate: androidPrefix + "{id}", Name: "android", Description: "One Android.", MIMEType: plainText},
		func(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
			id, err := strconv.Atoi(strings.TrimPrefix(req.Params.URI, androidPrefix))
			if err != nil {
				return nil, sdk.ResourceNotFoundError(req.Params.URI)
			}
			return a.read(ctx, req, "get_android", fmt.Appendf(nil, `{"id":%d}`, id))
		})
}

func (a *agent) read(ctx context.Context, req *sdk.ReadResourceRequest, tool string, arguments json.RawMessage) (*sdk.ReadResourceResult, error) {
	var result api.CallResult
	_, err := a.catalog(ctx)
	if err == nil {
		a.prepare(ctx)
		result, err = a.send(ctx, req.ClientInfo(), tool, arguments, maxWait)
	}
	switch {
	case err != nil:
		return nil, protocolError(jsonrpc.CodeInternalError, explain(err))
	case result.State != api.CallDone:
		return nil, protocolError(jsonrpc.CodeInvalidParams, result.Text)
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{Text: result.Text}}}, nil
}
