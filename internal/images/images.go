package images

// Service is.
type Service struct{}
