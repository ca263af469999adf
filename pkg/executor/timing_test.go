package executor

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"braidrun/pkg/event"
)

// These run on a fake clock, so the times are exact.
func TestTiming(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		jobs   int
		took   time.Duration
		status event.Status
		order  string
	}{
		"a step starts as soon as its own dependencies end": {`workflow:
  - {step: slow, agent: a, input: 10s}
  - {step: one, agent: a, input: 1s}
  - {step: two, agent: a, input: 9s, depends_on: [one]}`, 64, 10 * time.Second, event.Succeeded, ""},
		"priority, then file order": {`workflow:
  - {step: a, agent: a, input: 1s}
  - {step: b, agent: a, input: 1s, priority: 2}
  - {step: c, agent: a, input: 1s}
  - {step: d, agent: a, input: 1s, priority: 1, depends_on: [b]}`, 1, 4 * time.Second, event.Succeeded, "b d a c"},
		"max_concurrency": {`concurrency: {max_concurrency: 2}
workflow: [{step: a, agent: a, input: 1s}, {step: b, agent: a, input: 1s}, {step: c, agent: a, input: 1s}]`,
			64, 2 * time.Second, event.Succeeded, ""},
		"concurrency turned off": {`concurrency: {enabled: false}
workflow: [{step: a, agent: a, input: 1s}, {step: b, agent: a, input: 1s}]`, 64, 2 * time.Second, event.Succeeded, "a b"},
		"a pause between attempts holds no slot": {`workflow:
  - {step: flaky, agent: a, input: 1s fail, retry: {max_attempts: 3, initial_delay: 10000}}
  - {step: other, agent: a, input: 5s}`, 1, 33 * time.Second, event.Failed, "flaky other flaky flaky"},
		"a wait for a slot is not part of the timeout": {`workflow:
  - {step: a, agent: a, input: 10s}
  - {step: b, agent: a, input: 1s, timeout: 2s}`, 1, 11 * time.Second, event.Succeeded, "a b"},
		"per_step limits each attempt": {`timeout: {per_step: 2s}
workflow: [{step: a, agent: a, input: 1h, retry: {max_attempts: 2}}]`, 1, 5 * time.Second, event.Failed, "a a"},
		"clean-up outlasts the total timeout": {`timeout: {total: 2s}
error_handling: {on_error: [{next: tell}]}
workflow:
  - {step: work, agent: a, input: 1h}
  - {step: tidy, agent: a, input: 3s, depends_on: [work], run_when: always}
  - {step: tell, agent: a, input: 1s}`, 1, 6 * time.Second, event.Failed, "work tidy tell"},
		"clean-up has a deadline": {`timeout: {total: 2s}
workflow:
  - {step: work, agent: a, input: 1h}
  - {step: tidy, agent: a, input: 1h, depends_on: [work], run_when: always}`, 1, 2*time.Second + cleanupLimit, event.Failed, "work tidy"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tr := try(t.Context(), build(t, c.text), c.jobs)
				if tr.took != c.took || tr.Status != c.status || c.order != "" && !slices.Equal(tr.ran, strings.Fields(c.order)) {
					t.Errorf("%s after %s, having run %v", tr.Status, tr.took, tr.ran)
				}
			})
		})
	}
}

func TestTheTotalTimeoutLeavesOutAWaitForApproval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := build(t, "timeout: {total: 5s}\nworkflow: [{step: a, agent: a, input: 4s, manual_approval: {enabled: true}}]")
		tr := try(t.Context(), p, 1, func(x *Executor) {
			x.Ask = func(context.Context, Question) (*event.Decision, error) {
				time.Sleep(time.Hour)
				return &event.Decision{Approved: true}, nil
			}
		})
		if tr.Status != event.Succeeded {
			t.Errorf("%s: %v", tr.Status, tr.Err)
		}
	})
}

func TestHurryEndsCleanUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		hurry := make(chan struct{})
		time.AfterFunc(3*time.Second, func() { close(hurry) })
		p := build(t, `workflow:
  - {step: work, agent: a, input: 1h}
  - {step: tidy, agent: a, input: 1h, depends_on: [work], run_when: always}
  - {step: more, agent: a, input: 1h, depends_on: [tidy], run_when: always}`)
		tr := try(ctx, p, 1, func(x *Executor) { x.Hurry = hurry })
		if tr.took != 3*time.Second || tr.Status != event.Cancelled || len(tr.ran) != 2 {
			t.Errorf("%s after %s, having run %v", tr.Status, tr.took, tr.ran)
		}
	})
}
