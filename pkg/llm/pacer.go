package llm

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"braidrun/pkg/internal/backoff"
)

// pacer spaces the calls to one provider. It is a token bucket that learns its size and rate from
// refusals. Time is cut into rounds: a round ends at its first refusal, everyone waits as long as
// the server asked, and what the round got through sets the pace of the next.
type pacer struct {
	turn chan struct{} // held by the caller at the head of the queue

	mu     sync.Mutex
	rate   float64 // calls a second
	burst  float64
	tokens float64
	filled time.Time
	// growth is what each paced call adds to rate. It is large while the limit is being looked for,
	// small once it is found, and large again if the limit has not been met for a while.
	growth float64

	round   int
	began   time.Time
	taken   float64     // calls of this round that were not refused
	sent    []time.Time // the latest of those, once a limit has been met
	paced   bool        // the round outlasted its burst
	until   time.Time   // of the wait that ends the round; zero while it runs
	limited bool        // some round has ended
	barren  int         // rounds in a row in which nothing got through
}

const (
	// A provider that has refused nothing gets this much: enough for any batch, yet spread enough
	// for the first refusal to arrive before hundreds more calls have left.
	openRate, openBurst = 4000, 32
	leastRate           = 2
	seeking, holding    = 2.0, 0.002 // values of growth
	remembered          = 4096       // the most entries of sent
)

func newPacer() *pacer {
	return &pacer{turn: make(chan struct{}, 1), rate: openRate, burst: openBurst, tokens: openBurst, growth: seeking}
}

// ticket follows one call through the pacer.
type ticket struct {
	first    int // the round in which the call arrived
	round    int // the round in which it was last sent
	patience int // how many barren rounds it sits out
}

func (p *pacer) ticket(patience int) *ticket {
	p.mu.Lock()
	defer p.mu.Unlock()
	return &ticket{first: p.round, patience: patience}
}

// pause returns how much is left of the wait that the server asked for.
func (p *pacer) pause() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.until.IsZero() {
		return 0
	}
	return time.Until(p.until)
}

// wait returns true when the call may be sent, and false if its patience has run out.
func (p *pacer) wait(ctx context.Context, t *ticket) (bool, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	for slept := false; ; slept = true {
		delay, ok := p.take(time.Now(), t, slept)
		if delay == 0 {
			return ok, nil
		}
		if err := backoff.Sleep(ctx, delay); err != nil {
			return false, err
		}
	}
}

// take spends a token, or says how long to sleep before asking again.
func (p *pacer) take(now time.Time, t *ticket, slept bool) (delay time.Duration, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.until.IsZero() {
		if p.taken < 1 && min(p.barren, p.round-t.first)+1 >= t.patience {
			return 0, false
		}
		if now.Before(p.until) {
			return p.until.Sub(now), false
		}
		p.nextRound(now)
		slept = false
	}
	if idle := now.Sub(p.filled); idle > time.Minute || !p.limited && idle > time.Second {
		p.began, p.taken = now, 0 // what came before the lull says nothing of the limit
	}
	// A late wake-up may overfill by a little, or the timer's grain would cap the rate.
	p.tokens = min(p.tokens+now.Sub(p.filled).Seconds()*p.rate, p.burst+p.rate/200)
	p.filled = now
	if p.tokens < 1 {
		return max(time.Duration((1-p.tokens)/p.rate*float64(time.Second)), time.Microsecond), false
	}
	if slept {
		p.paced = true
		p.growth = min(p.growth*(1+0.2/p.rate), seeking) // about a fifth more each second
		p.rate += p.growth
	}
	p.tokens--
	p.taken++
	if len(p.sent) == remembered {
		p.sent = p.sent[1:]
	}
	if p.limited {
		p.sent = append(p.sent, now)
	}
	t.round = p.round
	return 0, true
}

// nextRound runs after the wait, when the last round's refusals are all in.
func (p *pacer) nextRound(now time.Time) {
	achieved := p.taken / now.Sub(p.began).Seconds()
	switch {
	case !p.limited || p.taken < 1:
		p.rate, p.burst, p.growth = achieved, min(p.taken, achieved*now.Sub(p.filled).Seconds()+1), seeking
	case !p.paced:
		p.burst = min(p.burst, p.taken)
	case p.growth > seeking/4:
		p.rate, p.growth = max(p.refill(0.4, 0.7), achieved), holding
	default:
		p.rate, p.growth = max(p.refill(0.8, 0.95), achieved), holding
	}
	p.barren++
	if p.taken >= 1 {
		p.barren = 0
	}
	p.rate, p.burst = max(p.rate, leastRate), max(p.burst, 1)
	p.round, p.sent = p.round+1, nil
	p.tokens = max(p.burst-1, 1) // the spare one absorbs calls that arrive closer together than they left
	p.filled, p.began, p.taken, p.until, p.paced, p.limited = now, now, 0, time.Time{}, false, true
}

// refill estimates the server's rate, as a share of the pacer's from least to most. Its bucket was
// empty when the round ended, and never held more than a burst: the rest of any stretch of calls
// up to that end was refill, and the stretch that needs the fastest one shows the rate.
func (p *pacer) refill(least, most float64) float64 {
	const margin = 0.98
	rate := 0.0
	for i, at := range p.sent {
		if span := p.sent[len(p.sent)-1].Sub(at).Seconds(); span > 0 {
			rate = max(rate, (float64(len(p.sent)-i)-p.burst)/span)
		}
	}
	return min(max(rate*margin, p.rate*least), p.rate*most)
}

// refuse notes a rate-limit refusal, with the wait that the server asked for, if any.
func (p *pacer) refuse(now time.Time, t *ticket, asked time.Duration, pauses backoff.Policy) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t.round == p.round {
		p.taken, p.sent = max(p.taken-1, 0), p.sent[:max(len(p.sent)-1, 0)]
	} else if asked < time.Second {
		return // news of a round that has been answered already
	}
	if asked == 0 {
		asked = pauses.After(p.barren + 1)
	}
	// The jitter keeps processes that share a key from coming back together.
	if until := now.Add(asked + rand.N(asked/50+1)); until.After(p.until) {
		p.until = until
	}
}
