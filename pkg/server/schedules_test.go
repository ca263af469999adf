package server

import (
	"strings"
	"sync"
	"testing"
	"time"
)

func scheduled(cron, call string) string {
	return "triggers: [{name: clock, type: schedule, cron: '" + cron + "', timezone: Europe/Madrid}]\n" +
		"workflow: [{step: work, api: {url: '{{env:WORK}}/" + call + "'}}]"
}

func (s *site) scheduler(changes ...func(*Options)) *Server {
	server, err := s.open(changes...)
	must(s.t, err)
	return server
}

func instant(t *testing.T, text string) time.Time {
	at, err := time.Parse("2006-01-02 15:04", text)
	must(t, err)
	return at
}

// tick has all the servers look at their schedules at one instant.
func (s *site) tick(at time.Time, servers ...*Server) {
	s.clock.Store(&at)
	var all sync.WaitGroup
	for _, server := range servers {
		all.Go(server.fireSchedules)
	}
	all.Wait()
}

func (s *site) untilIdle(servers ...*Server) {
	for _, server := range servers {
		s.until("the runs to end", func() bool {
			server.queue.mu.Lock()
			defer server.queue.mu.Unlock()
			return server.queue.places == 0
		})
	}
}

func TestClockChanges(t *testing.T) {
	for _, c := range []struct{ name, cron, from, to, want string }{ // in UTC
		{"skipped", "30 2 * * *", "2026-03-28 00:00", "2026-03-31 00:00", "28 01:30, 29 01:00, 30 00:30"},
		{"repeated", "30 2 * * *", "2026-10-24 00:00", "2026-10-27 00:00", "24 00:30, 25 00:30, 26 01:30"},
		{"pace in spring", "*/30 * * * *", "2026-03-29 00:10", "2026-03-29 02:10", "29 00:30, 29 01:00, 29 01:30, 29 02:00"},
		{"pace in autumn", "*/30 * * * *", "2026-10-25 00:10", "2026-10-25 02:10", "25 00:30, 25 01:00, 25 01:30, 25 02:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t, "flow.yaml", scheduled(c.cron, "a"))
			servers := []*Server{s.scheduler(), s.scheduler(), s.scheduler()}
			var fired []string
			for at := instant(t, c.from); at.Before(instant(t, c.to)); at = at.Add(5 * time.Minute) {
				s.tick(at, servers...)
				s.untilIdle(servers...)
				for strings.Count(s.called(), "a") > len(fired) {
					fired = append(fired, at.Format("02 15:04"))
				}
			}
			equal(t, "runs", strings.Join(fired, ", "), c.want)
		})
	}
}

func TestMissedSlotsBecomeOneRun(t *testing.T) {
	s := newSite(t, "flow.yaml", scheduled("0 * * * *", "a"))
	look := func(at, calls string) {
		t.Helper()
		server := s.scheduler() // a new process each time
		s.tick(instant(t, at), server)
		s.untilIdle(server)
		equal(t, "calls at "+at, s.called(), calls)
	}
	look("2026-01-01 10:20", "")
	look("2026-01-05 10:20", "a")
	look("2026-01-05 10:40", "a")
	look("2026-01-05 09:00", "a") // the clock is set back
	look("2026-01-05 10:00", "a")
	look("2026-01-05 11:00", "a a")
	s.write("flow.yaml", scheduled("10 * * * *", "b"))
	look("2026-01-05 11:30", "a a")
	look("2026-01-05 12:10", "a a b")
}

func TestASlotIsSkippedWhileTheLastRunGoesOn(t *testing.T) {
	s := newSite(t, "flow.yaml", scheduled("0 * * * *", "hold"))
	first, second := s.scheduler(), s.scheduler()
	s.tick(instant(t, "2026-01-01 09:59"), first)
	s.tick(instant(t, "2026-01-01 10:00"), first)
	s.tick(instant(t, "2026-01-01 11:00"), second)
	s.untilLogged("the slot at 2026-01-01 12:00:00 is skipped")
	s.release()
	s.untilIdle(first)
	s.tick(instant(t, "2026-01-01 11:30"), first, second)
	equal(t, "records", len(s.records()), 1)
	s.tick(instant(t, "2026-01-01 12:00"), first, second)
	s.untilIdle(first, second)
	equal(t, "calls", s.called(), "hold hold")
}

func TestASlotWaitsForRoomInTheQueue(t *testing.T) {
	s := newSite(t, "a.yaml", scheduled("0 * * * *", "hold"), "b.yaml", scheduled("0 * * * *", "b"))
	server := s.scheduler(func(o *Options) { o.MaxRuns, o.MaxQueue = 1, 0 })
	s.tick(instant(t, "2026-01-01 09:59"), server)
	s.tick(instant(t, "2026-01-01 10:00"), server)
	s.release()
	s.untilIdle(server)
	s.tick(instant(t, "2026-01-01 10:01"), server)
	s.untilIdle(server)
	equal(t, "calls", s.called(), "hold b")
}
