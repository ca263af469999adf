package executor

import (
	"context"

	"braidrun/pkg/event"
	"braidrun/pkg/executor/keys"
	"braidrun/pkg/plan"
)

// RunBody runs one of Node.Bodies. The variables that it sets become this scope's, even if it fails.
// Call it on an item or a round, which gives each run of the body a path of its own.
func (s *Scope) RunBody(ctx context.Context, body *plan.Plan) *Outcome {
	f := s.nest(body)
	f.outer, f.caller = s, s.frame.caller
	o := f.run(ctx)
	putAll(&s.vars, f.written())
	s.stopped = s.stopped || f.halt != nil && f.halt.stop
	if o.Status == event.Succeeded {
		var tokens []string
		for _, n := range body.Nodes {
			tokens = append(tokens, f.result(n).token)
		}
		s.work.AddBody(tokens)
	}
	return o
}

// RunChild runs Node.Child, a workflow with variables and outputs of its own.
func (s *Scope) RunChild(ctx context.Context, variables map[string]string) *Outcome {
	f := s.nest(s.Node.Child)
	f.caller, f.start, f.entry = s, variables, f.plan.Enter(f.plan.Workflow.DefaultTrigger())
	f.site.Around = f.x.Keys.Given(s.work, f.plan.Workflow, variables)
	return f.run(ctx)
}

func (s *Scope) nest(p *plan.Plan) *frame {
	s.release()
	return &frame{x: s.frame.x, record: s.frame.record, plan: p, path: s.Path, origin: s.frame.origin, place: s.Place(), site: keys.Site{Around: s.work}}
}
