package server

import (
	"errors"
	"strconv"
	"time"

	"braidrun/pkg/store"
	"braidrun/pkg/terminal"
)

// ledger is what the servers on one state folder know of a schedule.
type ledger struct {
	Cron     string    `json:"cron"`
	Timezone string    `json:"timezone"`
	Until    time.Time `json:"until"` // every slot up to here is dealt with
	Run      string    `json:"run,omitempty"`
}

// scheduleRetry is the pause after a fault of the state folder.
const scheduleRetry = time.Minute

func (s *Server) fireSchedules() {
	now := s.now().Round(0) // the wall clock alone, which goes on while the machine sleeps
	for _, t := range s.catalog.triggers() {
		if t.schedule == nil || now.Before(t.due) {
			continue
		}
		err := s.folder.locked(schedules, t.key(), func() error { return s.fire(t, now) })
		// A slot that the queue has no room for stays due.
		if _, refused := errors.AsType[*refusal](err); err != nil && !refused {
			s.logSchedule(t, describe(err))
			t.due = now.Add(scheduleRetry)
		}
	}
}

// fire starts one run for all the slots that have come since the last look by any server.
func (s *Server) fire(t *trigger, now time.Time) error {
	var l ledger
	if err := s.folder.read(schedules, t.key(), &l); err != nil {
		return err
	}
	// A schedule that is new or edited has missed nothing.
	if l.Cron == t.Cron.Text && l.Timezone == t.Timezone.Text {
		slot := t.schedule.Next(l.Until)
		if slot.After(now) {
			t.due = slot
			return nil
		}
		if err := s.fillSlot(t, &l, slot); err != nil {
			return err
		}
	}
	l.Cron, l.Timezone, l.Until = t.Cron.Text, t.Timezone.Text, now.UTC()
	if err := s.folder.write(schedules, t.key(), l); err != nil {
		return err
	}
	t.due = t.schedule.Next(now)
	return nil
}

func (s *Server) fillSlot(t *trigger, l *ledger, slot time.Time) error {
	if last, err := store.Get(s.Runner.StateDir, l.Run); err == nil {
		live, err := last.Live()
		if live {
			s.logSchedule(t, "the slot at "+slot.In(t.zone).Format(time.DateTime)+" is skipped: run "+l.Run+" is still going")
		}
		if live || err != nil {
			return err
		}
	}
	// The slot decides the id, so a crash before the ledger is written cannot start it twice.
	l.Run = "s" + digest(t.key(), strconv.FormatInt(slot.Unix(), 10))
	_, err := s.acceptOnce(order{trigger: t, id: l.Run})
	return err
}

func (s *Server) logSchedule(t *trigger, text string) {
	s.Log("%s: %s", terminal.Clean(t.flow.name+"/"+t.Name.Text), text)
}
