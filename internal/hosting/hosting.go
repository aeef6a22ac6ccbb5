package hosting

// Service is.
type Service struct{}
