package steps

import (
	"context"

	"braidrun/pkg/executor"
)

// runRouter gives the name of the step that the model chose.
func (st *Steps) runRouter(ctx context.Context, s *executor.Scope) (chosen string, err error) {
	router := s.Node.Step.Router
	c := &choice{noun: "route"}
	for _, route := range router.Routes {
		c.offer(route.Next.Text, route.Description)
	}
	if c.input, err = s.Render(router.Input); err != nil {
		return "", err
	}
	if chosen, err = st.choose(ctx, s, router.Agent.Text, c); err != nil {
		return "", err
	}
	s.Choose(chosen)
	return chosen, nil
}
