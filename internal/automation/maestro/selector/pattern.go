package selector

// MaxPattern is the most bytes in a text or an id.
const MaxPattern = 8 << 10
