//go:build unix

package document

import (
	"context"

	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"
)

// withMappedMemory gives the engine memory that grows in place and is returned at once. On Go's
// heap it is copied at each growth, and takes three times its limit.
func withMappedMemory(ctx context.Context) context.Context {
	return experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(func(_, most uint64) experimental.LinearMemory {
		memory, err := unix.Mmap(-1, 0, int(most), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err != nil {
			return mapped(make([]byte, most))
		}
		return mapped(memory)
	}))
}

type mapped []byte

func (m mapped) Reallocate(size uint64) []byte { return m[:size] }

// Free is harmless for memory that Mmap did not give.
func (m mapped) Free() { _ = unix.Munmap(m) }
