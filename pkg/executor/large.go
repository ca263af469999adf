package executor

import (
	"slices"
	"sync"

	"braidrun/pkg/internal/jsontext"
)

const (
	largeFrom = 4 << 10 // bytes
	largeKept = 16      // values
)

// largeValues remembers what was worked out from the large values last read. Each round of a loop
// may read one field of the very list that it goes through, and would scan the whole list for it.
type largeValues struct {
	mu     sync.Mutex
	recent []*largeValue // the latest first
}

type largeValue struct {
	text   string
	keyed  func() string
	fields sync.Map // of string, by path
}

func (x *Executor) largeValue(text string) *largeValue {
	l := &x.large
	l.mu.Lock()
	defer l.mu.Unlock()
	// Comparing a string with itself reads none of it.
	i := slices.IndexFunc(l.recent, func(v *largeValue) bool { return v.text == text })
	if i < 0 {
		i = min(len(l.recent), largeKept-1)
		l.recent = append(l.recent[:i], &largeValue{text: text, keyed: sync.OnceValue(func() string { return condense(x.portable(text)) })})
	}
	v := l.recent[i]
	copy(l.recent[1:], l.recent[:i])
	l.recent[0] = v
	return v
}

// field is path.Get.
func (x *Executor) field(value string, path jsontext.Path) (string, error) {
	if len(value) < largeFrom || len(path) == 0 {
		return path.Get(value)
	}
	fields := &x.largeValue(value).fields
	if known, ok := fields.Load(path.String()); ok {
		return known.(string), nil
	}
	found, err := path.Get(value)
	if err == nil {
		fields.Store(path.String(), found)
	}
	return found, err
}

// keyed returns what stands for a value in a key.
func (x *Executor) keyed(value string) string {
	if len(value) < largeFrom {
		return condense(x.portable(value))
	}
	return x.largeValue(value).keyed()
}

// condense goes by the size of the portable text, which stays the same when the run's folder moves.
func condense(portable string) string {
	if len(portable) < largeFrom {
		return portable
	}
	return digest(portable)
}
