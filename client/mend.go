package client

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

const fixesPath = "/api/automation/fixes"

// LearnedFixes lists the fixes that runs have learned.
func (c *Client) LearnedFixes(ctx context.Context) (api.LearnedFixList, error) {
	return get[api.LearnedFixList](ctx, c, fixesPath, nil)
}

// ForgetFix deletes a learned fix, and returns it.
func (c *Client) ForgetFix(ctx context.Context, id string) (api.LearnedFixList, error) {
	return send[api.LearnedFixList](ctx, c, http.MethodDelete, fixesPath+"/"+segment(id), nil)
}

// ForgetAllFixes deletes every learned fix, and returns them.
func (c *Client) ForgetAllFixes(ctx context.Context) (api.LearnedFixList, error) {
	return send[api.LearnedFixList](ctx, c, http.MethodDelete, fixesPath, nil)
}

// RecoveryModel says whether the model that helps a stuck run can be asked.
func (c *Client) RecoveryModel(ctx context.Context) (api.RecoveryModel, error) {
	return get[api.RecoveryModel](ctx, c, "/api/automation/llm", nil)
}
