//go:build unix

package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const agents = "agents: {a: {preset: lightweight}, b: {preset: lightweight}}\n"

// chain returns workflows of steps in a row. In body, PREVIOUS is the step before.
func chain(head, body string) func(n int) string {
	return func(n int) string {
		return head + "workflow:\n  - {step: s0, function: return 0}\n" + lines(n-1, func(i int) string {
			previous := fmt.Sprint("s", i)
			return fmt.Sprintf("  - {step: s%d, depends_on: [%s], %s}\n", i+1, previous, strings.ReplaceAll(body, "PREVIOUS", previous))
		})
	}
}

// list returns workflows whose second step goes through a list. In body, COUNT is its length.
func list(head, body string) func(n int) string {
	return func(n int) string {
		return fmt.Sprintf("%sworkflow:\n  - {step: list, function: 'return Array.from({length: %d}, (_, i) => i)'}\n  - {step: each, %s}\n",
			head, n, strings.ReplaceAll(body, "COUNT", strconv.Itoa(n)))
	}
}

// scriptForEach returns workflows that run a script for each item of a list of 2 KB items.
func scriptForEach(language, code string) func(n int) string {
	return func(n int) string {
		return fmt.Sprintf(`workflow:
  - step: list
    function: 'return Array.from({length: %d}, (_, id) => ({id, text: "x".repeat(2000)}))'
    extract: [{variable: items, pattern: '(?s).+'}]
  - {step: each, loop: {over: '{{var:items}}', steps: [{step: one, code: {language: %s, script: '%s'}}]}}
`, n, language, code)
	}
}

// scripts runs each language at two sizes, where it is installed.
func scripts(b *bench) error {
	header("A script for each 2 KB item", "n", "At n", "At 10 n", "Time at 10 n / at n")
	for _, w := range []struct {
		script
		n int
	}{
		{script{"bash", "bash", "echo {{var:current_item.id}}"}, 200},
		{script{"python", "python3", "print({{var:current_item.id}})"}, 100},
		{script{"ruby", "ruby", `puts "{{var:current_item.id}}"`}, 100},
		{script{"lua", "lua", "print({{var:current_item.id}})"}, 200},
		{script{"javascript", "node", "console.log({{var:current_item.id}})"}, 20},
		{script{"typescript", "tsx", "console.log({{var:current_item.id}} as number)"}, 5},
	} {
		if !installed(w.program) {
			continue
		}
		workflow := scriptForEach(w.language, w.code)
		if err := errors.Join(b.write("small.yaml", workflow(w.n)), b.write("large.yaml", workflow(10*w.n))); err != nil {
			return err
		}
		got, err := b.compare(b.runs, []string{b.braidrun, "run", "small.yaml"}, []string{b.braidrun, "run", "large.yaml"})
		if err != nil {
			return err
		}
		row("`"+w.language+"`", strconv.Itoa(w.n), got[0].String(), got[1].String(), ratio(got[1], got[0]))
	}
	return nil
}

