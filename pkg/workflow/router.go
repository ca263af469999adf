package workflow

import "braidrun/pkg/workflow/diag"

// Router has a model choose the next step.
type Router struct {
	Agent  Name     `key:"agent" is:"required text" doc:"The agent that chooses"`
	Input  Template `key:"input" is:"required text" doc:"What it chooses by"`
	Routes []*Route `key:"routes" is:"required" min:"2" doc:"The steps to choose among"`
}

// Route is one branch of a Router.
type Route struct {
	Next        Name   `key:"next" is:"required text" doc:"The step"`
	Description string `key:"description" doc:"When to choose it"`
}

// Check reports a step that is offered twice.
func (t *Router) Check(r diag.Reporter) {
	Unique(r, "route", t.Routes, func(route *Route) Name { return route.Next })
}

// Describe implements Kind.
func (t *Router) Describe(u *Uses) {
	u.Call(t.Agent)
	u.Read(t.Input)
	for _, route := range t.Routes {
		u.Routes = append(u.Routes, route.Next)
	}
}
