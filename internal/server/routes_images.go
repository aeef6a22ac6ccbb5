package server

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// OneVersion is the path of a route about a version's image. It is exported as OneAndroid is.
type OneVersion struct {
	Version string `path:"version" doc:"A version of Android, from 9 to 16."`
}

type ensureQuery struct {
	OneVersion
	Update bool `query:"update" doc:"Ask the registry even if the image is here. One that has changed must then be accepted."`
}

type overlayUpload struct {
	OneVersion
	Filename string `query:"filename" doc:"For a raw body. Its ending says whether it is an archive or a certificate."`
}

type overlayFile struct {
	OneVersion
	Name string `path:"name"`
}

func (s *Server) addImageRoutes() {
	handle(s, route{id: "list-images", pattern: "GET /api/images", scope: api.ScopeRead, summary: "List images"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.ImageList, error) {
			return s.Images.List(ctx, caller)
		})
	handle(s, route{id: "ensure-image", pattern: "POST /api/images/{version}/ensure", scope: api.ScopeAdmin, status: http.StatusAccepted, summary: "Get the image of a version of Android"},
		func(ctx context.Context, caller *auth.Caller, in *ensureQuery) (api.TaskAnswer, error) {
			return taskAnswer(s.Images.Ensure(ctx, caller, in.Version, in.Update))
		})
	handle(s, route{id: "build-image", pattern: "POST /api/images/{version}/build", scope: api.ScopeAdmin, status: http.StatusAccepted, summary: "Layer a version's overlay on its image"},
		func(ctx context.Context, caller *auth.Caller, in *OneVersion) (api.TaskAnswer, error) {
			return taskAnswer(s.Images.Build(ctx, caller, in.Version))
		})
	handle(s, route{id: "add-to-overlay", pattern: "POST /api/images/{version}/overlay", scope: api.ScopeAdmin, upload: true, summary: "Add an archive or a certificate to a version's overlay"},
		func(ctx context.Context, caller *auth.Caller, in *overlayUpload) (api.ImageOverlay, error) {
			upload, err := exchangeOf(ctx).upload(&UploadQuery{Filename: in.Filename}, nil)
			if err != nil {
				return api.ImageOverlay{}, err
			}
			return s.Images.Add(ctx, caller, in.Version, upload.Name, upload.Size, upload.Body)
		})
	handle(s, route{id: "remove-from-overlay", pattern: "DELETE /api/images/{version}/overlay/{name}", scope: api.ScopeAdmin, summary: "Delete a file of a version's overlay"},
		func(_ context.Context, caller *auth.Caller, in *overlayFile) (api.ImageOverlay, error) {
			return s.Images.Remove(caller, in.Version, in.Name)
		})
	post(s, route{id: "accept-image", pattern: "POST /api/images/accept", scope: api.ScopeAdmin, summary: "Accept an image that has changed"}, s.Images.Accept)
}
