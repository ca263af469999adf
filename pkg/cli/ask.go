package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"braidrun/pkg/event"
	"braidrun/pkg/executor"
	"braidrun/pkg/runner"
	"braidrun/pkg/terminal"
)

// people returns the ways to ask the user, if there is one at a terminal.
func (w *watcher) people(settings *runner.Settings) runner.People {
	if !terminal.IsTerminal(w.Stdin) || !terminal.IsTerminal(w.Stderr) {
		return runner.People{}
	}
	return runner.People{Confirm: w.confirm, Approver: func(ctx context.Context, q executor.Question) (*event.Decision, error) {
		by, err := settings.Signer(q)
		if err != nil {
			return nil, err
		}
		return w.askApproval(ctx, q, by)
	}}
}

func (w *watcher) confirm(ctx context.Context, question string) (bool, error) {
	answer, err := w.view.Ask(ctx, w.Stdin, question+" [y/N]")
	if ctx.Err() != nil {
		return false, err
	}
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), nil
}

// askApproval never takes silence for an answer: the end of input leaves the gate for later.
func (w *watcher) askApproval(ctx context.Context, q executor.Question, by string) (*event.Decision, error) {
	question := q.Path + " needs approval"
	if len(q.Approvers) > 0 {
		question += " from " + strings.Join(q.Approvers, ", ")
	}
	if q.Message != "" {
		question += ":\n" + strings.TrimRight(q.Message, "\n")
	}
	var decision *event.Decision
	err := w.view.Insist(ctx, w.Stdin, question+"\n", "approve "+q.Path+"? yes, no or later; a comment may follow:", func(answer string) bool {
		word, comment, _ := strings.Cut(answer, " ")
		word = strings.ToLower(strings.TrimRight(word, ",:."))
		approved := slices.Contains([]string{"y", "yes", "approve"}, word)
		if approved || slices.Contains([]string{"n", "no", "reject"}, word) {
			decision = &event.Decision{Approved: approved, By: by, Comment: strings.TrimSpace(comment)}
		}
		return decision != nil || word == "l" || word == "later"
	})
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return decision, nil
}

// user names who is at the keyboard, or who started the CI job.
func (a *App) user() string {
	return cmp.Or(a.getenv("GITHUB_ACTOR"), a.getenv("GITLAB_USER_LOGIN"), a.getenv("USER"), a.getenv("USERNAME"))
}
