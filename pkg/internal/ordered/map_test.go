package ordered

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowItemHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seconds := []int{10, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}
		var order []int
		start := time.Now()
		err := Map(t.Context(), slices.Values(seconds), 2, func(_ context.Context, i, s int) (int, error) {
			time.Sleep(time.Duration(s) * time.Second)
			return i, nil
		}, func(_, i int) error {
			order = append(order, i)
			return nil
		})
		if err != nil || time.Since(start) != 10*time.Second || len(order) != len(seconds) || !slices.IsSorted(order) {
			t.Errorf("%v after %s on the fake clock, in the order %v", err, time.Since(start), order)
		}
	})
}

func TestAFailureCancelsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken := errors.New("broken")
		var started atomic.Int32
		err := Map(t.Context(), slices.Values(make([]int, 100)), 3, func(ctx context.Context, i, _ int) (int, error) {
			started.Add(1)
			if i == 2 {
				return 0, broken
			}
			<-ctx.Done()
			return 0, ctx.Err()
		}, func(int, int) error { return nil })
		if !errors.Is(err, broken) || started.Load() != 3 {
			t.Errorf("%v after %d items", err, started.Load())
		}
	})
}
