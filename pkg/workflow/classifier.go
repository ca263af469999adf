package workflow

import "braidrun/pkg/workflow/diag"

// Classifier has a model pick a category.
type Classifier struct {
	Place
	Agent          Name           `key:"agent" doc:"The agent that picks"`
	Input          Template       `key:"input" is:"required text" doc:"What to classify"`
	Instructions   Template       `key:"instructions" is:"text" doc:"How to decide"`
	Categories     []*Option      `key:"categories" is:"required" min:"2" doc:"The categories"`
	OutputVariable Name           `key:"output_variable" is:"text" default:"classification" doc:"Gets the category"`
	Default        Name           `key:"default_category" doc:"The category when the model's reply names none"`
	Jev            *ClassifierJev `key:"jev" is:"hosted" doc:"Pick with the Jev service instead of an agent"`
}

// Option is one answer that a model may pick.
type Option struct {
	Name        Name   `key:"name" is:"required text" doc:"The answer"`
	Description string `key:"description" is:"required text" doc:"When it applies"`
}

// Check reports a classifier with nothing to pick with, and categories that do not fit together.
func (c *Classifier) Check(r diag.Reporter) {
	Among(r, "a category", c.Default, Unique(r, "category", c.Categories, func(o *Option) Name { return o.Name }))
	if c.Jev == nil {
		c.Needs(r, "agent", c.Agent.Text, "a classifier without jev")
		return
	}
	if !c.Agent.Blank() {
		c.AtMostOne(r, "agent", "jev")
	}
	if len(c.Categories) > 255 {
		r.Errorf(c.KeyAt("categories"), diag.BadValue, "jev takes at most 255 categories")
	}
	checkJevNames(r, c.Jev.Writes(&c.OutputVariable))
}

// Describe implements Kind.
func (c *Classifier) Describe(u *Uses) {
	u.Call(c.Agent)
	u.Read(c.Input, c.Instructions)
	u.Write(c.OutputVariable.Text)
	if c.Jev != nil {
		c.Jev.describe(u, &c.OutputVariable)
	}
}
