package tools

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

func (d *Deps) writingTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolChange, "create_text_file", "Make a text file of up to 1 MiB. It never overwrites, and its folder must exist.", forFiles), d.createTextFile),
		tool.Typed(about(api.ToolChange, "edit_text_file", "Replace an exact text in a file, which keeps its line ends.", forFiles), d.editTextFile),
		tool.Typed(about(api.ToolChange, "create_directory", "Make one folder.", forFiles), d.createDirectory),
		tool.Typed(about(api.ToolChange, "upload_binary_file", "Make a file of up to 8 MiB, from one of data_base64, url and file, in a workdir that allows binary transfer.", forFiles, openWorld), d.uploadBinaryFile),
		tool.Typed(about(api.ToolDestructive, "delete_file", "Delete one file.", forFiles), d.remove(api.PathFile, "Delete the file")),
		tool.Typed(about(api.ToolDestructive, "delete_directory", "Delete one empty folder. stat_file gives its revision.", forFiles), d.remove(api.PathDirectory, "Delete the empty folder")),
	}
}

// changing prepares a change. Nobody is asked about one that could not be made.
func (d *Deps) changing(env tool.Env, f *file, verb string, c tree.Change) (*tool.Action, error) {
	if err := d.settle(env, f); err != nil {
		return nil, err
	}
	diff, err := d.Workdirs.Check(env.Caller, f.Workdir, c)
	if err != nil {
		return nil, tool.OwnWordsError{Err: err} // it quotes only the arguments
	}
	action := act(verb+" "+f.String(), nil, func(_ context.Context, env tool.Env) (tool.Result, error) {
		return written(d.Workdirs.Apply(env.Caller, f.Workdir, c))
	})
	action.Preview, action.Writes = diff, true
	return f.mark(action), nil
}

func written(e api.WorkdirEntry, err error) (tool.Result, error) {
	if e.Revision == "" {
		return tool.Result{Text: "It is deleted."}, err
	}
	return tool.Result{Text: "It is done. " + facts(e)}, err
}

type createFileArgs struct {
	file
	Content string `json:"content,omitempty" limit:"1048576" content:""`
}

func (d *Deps) createTextFile(_ context.Context, env tool.Env, a *createFileArgs) (*tool.Action, error) {
	return d.changing(env, &a.file, "Make the file", tree.Create(api.CreateFileRequest{WorkdirPath: api.WorkdirPath{Path: a.Path}, Content: a.Content}))
}

type revisionArgs struct {
	file
	ExpectedRevision string `json:"expected_revision" limit:"64" doc:"From read_text_file or stat_file"`
}

func (a revisionArgs) request() api.RevisionRequest {
	return api.RevisionRequest{WorkdirPath: api.WorkdirPath{Path: a.Path}, ExpectedRevision: a.ExpectedRevision}
}

type editArgs struct {
	revisionArgs
	OldText string `json:"old_text" limit:"1048576" content:"" empty:"" doc:"Empty only for an empty file"`
	NewText string `json:"new_text" limit:"1048576" content:"" empty:""`
	Count   int    `json:"count" default:"1" range:"1..1000" doc:"How often old_text occurs"`
}

func (d *Deps) editTextFile(_ context.Context, env tool.Env, a *editArgs) (*tool.Action, error) {
	return d.changing(env, &a.file, "Edit", tree.Edit(api.EditFileRequest{RevisionRequest: a.request(), OldText: a.OldText, NewText: a.NewText, Count: a.Count}))
}

func (d *Deps) createDirectory(_ context.Context, env tool.Env, a *file) (*tool.Action, error) {
	return d.changing(env, a, "Make the folder", tree.Mkdir(a.Path))
}

func (d *Deps) remove(kind api.PathKind, verb string) func(context.Context, tool.Env, *revisionArgs) (*tool.Action, error) {
	return func(_ context.Context, env tool.Env, a *revisionArgs) (*tool.Action, error) {
		return d.changing(env, &a.file, verb, tree.Delete(a.request(), kind))
	}
}

// link is the two ways to name a file on the web. Either may hold a key.
type link struct {
	URL  string            `json:"url,omitempty" limit:"8192" content:""`
	File map[string]string `json:"file,omitempty" limit:"8192" file:"" doc:"A file that the user attached"`
}

func (l link) address() (string, error) {
	if l.URL != "" && len(l.File) > 0 || len(l.File) > 0 && l.File["download_url"] == "" {
		return "", api.Errorf(api.CodeValidation, "give either url, or a file with its download_url")
	}
	return cmp.Or(l.URL, l.File["download_url"]), nil
}

type uploadArgs struct {
	file
	Data string `json:"data_base64,omitempty" limit:"11500000" content:""`
	link
}

func (d *Deps) uploadBinaryFile(_ context.Context, env tool.Env, a *uploadArgs) (_ *tool.Action, err error) {
	if err := d.settle(env, &a.file); err != nil {
		return nil, err
	}
	req := api.UploadFileRequest{WorkdirPath: api.WorkdirPath{Path: a.Path}}
	if req.URL, err = a.address(); err != nil {
		return nil, err
	}
	if req.Data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(a.Data, "=\r\n")); err != nil || a.Data == "" && req.URL == "" {
		return nil, api.Errorf(api.CodeValidation, "give the file's bytes in standard base64 as data_base64, or else url or file")
	}
	from, err := d.Workdirs.CheckUpload(env.Caller, a.Workdir, req)
	if err != nil {
		return nil, tool.OwnWordsError{Err: err}
	}
	summary := fmt.Sprintf("Make the file %s, of %d bytes", &a.file, len(req.Data))
	if from != "" {
		summary = fmt.Sprintf("Make the file %s, from %q", &a.file, from)
	}
	action := act(summary, nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		return written(d.Workdirs.Upload(ctx, env.Caller, a.Workdir, req))
	})
	action.Writes = true
	return a.mark(action), nil
}
