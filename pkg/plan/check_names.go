package plan

import (
	"slices"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// checkNames reports agents, channels and a knowledge base that steps use and the file lacks.
func checkNames(b *builder) {
	for _, entry := range b.w.Agents {
		if base := entry.Value.Agent; !base.Blank() {
			b.r.Errorf(base.Pos, diag.Conflict, "only an orchestrator can start from another agent").Fix("share settings with a YAML anchor and <<")
		}
	}
	b.checkChannels(b.w.OnError())
	for _, n := range b.nodes {
		for _, name := range n.Uses.Agents {
			if _, ok := b.w.Agents.Get(name.Text); !ok {
				fault := b.r.Errorf(name.Pos, diag.UnknownAgent, "no agent is named %q", name.Text).
					Fix("declare it under agents, such as %s: {preset: universal}", name.Text)
				b.suggest(fault, name.Text, b.w.Agents.Keys)
			}
		}
		b.checkChannels(slices.Concat(n.Step.OnSuccess, n.Step.OnFailure))
		if n.Step.Gated() {
			b.checkChannels([]*workflow.Action{{Notify: n.Step.Approval.Notify}})
		}
		if n.Uses.Searches && !b.w.Searchable() && b.isTop {
			b.r.Errorf(n.Step.KeyAt(n.Step.KindName), diag.MissingKey, "there is no knowledge base to search").
				Fix("add knowledge_base, with source_files, at the top of the file")
		}
	}
}

func (b *builder) checkChannels(actions []*workflow.Action) {
	for _, a := range actions {
		name := a.Notify
		if _, ok := b.w.Notifications.Get(name.Text); !ok && !name.Blank() && name.Text != "slack" {
			report, result := b.r.Warnf, ", so the message will only be printed"
			if len(b.w.Notifications) > 0 { // a file written for the hosted service has none, and names that service's
				report, result = b.r.Errorf, ""
			}
			report(name.Pos, diag.UnknownName, "no channel is named %q%s", name.Text, result).
				Fix("declare it under notifications").Suggest(name.Text, append(b.w.Notifications.Keys(), "slack"))
		}
	}
}
