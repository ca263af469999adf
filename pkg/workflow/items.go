package workflow

// HasItems reports whether the step goes through a list.
func (s *Step) HasItems() bool { return s.Iterate != nil || s.Parallel != nil || s.Loop != nil }

// WithoutList returns a copy of the step without the keys that give its list: the definition of one item.
func (s *Step) WithoutList() *Step {
	step := *s
	switch {
	case step.Iterate != nil:
		it := *step.Iterate
		it.Source, it.MaxItems, it.MaxParallel, step.Iterate = Template{}, 0, 0, &it
	case step.Parallel != nil:
		p := *step.Parallel
		p.Tasks, p.MaxParallel, step.Parallel = nil, 0, &p
	case step.Loop != nil:
		loop := *step.Loop
		loop.Over, loop.Count, loop.MaxIterations, loop.MaxParallel = Data{}, Number{}, 0, min(loop.MaxParallel, 2)
		step.Loop = &loop
	}
	return &step
}
