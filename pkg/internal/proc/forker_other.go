//go:build !linux

package proc

import (
	"context"
	"errors"
)

// Forker exists only on Linux: elsewhere a fork with no exec is unsafe or impossible.
type Forker struct{}

// StartForker fails.
func (*Supervisor) StartForker(context.Context, Command) (*Forker, error) {
	return nil, errors.ErrUnsupported
}

// Retired is always true.
func (*Forker) Retired() bool { return true }
