package excerpt

import "slices"

// Head keeps the first Limit bytes that are written to it. It is not safe for concurrent use.
type Head struct {
	Limit int
	kept  []byte
}

// Write never fails, so that a program which says too much is not stopped for it.
func (h *Head) Write(p []byte) (int, error) {
	h.kept = append(h.kept, p[:min(len(p), h.Limit-len(h.kept))]...)
	return len(p), nil
}

func (h *Head) String() string { return string(h.kept) }

// Tail is like Head, but keeps the last bytes.
type Tail struct {
	Limit int
	kept  []byte
}

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = slices.Delete(t.kept, 0, max(0, len(t.kept)-t.Limit))
	return len(p), nil
}

func (t *Tail) String() string { return string(t.kept) }
