package llm

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"braidrun/pkg/llm/llmtest"
)

// eachSecond allows n requests in each second of the clock.
func eachSecond(n int) func(time.Time) bool {
	var second int64
	used := 0
	return func(now time.Time) bool {
		if now.Unix() != second {
			second, used = now.Unix(), 0
		}
		used++
		return used <= n
	}
}

// lastSecond allows n requests in any second.
func lastSecond(n int) func(time.Time) bool {
	var times []time.Time
	return func(now time.Time) bool {
		if len(times) >= n && now.Sub(times[len(times)-n]) < time.Second {
			return false
		}
		times = append(times, now)
		return true
	}
}

func limitsOfFifty() map[string]func(time.Time) bool {
	return map[string]func(time.Time) bool{"bucket of 50": llmtest.Bucket(50, 50), "bucket of 10": llmtest.Bucket(50, 10),
		"fixed window": eachSecond(50), "sliding window": lastSecond(50)}
}

func inParallel(workers, calls int, call func()) {
	queue := make(chan struct{}, calls)
	for range calls {
		queue <- struct{}{}
	}
	close(queue)
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for range queue {
				call()
			}
		})
	}
	wg.Wait()
}

// simulate runs calls through a pacer on a virtual clock.
func simulate(t *testing.T, admit func(time.Time) bool, workers, calls int, latency time.Duration) (took time.Duration, refused int) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		p, began := newPacer(), time.Now()
		inParallel(workers, calls, func() {
			for place := p.ticket(defaultPatience); ; {
				if ok, _ := p.wait(t.Context(), place); !ok {
					t.Error("a call was lost")
					return
				}
				time.Sleep(time.Millisecond)
				mu.Lock()
				ok := admit(time.Now())
				if !ok {
					refused++
				}
				mu.Unlock()
				time.Sleep(time.Millisecond)
				if ok {
					time.Sleep(latency)
					return
				}
				p.refuse(time.Now(), place, time.Second, Retry{}.pauses())
			}
		})
		took = time.Since(began)
	})
	return took, refused
}

func TestThePacerFillsALimit(t *testing.T) {
	for _, workers := range []int{64, 600} {
		for _, latency := range []time.Duration{0, 200 * time.Millisecond} {
			for name, admit := range limitsOfFifty() {
				took, refused := simulate(t, admit, workers, 600, latency)
				report := fmt.Sprintf("%s, %d at once, %s each: %.1f calls a second, %d refusals", name, workers, latency, 600/took.Seconds(), refused)
				t.Log(report)
				if 600/took.Seconds() < 0.85*50 || refused > 120 {
					t.Error(report)
				}
			}
		}
	}
}

func TestThePacerDoesNotHoldBackAServerThatNeverRefuses(t *testing.T) {
	if took, _ := simulate(t, func(time.Time) bool { return true }, 500, 10_000, 200*time.Millisecond); took > 4200*time.Millisecond {
		t.Errorf("20 waves of 200 ms took %s", took)
	}
}

func TestThePacerRecoversWhenALimitLifts(t *testing.T) {
	limit, seen := llmtest.Bucket(10, 10), 0
	took, _ := simulate(t, func(now time.Time) bool {
		seen++
		return seen > 100 || limit(now)
	}, 64, 5000, 0)
	t.Log(took)
	if took > time.Minute {
		t.Errorf("took %s, as if the limit of 10 a second still held", took)
	}
}

func TestOneStrayRefusalCostsLittle(t *testing.T) {
	limit, seen := llmtest.Bucket(50, 10), 0
	took, _ := simulate(t, func(now time.Time) bool {
		seen++
		return seen != 200 && limit(now)
	}, 64, 600, 0)
	t.Log(took)
	if took > 17*time.Second {
		t.Errorf("took %s", took)
	}
}

// BenchmarkRateLimit sends 600 calls, 64 at a time, to servers that allow 50 a second.
func BenchmarkRateLimit(b *testing.B) {
	for name := range limitsOfFifty() {
		b.Run(name, func(b *testing.B) {
			refused := 0
			for b.Loop() {
				r := newRig(b, Options{})
				r.server.Admit, r.retry = limitsOfFifty()[name], Retry{}
				inParallel(64, 600, func() {
					if err := errors.Join(r.together(chatModel, 1)...); err != nil {
						b.Error(err)
					}
				})
				refused += r.server.Refused()
			}
			b.ReportMetric(600*float64(b.N)/b.Elapsed().Seconds(), "calls/s")
			b.ReportMetric(float64(refused)/float64(b.N), "refusals")
		})
	}
}
