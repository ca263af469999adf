package document

import "context"

// withMappedMemory leaves the engine's memory on Go's heap.
func withMappedMemory(ctx context.Context) context.Context { return ctx }
