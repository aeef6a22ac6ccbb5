package image

import "time"

// SetStall sets how long a pull may say nothing.
func (s *Store) SetStall(d time.Duration) { s.stall = d }
