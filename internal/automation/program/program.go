// Package program stores trained programs.
package program

// Store is a folder of programs.
type Store struct{ dir string }

// NewStore returns the store in dir, which is made when first needed.
func NewStore(dir string) *Store { return &Store{dir: dir} }
