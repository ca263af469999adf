// Package ordered runs work on many items at once, and gives the results in the items' order.
// Every loop and batch is built on it.
package ordered

import (
	"context"
	"iter"
	"sync"
)

// Map runs work on each item, at most limit at once, starting the next item as soon as any ends.
// It passes the results to emit in input order, one call at a time. With no emit it keeps none; see Queue.
//
// The first error of work or emit cancels the rest, and is returned once all work has ended.
func Map[In, Out any](ctx context.Context, items iter.Seq[In], limit int,
	work func(ctx context.Context, index int, item In) (Out, error), emit func(index int, out Out) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var (
		mu            sync.Mutex
		wg            sync.WaitGroup
		changed       = sync.NewCond(&mu)
		held          = map[int]Out{}
		running, next int
		failure       error
	)
	run := func(index int, item In) {
		out, err := work(ctx, index, item)
		mu.Lock()
		defer mu.Unlock()
		defer changed.Signal()
		running--
		if err == nil && emit != nil {
			held[index] = out
		}
		for out, ok := held[next]; ok && err == nil && failure == nil; out, ok = held[next] {
			delete(held, next)
			err = emit(next, out)
			next++
		}
		if err != nil && failure == nil {
			failure = err
			cancel(err)
		}
	}
	// Workers are used again: a new goroutine would have to grow its stack for every item.
	type task struct {
		index int
		item  In
	}
	tasks, workers := make(chan task), 0
	worker := func() {
		for t := range tasks {
			run(t.index, t.item)
		}
	}
	index, cut := 0, false
	for item := range items {
		mu.Lock()
		for failure == nil && running >= limit {
			changed.Wait()
		}
		running++
		busy := running > workers
		mu.Unlock()
		cut = ctx.Err() != nil
		if cut {
			break
		}
		if limit == 1 {
			run(index, item)
		} else {
			if busy {
				workers++
				wg.Go(worker)
			}
			tasks <- task{index, item}
		}
		index++
	}
	close(tasks)
	wg.Wait()
	if failure == nil && cut {
		return context.Cause(ctx)
	}
	return failure
}
