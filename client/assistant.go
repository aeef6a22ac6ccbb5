package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/superfarm/superfarm/api"
)

const conversationsPath = "/api/ai/conversations"

func conversationPath(id string) string { return conversationsPath + "/" + segment(id) }

// Conversations lists this token's conversations with the Assistant, or for an admin everyone's.
func (c *Client) Conversations(ctx context.Context) (api.ConversationList, error) {
	return get[api.ConversationList](ctx, c, conversationsPath, nil)
}

// NewConversation begins a conversation.
func (c *Client) NewConversation(ctx context.Context, r api.ConversationRequest) (api.Conversation, error) {
	return post[api.Conversation](ctx, c, conversationsPath, r)
}

// Conversation returns a conversation, with its entries after the first so many.
func (c *Client) Conversation(ctx context.Context, id string, after int) (api.Conversation, error) {
	return get[api.Conversation](ctx, c, conversationPath(id), query{"after": strconv.Itoa(after)})
}

// FollowConversation waits until a conversation differs from seen, or for 20 seconds,
// and returns it with the entries that seen did not have in their final form.
func (c *Client) FollowConversation(ctx context.Context, seen api.Conversation) (api.Conversation, error) {
	return get[api.Conversation](ctx, c, conversationPath(seen.ID), query{
		"after": strconv.Itoa(seen.Settled), "revision": strconv.FormatInt(seen.Revision, 10), "wait": "20",
	})
}

// SendMessage gives the Assistant a message, and returns the task in which it answers.
func (c *Client) SendMessage(ctx context.Context, id, text string) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, conversationPath(id)+"/messages", api.MessageRequest{Text: text}))
}

// CancelAnswer ends the turn that is running, if any, and withdraws its pending request for approval.
func (c *Client) CancelAnswer(ctx context.Context, id string) (api.Conversation, error) {
	return post[api.Conversation](ctx, c, conversationPath(id)+"/cancel", nil)
}

// RemoveConversation cancels and deletes a conversation.
func (c *Client) RemoveConversation(ctx context.Context, id string) (api.Conversation, error) {
	return send[api.Conversation](ctx, c, http.MethodDelete, conversationPath(id), nil)
}