// scale runs each kind at two sizes, with the record on and models mocked.
func scale(b *bench) error {
	const iterate = "iterate_over: {source: '{{steps.list.output}}', delimiter: json_array, parallel: true}, "
	const searchable = "knowledge_base: {source_files: [{path: child.yaml}]}\n"
	const machine = "state_machine: {initial_state: p, final_states: [q], states: " +
		"{p: {name: p, step: {function: return 1}, transitions: [{event: complete, target: q}]}, q: {name: q}}}"
	const branches = "{step: r, router: {agent: a, input: x, routes: [{next: p, description: P}, {next: q, description: Q}]}}, " +
		"{step: p, switch: [{condition: current_index >= 0, next: w}]}, {step: q, set: {x: 1}}, {step: w, wait: 0}, " +
		"{step: end, depends_on: [w], response: {body: ok}}"
	model := startModel(0, 0)
	defer model.Close()
	if err := b.write("child.yaml", "workflow: [{step: one, function: return 1}]\n"); err != nil {
		return err
	}
	header("Workload", "n", "At n", "At 10 n", "Time at 10 n / at n", "Live view on / off, at 10 n")
	for _, w := range []struct {
		name     string
		n        int
		workflow func(n int) string
	}{
		{"chained `function` steps", 5000, chain("", "function: 'return <PREVIOUS.result> + 1'")},
		{"chained `set` steps", 5000, chain("variables: {x: 0}\n", "condition: x != none, set: {x: '{{steps.PREVIOUS.status}}'}")},
		{"chained bash steps", 200, chain("", "code: {language: bash, script: 'echo {{steps.PREVIOUS.output}}'}")},
		{"chained `agent` steps", 1000, chain(agents, "agent: a, input: Go on")},
		{"chained `classifier` steps", 1000, chain(agents, "classifier: {agent: a, input: x, categories: [{name: p, description: P}, {name: q, description: Q}]}")},
		{"chained Python steps", 50, chain("", "code: {language: python, script: 'print({{steps.PREVIOUS.output}} + 1)'}")},
		{"chained `evaluator` steps", 1000, chain(agents, "evaluator: {agent: a, input: x, metrics: [{name: m, description: M}]}")},
		{"chained `group_chat` steps", 300, chain(agents, "group_chat: {participants: [a, b], initial_message: x, max_rounds: 2}")},
		{"chained `agent_based` steps", 300, chain(agents, "agent_based: {orchestrator: {}, participants: [a, b], goal: x}")},
		{"chained `knowledge` steps", 1000, chain(searchable, "knowledge: {query: function}")},
		{"chained `repeat_until` steps", 1000, chain("", "function: return 1, extract: [{variable: v, pattern: .}], repeat_until: {condition: v == 1}")},
		{"chained `state_machine` steps", 1000, chain("", machine)},
		{"chained `sub_workflow` steps", 1000, chain("", "sub_workflow: {path: child.yaml}")},
		{"`iterate_over` items, `function`", 1000, list("", iterate+"function: 'return <loop.item> * 2'")},
		{"`iterate_over` items, `api`", 1000, list("", iterate+"api: {url: '"+model.URL+"/item/{{var:current_item}}'}")},
		{"`loop` items", 1000, list("", "loop: {over: '{{steps.list.output}}', steps: [{step: one, function: 'return <loop.item> * 2'}]}")},
		{"`loop` items that each read from the whole list", 1000,
			list("", "loop: {over: '{{steps.list.output}}', steps: [{step: one, function: 'return <loop.item> - <list.result[0]>'}]}")},
		{"`loop` items, `router`, `switch`, `wait`, `response`", 1000, list(agents, "loop: {count: COUNT, steps: ["+branches+"]}")},
		{"`loop` items, `knowledge`", 1000, list(searchable, "loop: {count: COUNT, steps: [{step: one, knowledge: {query: function}}]}")},
		{"`loop` items, 8 at once", 1000, list("", "loop: {count: COUNT, max_parallel: 8, steps: [{step: one, function: 'return <loop.index>'}]}")},
	} {
		if err := errors.Join(b.write("small.yaml", w.workflow(w.n)), b.write("large.yaml", w.workflow(10*w.n))); err != nil {
			return err
		}
		got, err := b.compare(b.runs, []string{b.braidrun, "run", "--mock", "small.yaml"}, []string{b.braidrun, "run", "--mock", "large.yaml"},
			[]string{onTerminal, b.braidrun, "run", "--mock", "large.yaml"})
		if err != nil {
			return err
		}
		row(w.name, strconv.Itoa(w.n), got[0].String(), got[1].String(), ratio(got[1], got[0]), ratio(got[2], got[1]))
	}
	return nil
}

// files times the commands that only read a workflow or a record.
func files(b *bench) error {
	workflow := func(n int) string {
		return "workflow:\n" + lines(n, func(i int) string {
			return fmt.Sprintf("  # Step %d.\n  - step: s%d\n%s    function: |\n      const n = %d;\n      return n * 2;\n\n", i, i,
				graph{chained: true}.after(i, "    depends_on: [s%d]\n"), i)
		})
	}
	for name, n := range map[string]int{"small": 5000, "large": 50000} {
		if err := b.write(name+".yaml", workflow(n)); err != nil {
			return err
		}
		for _, args := range [][]string{{"fmt"}, {"export", "-o", name + ".json"}, {"run", "-q", "--run-id", name}} {
			if _, err := b.once(append(append([]string{b.braidrun}, args...), name+".yaml")...); err != nil {
				return err
			}
		}
	}
	header("Command", "5,000 steps", "50,000 steps", "Time at 50,000 / at 5,000", "Time / `validate`")
	var validate sample
	for i, command := range []string{"validate X.yaml", "fmt --check X.yaml", "export X.yaml", "export --to yaml X.json",
		"export --to mermaid X.yaml", "run --dry-run X.yaml", "show X", "show --html X"} {
		sized := func(name string) []string {
			return append([]string{b.braidrun}, strings.Fields(strings.ReplaceAll(command, "X", name))...)
		}
		got, err := b.compare(b.runs, sized("small"), sized("large"))
		if err != nil {
			return err
		}
		if i == 0 {
			validate = got[0]
		}
		row("`"+command+"`", got[0].String(), got[1].String(), ratio(got[1], got[0]), ratio(got[0], validate))
	}
	return nil
}
