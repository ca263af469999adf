package steps

import (
	"crypto/sha256"
	"fmt"

	"braidrun/pkg/plan"
	"braidrun/pkg/workflow"
)

// Fingerprints returns a function that gives each step's fingerprint: what decides its result besides
// its own keys and the values that it reads. variables are the start values, as far as they are known.
// The result depends only on the arguments and the Config, and not on any earlier call.
func (st *Steps) Fingerprints(p *plan.Plan, variables map[string]string) func(*plan.Node) string {
	var replies [sha256.Size]byte
	if st.Replies != nil {
		replies = sha256.Sum256([]byte(st.Replies.Digest()))
	}
	answerer := fmt.Sprint(st.Models.Mocked(), replies)
	if st.Models.Mocked() && !st.Outbound.Rehearsal {
		answerer += " sends" // an agent's tools then give other results
	}
	byStep := map[*workflow.Step]string{}
	// Check reports the errors that are dropped here.
	p.Walk(func(n *plan.Node) {
		if agents, _ := st.checkAgents(n, startValues(p, n, variables)); agents != "" {
			byStep[n.Step] = fingerprint(agents + answerer)
		}
	})
	st.checkSearches(p, func(n *plan.Node, digest string, _ error) { byStep[n.Step] += digest })
	return func(n *plan.Node) string {
		if ofKind := kindOf(n.Step).fingerprint; ofKind != nil {
			return ofKind(st, n) + byStep[n.Step]
		}
		return byStep[n.Step]
	}
}

func fingerprint(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
