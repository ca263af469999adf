package plan

// checkTriggers reports entry steps that do not exist.
func checkTriggers(b *builder) {
	for _, t := range b.w.Triggers {
		for _, name := range t.Start {
			b.sibling(b.top, name)
		}
	}
}
