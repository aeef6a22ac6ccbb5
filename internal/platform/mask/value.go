package mask

import "reflect"

// Value returns v with secrets masked in its strings, and leaves v as it is. It
// passes over strings of a named type, which are a program's own words, the keys
// of maps, and fields that are tagged mask:"no". v must not refer to itself.
func Value[T any](m *Masker, v T) T {
	if m != nil {
		at := reflect.ValueOf(&v).Elem()
		if masked, changed := m.value(at); changed {
			at.Set(masked)
		}
	}
	return v
}

// value copies only what leads to a secret.
func (m *Masker) value(v reflect.Value) (out reflect.Value, changed bool) {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() {
			masked := m.Text(v.String())
			return reflect.ValueOf(masked), masked != v.String()
		}
	case reflect.Interface:
		return m.value(v.Elem())
	case reflect.Pointer:
		if inner, ok := m.value(v.Elem()); ok {
			out = reflect.New(v.Type().Elem())
			out.Elem().Set(inner)
		}
	case reflect.Struct:
		out = m.fields(v)
	case reflect.Slice:
		out = m.items(v)
	case reflect.Map:
		out = m.entries(v)
	default:
	}
	return out, out.IsValid()
}

func (m *Masker) fields(v reflect.Value) (out reflect.Value) {
	for i := range v.NumField() {
		if !v.Field(i).CanInterface() {
			continue
		}
		if inner, ok := m.value(v.Field(i)); ok && v.Type().Field(i).Tag.Get("mask") != "no" {
			if !out.IsValid() {
				out = reflect.New(v.Type()).Elem()
				out.Set(v)
			}
			out.Field(i).Set(inner)
		}
	}
	return out
}

func (m *Masker) items(v reflect.Value) (out reflect.Value) {
	for i := range v.Len() {
		if inner, ok := m.value(v.Index(i)); ok {
			if !out.IsValid() {
				out = reflect.AppendSlice(reflect.Zero(v.Type()), v)
			}
			out.Index(i).Set(inner)
		}
	}
	return out
}

func (m *Masker) entries(v reflect.Value) (out reflect.Value) {
	for key, value := range v.Seq2() {
		if inner, ok := m.value(value); ok {
			if !out.IsValid() {
				out = reflect.MakeMap(v.Type())
				for key, value := range v.Seq2() {
					out.SetMapIndex(key, value)
				}
			}
			out.SetMapIndex(key, inner)
		}
	}
	return out
}
