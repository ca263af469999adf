// Package recent remembers what was worked out from the large texts that were read last. Each round
// of a loop may read the very list that it goes through, and would otherwise scan all of it each time.
package recent

import (
	"slices"
	"sync"
)

// Large is the size in bytes from which a text is worth remembering.
const Large = 4 << 10

const kept = 16 // texts

// Cache holds one T for each of the last few texts. The zero value is ready, and safe for concurrent use.
type Cache[T any] struct {
	mu      sync.Mutex
	entries []*entry[T] // the latest first
}

type entry[T any] struct {
	text  string
	value T
}

// For returns the T of a text. It is a zero T if the text is not among the recent ones.
func (c *Cache[T]) For(text string) *T {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Comparing a string with itself is quick: Go sees that both point at the same bytes.
	i := slices.IndexFunc(c.entries, func(e *entry[T]) bool { return e.text == text })
	if i < 0 {
		i = min(len(c.entries), kept-1)
		c.entries = append(c.entries[:i], &entry[T]{text: text})
	}
	found := c.entries[i]
	copy(c.entries[1:], c.entries[:i])
	c.entries[0] = found
	return &found.value
}
