package workflow

import (
	"slices"
	"time"
)

// Approval is a gate before a step's body.
type Approval struct {
	Place
	Enabled    bool          `key:"enabled" is:"required" doc:"Set to false, there is no gate"`
	Message    Template      `key:"approval_message" doc:"What the approver is shown"`
	Approvers  []Name        `key:"approvers" doc:"Who may answer; anyone unless set"`
	Notify     Name          `key:"notify" doc:"Send the question to this channel of notifications when the run waits for it"`
	Timeout    int64         `key:"timeout" min:"1" doc:"Seconds until the gate expires; it never does unless set"`
	Reviewable []*Reviewable `key:"reviewable_actions" is:"hosted" doc:"Lists that the approver may edit"`
}

// Gated reports whether the body has a gate that is on.
func (b *Body) Gated() bool { return b.Approval != nil && b.Approval.Enabled }

// DecisionVariables returns the variables that get a gate's decision, comment and count of
// approved items: each under a shared name and under one of the step's own.
func DecisionVariables(step string) (decision, comment, count []string) {
	return []string{"approval_decision", step + "_approval_decision"},
		[]string{"approval_comment", step + "_approval_comment"},
		[]string{"approval_approved_count", step + "_approved_count"}
}

func (a *Approval) describe(u *Uses) {
	if a == nil || !a.Enabled {
		return
	}
	u.Read(a.Message)
	(&Action{Notify: a.Notify}).Describe(u)
	decision, comment, count := DecisionVariables(u.Step)
	all := slices.Concat(decision, comment, count)
	u.Write(all...)
	u.Locals = append(u.Locals, all...)
	for _, group := range a.Reviewable {
		u.Write(group.OutputVar)
		u.NeedHost("reviewable_actions", a.KeyAt("reviewable_actions"))
	}
}

// Reviewable is a list that an approver edits in the hosted service.
type Reviewable struct {
	Name      string    `key:"name" is:"required" doc:"The group's name"`
	Title     string    `key:"title" doc:"Its heading"`
	SourceVar string    `key:"source_var" is:"required" doc:"Holds the path of the offered JSON array"`
	OutputVar string    `key:"output_var" is:"required" doc:"Gets the path of the approved one"`
	KeyField  string    `key:"key_field" doc:"The field that identifies a row"`
	Columns   []*Column `key:"columns" doc:"What is shown of a row"`
}

// Column is a column of a Reviewable.
type Column struct {
	Key      string `key:"key" is:"required" doc:"The row's field"`
	Label    string `key:"label" doc:"The heading"`
	Type     string `key:"type" default:"string" doc:"string, number or readonly"`
	Editable bool   `key:"editable" doc:"The approver may change it"`
}

// Patience is the gate's timeout, or 0 if it has none.
func (a *Approval) Patience() time.Duration {
	return time.Duration(min(a.Timeout, 1<<32)) * time.Second
}
