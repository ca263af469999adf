package steps

import (
	"context"

	"braidrun/pkg/executor"
	"braidrun/pkg/steps/function"
)

func (st *Steps) runFunction(ctx context.Context, s *executor.Scope) (string, error) {
	f, err := st.bindFunction(s)
	if err != nil {
		return "", err
	}
	s.Input(st.scriptInput(s))
	return st.Engines.Call(ctx, f, function.Host{Resolve: s.Value, IsString: s.IsString, Log: s.Log, Client: st.fetcher(), Observe: s.Observe})
}

// bindFunction keeps the code of a step that may run again: a nested step, or an item of one.
func (st *Steps) bindFunction(s *executor.Scope) (*function.Function, error) {
	if f, ok := st.functions.Load(s.Node); ok {
		return f.(*function.Function), nil
	}
	f, err := function.Bind(s.Node.Step.Function.Template.Template)
	if err == nil && s.Path != s.Node.Name {
		st.functions.Store(s.Node, f)
	}
	return f, err
}
