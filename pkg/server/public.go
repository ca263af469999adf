package server

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/internal/wording"
	"braidrun/pkg/llm"
	"braidrun/pkg/store"
)

// PublicLimits bound what strangers can start. A limit of 0 is none.
type PublicLimits struct {
	Rate   int     // runs a minute, for each visitor
	Runs   int     // a day, for all together
	Budget float64 // US dollars a day, for all together
	// BudgetGiven says that the budget is no default, so a model whose cost it cannot count is refused.
	BudgetGiven bool
	// AddressHeader is where a proxy gives the visitor's address. With none, that of the connection counts.
	AddressHeader string
}

// publicDay is what strangers have used on one local date. All the servers on a state folder share it.
type publicDay struct {
	Day    string                 `json:"day"`
	Runs   int                    `json:"runs"`
	Spent  float64                `json:"spent_usd"`
	Starts map[string][]time.Time `json:"starts"` // of the last minute, by visitor
}

const publicKey = "public"

func (s *Server) readPublicDay() (day publicDay, err error) {
	err = s.folder.read(counts, publicKey, &day)
	now := s.now()
	if today := store.Day(now); day.Day != today {
		day = publicDay{Day: today, Starts: day.Starts}
	}
	recent := map[string][]time.Time{}
	for visitor, starts := range day.Starts {
		starts = slices.DeleteFunc(starts, func(t time.Time) bool { return now.Sub(t) >= time.Minute })
		if len(starts) > 0 {
			recent[visitor] = starts
		}
	}
	day.Starts = recent
	return day, err
}

func (s *Server) changePublicDay(change func(*publicDay) error) error {
	return s.folder.locked(counts, publicKey, func() error {
		day, err := s.readPublicDay()
		if err == nil {
			err = change(&day)
		}
		if err != nil {
			return err
		}
		return s.folder.write(counts, publicKey, day)
	})
}

// admit counts a run that a stranger asks for, or refuses it. Call refund if it does not start after all.
func (s *Server) admit(visitor string) (refund func() error, err error) {
	now, limits := s.now(), s.Public
	err = s.changePublicDay(func(day *publicDay) error {
		starts := day.Starts[visitor]
		switch {
		case limits.Runs > 0 && day.Runs >= limits.Runs, limits.spentBy(day):
			year, month, date := now.Local().Date()
			return &refusal{status: http.StatusTooManyRequests, wait: time.Date(year, month, date+1, 0, 0, 0, 0, time.Local).Sub(now),
				text: "sorry, this service has reached its limit for today; please come back tomorrow"}
		case limits.Rate > 0 && len(starts) >= limits.Rate:
			return &refusal{status: http.StatusTooManyRequests, wait: starts[0].Add(time.Minute).Sub(now),
				text: "sorry, that is more than this service takes from one visitor; please try again in a minute"}
		}
		day.Runs++
		day.Starts[visitor] = append(starts, now)
		if day.Runs == limits.Runs {
			s.Log("visitors have started %d runs today, which reaches --public-runs", day.Runs)
		}
		return nil
	})
	return func() error {
		return s.changePublicDay(func(day *publicDay) error {
			day.Runs = max(0, day.Runs-1)
			return nil
		})
	}, err
}

// acceptVisit is accept for a form or a chat, within the limits if a stranger asks.
func (s *Server) acceptVisit(v visit, o order) (*job, error) {
	if v.person != nil {
		return s.accept(o)
	}
	refund, err := s.admit(v.address)
	if err != nil {
		return nil, err
	}
	j, err := s.accept(o)
	if err != nil {
		return nil, errors.Join(err, refund())
	}
	return j, nil
}

// addressOf tells one visitor from another, without keeping their address.
func (s *Server) addressOf(r *http.Request) string {
	text := r.RemoteAddr
	// Each proxy adds to the end, so only the last entry is one that the visitor cannot have written.
	if lines := r.Header.Values(s.Public.AddressHeader); len(lines) > 0 {
		last := lines[len(lines)-1]
		text = strings.TrimSpace(last[strings.LastIndexByte(last, ',')+1:])
	}
	if host, _, err := net.SplitHostPort(text); err == nil {
		text = host
	}
	if address, err := netip.ParseAddr(text); err == nil && address.Unmap().Is6() {
		text = netip.PrefixFrom(address, 64).Masked().String() // one household has a whole /64
	}
	return sign(s.secret, "visitor ", text)[:16]
}

// publicBudget is the cap that the calls of today's public runs share.
type publicBudget struct {
	mu     sync.Mutex
	day    string
	shared *llm.SharedBudget
}

// publicBudget returns nil if there is no cap.
func (s *Server) publicBudget() (*llm.SharedBudget, error) {
	if s.Public.Budget == 0 {
		return nil, nil
	}
	day, err := s.readPublicDay()
	if err != nil {
		return nil, err
	}
	b := &s.public
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.day != day.Day {
		b.day, b.shared = day.Day, llm.NewSharedBudget(s.Public.Budget, day.Spent, "--public-budget")
	}
	b.shared.AtLeast(day.Spent) // another server may have spent some
	return b.shared, nil
}

// chargePublic keeps on disk what a stranger's run spends. It is an event.Sink.
func (s *Server) chargePublic(e *event.Event) error {
	if e.Type != event.ModelCall || e.Usage.CostUSD == 0 {
		return nil
	}
	return s.changePublicDay(func(day *publicDay) error {
		before := s.Public.spentBy(day)
		day.Spent += e.Usage.CostUSD
		if !before && s.Public.spentBy(day) {
			s.Log("visitors have spent %s today, which reaches --public-budget", wording.Dollars(day.Spent))
		}
		return nil
	})
}

func (l PublicLimits) spentBy(day *publicDay) bool {
	const rounding = 1e-9
	return l.Budget > 0 && day.Spent+rounding >= l.Budget
}

// checkPrices reports a public trigger with a model whose cost the budget cannot count.
func (t *trigger) checkPrices(o *Options, samples map[string]string) error {
	if !t.Public || o.Public.Budget == 0 || t.settings.MaxCost > 0 {
		return nil
	}
	capped := t.request(samples)
	capped.MaxCost = o.Public.Budget
	if rehearsal, err := o.Runner.Rehearse(capped); err != nil || rehearsal.Fault == nil {
		return err
	}
	fault := fmt.Errorf("%s: trigger %s: --public-budget cannot count a model whose price is not known; give it with --price", t.flow.Bundle.Name, t.Name.Text)
	if o.Public.BudgetGiven {
		return fault
	}
	o.Log("warning: %v. Until then, only --public-rate and --public-runs limit it", fault)
	return nil
}
