package plan

import (
	"cmp"

	"braidrun/pkg/workflow/diag"
)

const defaultDepth = 8

// checkDepth reports sub-workflows that nest too deep. A limit holds for the calls below the one
// that sets it, until one of them sets another.
func checkDepth(b *builder) {
	if !b.isTop {
		return
	}
	type visit struct {
		plan         *Plan
		depth, limit int
	}
	seen := map[visit]bool{}
	var descend func(visit)
	descend = func(v visit) {
		if seen[v] {
			return
		}
		seen[v] = true
		w := v.plan.Workflow
		if h := w.ErrorHandling; h != nil && v.plan.Outer == nil {
			v.limit = cmp.Or(h.MaxDepth, v.limit)
		}
		for _, n := range v.plan.Nodes {
			for _, body := range n.Bodies {
				descend(visit{body, v.depth, v.limit})
			}
			if n.Child == nil {
				continue
			}
			call := n.Step.SubWorkflow
			if limit := cmp.Or(call.MaxDepth, v.limit); v.depth < limit {
				descend(visit{n.Child, v.depth + 1, limit})
			} else {
				b.r.In(w.Source).Errorf(call.Target().Pos, diag.Limit, "sub-workflows nest %d deep here, past the limit of %d", v.depth+1, limit).
					Fix("raise max_depth or error_handling.max_sub_workflow_depth")
			}
		}
	}
	descend(visit{b.top, 0, defaultDepth})
}
