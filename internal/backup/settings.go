package backup

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// settingsText returns the settings that differ from their defaults, without the
// file's comments. Unless secrets are wanted, it lacks what models are sent
// besides their key, and each address with a query, since people put keys there too.
func (s *Service) settingsText(secrets bool) ([]byte, error) {
	values := s.opts.Admin.Config.Values(true)
	if ai, _ := values["ai"].(map[string]any); !secrets {
		models, _ := ai["models"].(map[string]any)
		for _, model := range models {
			fields, _ := model.(map[string]any)
			delete(fields, "headers")
			delete(fields, "extra")
		}
	}
	if !secrets {
		dropQueries(values)
	}
	return toYAML(values)
}

func dropQueries(values map[string]any) {
	for name, value := range values {
		if inner, nested := value.(map[string]any); nested {
			dropQueries(inner)
		} else if text, _ := value.(string); strings.HasSuffix(name, "_url") && strings.Contains(text, "?") {
			delete(values, name)
		}
	}
}

// setting is what is taken or left as one: a key, or an entry such as a gateway.
type setting struct {
	path  []string
	value any
}

func (s setting) key() string { return strings.Join(s.path, ".") }

// among reports whether the setting is one of some, or lies below one.
func (s setting) among(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(s.key()+".", key+".") })
}

func (s setting) patch() map[string]any {
	value := s.value
	for _, name := range slices.Backward(s.path) {
		value = map[string]any{name: value}
	}
	return value.(map[string]any)
}

func flatten(path []string, values map[string]any, known []api.Setting) (all []setting) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		one := setting{append(slices.Clone(path), name), values[name]}
		inner, nested := one.value.(map[string]any)
		if nested && slices.ContainsFunc(known, func(k api.Setting) bool { return strings.HasPrefix(k.Key+".", one.key()+".") }) {
			all = append(all, flatten(one.path, inner, known)...)
		} else {
			all = append(all, one)
		}
	}
	return all
}

// settings takes each that this farm has left at its default, by the API's road.
func (m *merge) settings(context.Context) error {
	file := config.OpenAnyway(m.dir.Path(settingsFile))
	theirs, ours := flatten(nil, file.Values(true), config.Settings()), flatten(nil, m.opts.Admin.Config.Values(true), config.Settings())
	m.farmNetwork, m.farmPrefix = file.Current().Network.Mode, file.Current().Docker.NamePrefix
	if err := file.Problem(); err != nil {
		m.note("setting", settingsFile, errors.New(strings.ReplaceAll(err.Error(), m.dir.Path(settingsFile), settingsFile)))
	}
	var wanted []setting
	for _, one := range theirs {
		switch i := slices.IndexFunc(ours, func(o setting) bool { return o.key() == one.key() }); {
		case i >= 0 && reflect.DeepEqual(ours[i].value, one.value):
			m.skip("setting", one.key(), "the farm has the same")
		case i >= 0:
			m.skip("setting", one.key(), "the farm has its own")
		case one.among(localSettings):
			m.drop("setting", one.key(), "it belongs to one machine; if it is wanted here, use `sf config set`")
		case !m.sealed && !m.req.RestoreConfig:
			m.drop("setting", one.key(), "safe mode; --restore-config takes settings")
		case !m.trusted && !one.among(plainSettings):
			m.drop("setting", one.key(), "safe mode: it may choose code, traffic or what is kept; --trust with --restore-config takes it")
		default:
			wanted = append(wanted, one)
		}
	}
	takeAll(m, "setting", wanted, setting.key, func(one setting) error {
		_, err := m.opts.Admin.ChangeSettings(m.caller, one.patch())
		return err
	})
	return nil
}
