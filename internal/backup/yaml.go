package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/backup/archive"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

func readSpec(ctx context.Context, a *archive.Archive) (spec api.Spec, err error) {
	var text []byte
	err = a.Read(ctx, archive.SpecFile, func(r io.Reader) (err error) {
		text, err = io.ReadAll(r) // the manifest's check has bounded it
		return err
	})
	if err != nil {
		return spec, err
	}
	if spec, err = parseSpec(text); err != nil {
		return spec, a.Damaged(fmt.Errorf("its %s cannot be read: %.200s", archive.SpecFile, err.Error()))
	}
	return spec, nil
}

func parseSpec(text []byte) (spec api.Spec, err error) {
	text = textfile.Decode(text)
	// This refuses aliases and deep nesting, by which a small file grows.
	if _, err := yamldoc.Parse(text, yamldoc.Limits{Bytes: len(text), Depth: 4}); err != nil {
		return spec, err
	}
	return failure.Contain(func() (spec api.Spec, err error) {
		if err := yaml.UnmarshalWithOptions(text, &spec, yaml.Strict()); err != nil {
			return api.Spec{}, errors.New(yaml.FormatError(err, false, false))
		}
		return spec, nil
	})
}

// toYAML writes a value that is a JSON object as YAML. Mappings are blocks, and
// all else is as in JSON, so no text is taken for a number or a truth value.
func toYAML(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil || len(fields) == 0 {
		return []byte("{}\n"), err
	}
	var out bytes.Buffer
	writeBlock(&out, fields, "")
	return out.Bytes(), nil
}

func writeBlock(out *bytes.Buffer, fields map[string]json.RawMessage, indent string) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		key := []byte(name)
		if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") != "" || slices.Contains([]string{"", "null", "true", "false"}, name) {
			key, _ = json.Marshal(name) // any string can be
		}
		var inner map[string]json.RawMessage
		if json.Unmarshal(fields[name], &inner) == nil && len(inner) > 0 {
			fmt.Fprintf(out, "%s%s:\n", indent, escaped(key))
			writeBlock(out, inner, indent+"  ")
		} else {
			fmt.Fprintf(out, "%s%s: %s\n", indent, escaped(key), escaped(fields[name]))
		}
	}
}

// escaped escapes what JSON allows in a string and YAML does not.
func escaped(text []byte) string {
	var out strings.Builder
	for _, r := range string(text) {
		if r <= 0xffff && !unicode.IsPrint(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
