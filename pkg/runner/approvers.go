package runner

import (
	"cmp"
	"fmt"

	"braidrun/pkg/event"
	"braidrun/pkg/store"
	"braidrun/pkg/workflow"
)

// checkApprover refuses someone whom the gate at path does not list, before the run goes on.
func checkApprover(record store.Record, path, by string) error {
	var terms event.Terms
	err := record.Read(func(e *event.Event) error {
		if e.Type == event.ApprovalAsked && e.Path == path {
			terms = e.Terms
		}
		return nil
	})
	if _, admitted := terms.Admit(by); err == nil && !admitted {
		return notListed(path, terms, by)
	}
	return err
}

func notListed(path string, terms event.Terms, by string) error {
	return fmt.Errorf("%s can be answered only by %s, not by %s; say who you are with --by NAME",
		path, workflow.OneOf(terms.Approvers), cmp.Or(by, "someone with no name"))
}
