package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

const maxInstanceFile = 256 << 10

// instanceFile is an Android as the original Super Farm stored it.
type instanceFile struct {
	id   int
	path string
}

// instanceFiles lists those of a farm home, by id.
func instanceFiles(dir string) ([]instanceFile, error) {
	folder := filepath.Join(dir, "instances")
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(folder, err)
	}
	var files []instanceFile
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name(), "instance.yaml")
		id, notID := strconv.Atoi(entry.Name())
		if _, err := os.Stat(path); notID == nil && id >= 0 && id <= api.MaxID && !errors.Is(err, fs.ErrNotExist) {
			files = append(files, instanceFile{id, path})
		}
	}
	if files == nil {
		return nil, api.Errorf(api.CodeNotFound, "%s has no instances/ID/instance.yaml; name the home of the original Super Farm", dir)
	}
	slices.SortFunc(files, func(a, b instanceFile) int { return cmp.Compare(a.id, b.id) })
	return files, nil
}

func (f instanceFile) read() (spec api.Spec, err error) {
	data, err := textfile.ReadFile(f.path, maxInstanceFile)
	if err != nil {
		return spec, unreadable(f.path, err)
	}
	root, err := yamldoc.Parse(data, yamldoc.Limits{Bytes: maxInstanceFile})
	if err != nil {
		return spec, fmt.Errorf("%s: %w", f.path, err)
	}
	// The folder has the id, and the farm notes the time itself.
	root.Fields = slices.DeleteFunc(root.Fields, func(field yamldoc.Field) bool { return field.Key.Value == "id" || field.Key.Value == "created" })
	value, err := f.value("", reflect.TypeFor[api.Spec](), root)
	if err != nil {
		return spec, err
	}
	if data, err = json.Marshal(value); err != nil {
		return spec, err
	}
	err = json.Unmarshal(data, &spec)
	return spec, err
}

// value reads a node as the field with a dotted key and a type.
func (f instanceFile) value(key string, typ reflect.Type, n *yamldoc.Node) (any, error) {
	want := yamldoc.Scalar
	if kind := typ.Kind(); kind == reflect.Slice {
		want = yamldoc.List
	} else if kind == reflect.Map || kind == reflect.Struct {
		want = yamldoc.Map
	}
	switch {
	case n.Kind == yamldoc.Null:
		return nil, nil
	case n.Kind != want:
		return nil, f.mistake(n, fmt.Errorf("%s is %s; give %s", cmp.Or(key, "the file"), n.Kind, want))
	case want == yamldoc.Map:
		return f.fields(key, n)
	case want == yamldoc.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			var err error
			if items[i], err = f.value(key, typ.Elem(), item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case typ.Kind() == reflect.String:
		return n.Value, nil
	}
	value, err := specValue(key, typ, n.Value)
	return value, f.mistake(n, err)
}

func (f instanceFile) fields(group string, n *yamldoc.Node) (map[string]any, error) {
	if group != "" {
		group += "."
	}
	object := map[string]any{}
	for _, field := range n.Fields {
		path, typ, err := findSpecField(group + field.Key.Value)
		if err == nil && len(path) > 1 && group == "" {
			err = fmt.Errorf("write each part of %.60q on a line of its own", field.Key.Value)
		}
		if err != nil {
			return nil, f.mistake(field.Key, err)
		}
		if object[path[len(path)-1]], err = f.value(group+field.Key.Value, typ, field.Value); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// mistake places an error in the file. It is none of the command line, whatever err is.
func (f instanceFile) mistake(n *yamldoc.Node, err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(api.CodeValidation, "%s:%d:%d: %s", f.path, n.Line, n.Column, err.Error())
}
