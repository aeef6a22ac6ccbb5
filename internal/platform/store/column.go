package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// Now returns the time as precisely as the database keeps it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// JSON is a query argument or a scan target for a column that holds V as JSON.
// To scan, V is a pointer; NULL leaves what it points to alone.
type JSON struct{ V any }

// Value implements driver.Valuer.
func (j JSON) Value() (driver.Value, error) {
	if j.V == nil {
		return nil, nil
	}
	text, err := json.Marshal(j.V)
	return string(text), err
}

// Scan implements sql.Scanner.
func (j JSON) Scan(column any) error {
	switch column := column.(type) {
	case nil:
		return nil
	case string:
		return json.Unmarshal([]byte(column), j.V)
	default:
		return fmt.Errorf("a JSON column holds a %T", column)
	}
}

// Time is a query argument or a scan target for a column of Unix milliseconds,
// in which 0 stands for the zero time.
type Time struct{ V *time.Time }

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	if t.V.IsZero() {
		return int64(0), nil
	}
	return t.V.UnixMilli(), nil
}

// Scan implements sql.Scanner.
func (t Time) Scan(column any) error {
	ms, ok := column.(int64)
	if !ok {
		return fmt.Errorf("a time column holds a %T", column)
	}
	*t.V = time.Time{}
	if ms != 0 {
		*t.V = time.UnixMilli(ms).UTC()
	}
	return nil
}
