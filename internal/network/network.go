package network

// Service is.
type Service struct{}
