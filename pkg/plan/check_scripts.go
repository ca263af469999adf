package plan

import (
	"maps"
	"slices"

	"braidrun/pkg/steps/script/binding"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/diag"
	"braidrun/pkg/workflow/template"
)

// checkScripts reports references that a script cannot take as data, names in the environment
// that could stand for two values, and exit statuses that a shell reads in vain.
func checkScripts(b *builder) {
	checked := map[workflow.Name]bool{} // a preamble comes with every step of its language
	for _, n := range b.nodes {
		var statuses binding.Statuses
		for _, script := range n.Uses.Texts {
			if script.Language == "" {
				continue
			}
			if script.Language != workflow.FunctionLanguage {
				b.checkSpellings(n, script)
			}
			var wasted binding.Spans
			if script.Language == workflow.Bash || script.Language == workflow.CLI {
				wasted = statuses.Find(script.Template.Template)
			}
			if script.Static() && wasted == nil {
				continue
			}
			if key := (workflow.Name{Text: string(script.Language) + script.Source, Pos: script.Pos}); !checked[key] {
				checked[key] = true
				b.checkBinding(script)
				b.warnOfStatuses(script, wasted)
			}
		}
	}
}

func (b *builder) checkBinding(script workflow.Reading) {
	_, problems := binding.Compile(script.Language, script.Template.Template)
	for _, p := range problems {
		r, pos := script.Locate(b.r, p.Ref.Start, p.Ref.Start+len(p.Ref.Text))
		report := r.Errorf
		if p.Warning {
			report = r.Warnf
		}
		report(pos, diag.UnsafeReference, "%s", p.Message).Fix("%s", p.Hint)
	}
}

func (b *builder) warnOfStatuses(script workflow.Reading, spans binding.Spans) {
	for _, span := range spans {
		r, pos := script.Locate(b.r, span[0], span[1])
		r.Warnf(pos, diag.NoEffect, "%s is always 0 here: the shell runs with -e, so the script ends if the command before it fails", script.Source[span[0]:span[1]]).
			Fix("write status=0; COMMAND || status=$?, or put set +e before the command")
	}
}

// checkSpellings reports a name that fits several values and spells none of them exactly.
func (b *builder) checkSpellings(n *Node, script workflow.Reading) {
	for _, name := range template.EnvNames(script.Source) {
		mangled := template.Mangle(name.Name)
		fits, reference := b.names.byMangled[mangled], "{{var:%s}}"
		if name.Prefix == template.OutputPrefix {
			outputs := map[string]bool{}
			for _, target := range b.mangledOutputs(n.Plan, mangled) {
				outputs[target.Node.Name+target.Suffix] = true
			}
			fits, reference = slices.Sorted(maps.Keys(outputs)), "{{steps.%s.output}}"
		}
		if len(fits) > 1 && !slices.Contains(fits, name.Name) {
			r, pos := script.Locate(b.r, name.Start, name.Start+len(name.Prefix)+len(name.Name))
			r.Errorf(pos, diag.DuplicateName, "%s%s could be %q or %q", name.Prefix, name.Name, fits[0], fits[1]).
				Fix("rename one of them, or write "+reference, fits[0])
		}
	}
}
