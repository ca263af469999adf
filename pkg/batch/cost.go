package batch

import (
	"fmt"
	"math"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
)

// bill is what the calls behind a row's result used, over all attempts. A step that had succeeded
// and ran again counts once, so that trying three prompts on a sample does not triple its projection.
type bill struct {
	items  []billItem // in order, so that the sum is the same each time
	byPath map[string]int
}

type billItem struct {
	usage event.Usage
	done  bool
}

func (b *bill) apply(e *event.Event) {
	if e.Type != event.ModelCall && (e.Type != event.StepFinished || e.Status != event.Succeeded) {
		return
	}
	if b.byPath == nil {
		b.byPath = map[string]int{}
	}
	at, known := b.byPath[e.Path]
	if e.Type == event.StepFinished {
		if known {
			b.items[at].done = true
		}
		return
	}
	if !known {
		at, b.byPath[e.Path], b.items = len(b.items), len(b.items), append(b.items, billItem{})
	} else if b.items[at].done {
		b.items[at] = billItem{}
	}
	b.items[at].usage.Add(*e.Usage)
}

// total returns nil if no model was called.
func (b *bill) total() *event.Usage {
	var sum event.Usage
	for _, item := range b.items {
		sum.Add(item.usage)
	}
	if sum == (event.Usage{}) {
		return nil
	}
	sum.CostUSD = math.Round(sum.CostUSD*1e12) / 1e12 // drops rounding noise, such as 0.30000000000000004
	return &sum
}

// Charge is the sink that keeps the bills of running rows.
func (b *Batch) Charge(e *event.Event) error {
	b.pace.apply(e)
	if e.Type == event.ModelCall || e.Type == event.StepFinished {
		if id, ok := event.Row(e.Path); ok {
			if spent, running := b.bills.Load(id); running {
				spent.(*bill).apply(e)
			}
		}
	}
	return nil
}

// sample measures the rows that succeeded. One that failed stopped early, and would make the
// projection too low.
type sample struct {
	rows  int
	time  time.Duration
	usage event.Usage
}

func (s *sample) add(end *event.Event) {
	if end.Status != event.Succeeded {
		return
	}
	s.rows++
	s.time += time.Duration(end.DurationMS) * time.Millisecond
	if end.Usage != nil {
		s.usage.Add(*end.Usage)
	}
}

// pace measures how fast calls got through once a rate limit had been met. Those before it had the
// provider's allowance for a burst, which a whole batch gets only once.
type pace struct {
	limited, last time.Time // the first wait, and the start of the latest call after it
	tokens        int64     // of the calls between
}

func (p *pace) apply(e *event.Event) {
	switch {
	case e.Code == event.RateLimited && p.limited.IsZero():
		p.limited = e.Time
	case e.Type == event.ModelCall && !p.limited.IsZero():
		began := e.Time.Add(-time.Duration(e.DurationMS) * time.Millisecond)
		if began.After(p.limited) {
			p.tokens += e.Usage.Input + e.Usage.Output
		}
		if began.After(p.last) {
			p.last = began
		}
	}
}

// timeFor returns how long the limit would take to let so much through, or 0 if none was met.
func (p *pace) timeFor(u event.Usage) time.Duration {
	if p.tokens == 0 {
		return 0
	}
	return time.Duration(float64(p.last.Sub(p.limited)) * float64(u.Input+u.Output) / float64(p.tokens))
}

// project says what all the rows would take.
func (s *sample) project(total, jobs int, limit *pace) string {
	if s.rows == 0 {
		return "no row of the sample succeeded, so there is nothing to project from"
	}
	times, waves := float64(total)/float64(s.rows), (total+jobs-1)/jobs
	all := event.Usage{Input: int64(float64(s.usage.Input) * times), Output: int64(float64(s.usage.Output) * times),
		CostUSD: s.usage.CostUSD * times, Unpriced: s.usage.Unpriced}
	free := s.time / time.Duration(s.rows) * time.Duration(waves)
	took := fmt.Sprintf("%s at -j %d", wording.Duration(free), jobs)
	if paced := limit.timeFor(all); paced > free {
		took = wording.Duration(paced) + " at the rate limit that the sample met"
	}
	return fmt.Sprintf("projected from %s, all %d take about %s", wording.Plural(s.rows, "row"), total, wording.Join(", ", took, all.Text()))
}
