package plan

import (
	"slices"
	"strings"

	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
)

// linkVariables ties each read to the last write before it in the plan's order. Every write keeps
// its own value, so a later one never waits for a reader; writes wait for each other only when
// some step goes on to read the variable, and might have to fall back past one that was skipped.
func (b *builder) linkVariables(p *Plan) {
	unread := map[string][]*Write{} // the writes since the last one that was read, after that one
	copied := map[string]*Node{}    // the step whose rounds set copies of a variable, if none has set it since
	for _, n := range p.Order {
		for i, read := range n.Reads {
			b.checkCopyRead(n, read, copied[read.Name], len(unread[read.Name]) > 0)
			writes := unread[read.Name]
			if len(writes) == 0 {
				b.checkContentRead(read, unread)
				continue
			}
			for j := 1; j < len(writes); j++ {
				writes[j].Prev = writes[j-1]
				connect(writes[j-1].Node, writes[j].Node, After, "writes of "+read.Name, read.Pos)
			}
			last := writes[len(writes)-1]
			n.Reads[i].From, unread[read.Name] = last, writes[len(writes)-1:]
			connect(last.Node, n, ReadsVariable, read.Name, read.Pos)
		}
		for _, name := range n.Uses.Writes {
			if writes := unread[name]; len(writes) == 0 || writes[len(writes)-1].Node != n {
				w := &Write{Name: name, Node: n, ID: len(p.Writes)}
				n.Writes, p.Writes, unread[name] = append(n.Writes, w), append(p.Writes, w), append(writes, w)
			}
			delete(copied, name)
		}
		for _, name := range copiesOf(n) {
			copied[name] = n
		}
	}
	if p.Outer == nil {
		b.reportEarlyReads(p, unread)
	}
}

// copiesOf returns the variables that only the items or the parallel rounds of a step set.
func copiesOf(n *Node) []string {
	names := slices.Clone(n.Uses.Copies)
	for _, body := range n.Bodies {
		for _, inner := range body.Nodes {
			names = append(names, copiesOf(inner)...)
			if n.Uses.Isolated || n.Step.Iterate != nil {
				names = append(names, inner.Uses.Writes...)
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(n.Uses.Results, name) })
}

// checkCopyRead reports a read that comes after a step whose rounds set copies of the variable: the
// value from before them would pass for theirs. With no such value, reportEarlyReads speaks.
func (b *builder) checkCopyRead(n *Node, read Read, by *Node, written bool) {
	if by == nil || !written && b.names.origins[read.Name]&declared == 0 || len(n.Bodies) > 0 && setsWithin(n, read.Name) {
		return
	}
	b.r.Errorf(read.Pos, diag.Conflict, "each item of %q sets a copy of %q of its own, which %q cannot see", by.Name, read.Name, n.Name).
		Fix("read the output of %q; if the earlier value is meant, give the items a variable of another name", by.Name)
}

// checkContentRead reports a read of a file's text after a step has pointed its variable at another file.
func (b *builder) checkContentRead(read Read, writes map[string][]*Write) {
	file, ok := strings.CutSuffix(read.Name, workflow.ContentSuffix)
	if !ok || len(writes[file]) == 0 {
		return
	}
	if kind, _ := b.w.VariableTypes.Get(file); workflow.IsFile(kind.Text) {
		b.r.Errorf(read.Pos, diag.Conflict, "%s is the text of the file that %s named at the start, but %q has set %s since", read.Name, file, writes[file][0].Node.Name, file).
			Fix("set a variable of another name, and read that file in a code step or pass it to a sub-workflow")
	}
}

// reportEarlyReads warns of a variable that is read before the only steps that set it.
func (b *builder) reportEarlyReads(p *Plan, writes map[string][]*Write) {
	for _, n := range p.Nodes {
		for _, read := range n.Reads {
			if read.From != nil || b.names.origins[read.Name]&(declared|written) != written || setsWithin(n, read.Name) {
				continue
			}
			fault := b.r.Warnf(read.Pos, diag.UnknownVariable, "the variable %q is not set yet when %q reads it", read.Name, n.Name)
			fault.Variable = read.Name
			if !read.Optional && !p.Open { // it could only read as empty
				b.names.Needs = append(b.names.Needs, Need{workflow.Name{Text: read.Name, Pos: read.Pos}, n})
			}
			if later := writes[read.Name]; len(later) > 0 {
				fault.Fix("add %q, which sets it, to depends_on, or give it a start value under variables", later[0].Node.Name)
			} else {
				fault.Fix("parallel rounds set copies of their own; read the loop's output instead")
			}
		}
	}
}

func setsWithin(n *Node, name string) bool {
	return slices.Contains(n.Uses.Writes, name) || slices.ContainsFunc(n.Bodies, func(body *Plan) bool {
		return slices.ContainsFunc(body.Nodes, func(inner *Node) bool { return setsWithin(inner, name) })
	})
}

// linkSessions keeps the steps that share an agent's history in the plan's order.
func linkSessions(p *Plan) {
	last := map[string]*Node{}
	for _, n := range p.Order {
		for _, session := range n.Uses.Sessions {
			if before := last[session]; before != nil && before != n {
				connect(before, n, After|Session, "a shared session", n.Step.Name.Pos)
			}
			last[session] = n
		}
	}
}
