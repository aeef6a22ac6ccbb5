package shell

// MemoryInUse returns how much of the allowance is taken.
func (s *System) MemoryInUse() int64 { return s.memory.Load() }

// TakeMemory shrinks the allowance to left bytes, so that tests reach its end soon.
func (s *System) TakeMemory(left int64) { s.memory.Store(maxMemory - left) }
