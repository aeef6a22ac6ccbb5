package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) permissionCommands() []*cobra.Command {
	request := func(args []string) api.PermissionRequest {
		return api.PermissionRequest{AppRequest: appRequest(args), Permission: optionalArg(args, 2, "")}
	}
	const names = "PERMISSION is a whole name, or its last part such as camera. Left out, it is all\nthe runtime permissions that the app asks for."
	return []*cobra.Command{{
		Use:     "permissions ID PACKAGE",
		Short:   "List what an app asks for, and what it has",
		Example: `sf app permissions 1 dev.superfarm.notes`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			list, err := a.farm.Permissions(ctx, atoi(args[0]), args[1])
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Permissions, "It asks for no permissions.", []string{"PERMISSION", "KIND", "GRANTED"}, func(p api.Permission) []any {
					return []any{p.Name, either(p.Runtime, "runtime", "install"), either(p.Granted, "yes", "no")}
				})
			})
		}),
	}, {
		Use:     "grant SELECTOR PACKAGE [PERMISSION]",
		Short:   "Give an app a permission",
		Long:    names,
		Example: `sf app grant all dev.superfarm.notes post_notifications`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.GrantPermission(ctx, request(args))
		}),
	}, {
		Use:     "revoke SELECTOR PACKAGE [PERMISSION]",
		Short:   "Take a permission from an app, which ends it",
		Long:    names,
		Example: `sf app revoke all dev.superfarm.notes`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.RevokePermission(ctx, request(args))
		}),
	}}
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}
