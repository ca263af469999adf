package schema

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"braidrun/pkg/workflow"
)

const referenceOpening = `# Key reference

Every key of a workflow file, in the order that ` + "`braidrun fmt`" + ` writes them. Any other key is an error, unless it
starts with ` + "`x-`" + `. A *template* is text that may hold references such as ` + "`{{var:name}}`" + `. The DTO JSON spells
these keys in camelCase: see [formatting](formatting.md).

This page and [schema.json](schema.json) are generated from the key table: ` + "`go test ./pkg/workflow/schema -update`" + `.
`

// Reference returns the page that lists every key, as Markdown.
func Reference() string {
	var b strings.Builder
	b.WriteString(referenceOpening)
	for _, s := range sections(workflow.Root()) {
		fmt.Fprintf(&b, "\n## %s\n\n", s.Go.Name())
		if isRoot(s.Type) {
			b.WriteString("The top of a file.\n")
		} else {
			fmt.Fprintf(&b, "The value of %s.\n", codes(s.uses))
		}
		var rows, inert []string
		for _, key := range s.Keys() {
			if key.Inert && key.Doc == "" && key.Type.Shape != workflow.StructShape {
				inert = append(inert, key.Name)
			} else {
				rows = append(rows, referenceRow(key))
			}
		}
		if len(rows) > 0 {
			b.WriteString("\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n" + strings.Join(rows, ""))
		}
		if len(inert) > 0 {
			fmt.Fprintf(&b, "\nAccepted, but without effect: %s.\n", codes(inert))
		}
		if rest := s.Rest(); rest != nil {
			fmt.Fprintf(&b, "\nAny other key: %s.\n", cell(keyDoc(rest)))
		}
	}
	return b.String()
}

func referenceRow(key *workflow.Key) string {
	kind, value := typeName(key.Type), ""
	if len(key.Enum) > 0 && key.Type.Shape == workflow.ListShape {
		kind = "list of " + codes(key.Enum)
	} else if len(key.Enum) > 0 {
		kind = codes(key.Enum)
	}
	switch {
	case key.Min != nil && key.Max != nil:
		kind += fmt.Sprintf(" (%v to %v)", *key.Min, *key.Max)
	case key.Min != nil:
		kind += fmt.Sprintf(" (%v or more)", *key.Min)
	case key.Max != nil:
		kind += fmt.Sprintf(" (at most %v)", *key.Max)
	}
	if key.Required {
		value = "required"
	} else if key.Default != "" && !strings.ContainsFunc(key.Default, unicode.IsControl) {
		value = codes([]string{key.Default})
	} else if key.Default != "" {
		value = codes([]string{strconv.Quote(key.Default)})
	}
	return fmt.Sprintf("| %s | %s | %s | %s |\n", codes(append([]string{key.Name}, key.Aliases...)), kind, value, cell(keyDoc(key)))
}

func typeName(t *workflow.Type) string {
	switch t.Shape {
	case workflow.StructShape:
		return fmt.Sprintf("[%s](#%s)", t.Go.Name(), strings.ToLower(t.Go.Name()))
	case workflow.ListShape:
		return "list of " + typeName(t.Elem())
	case workflow.MapShape:
		return "map of " + typeName(t.Elem())
	case workflow.ValueShape:
		return "any"
	case workflow.BoolShape:
		return "boolean"
	case workflow.IntShape:
		return "whole number"
	case workflow.FloatShape:
		return "number"
	}
	switch t.Go {
	case reflect.TypeFor[workflow.Template](), reflect.TypeFor[workflow.Condition](), reflect.TypeFor[workflow.Duration](),
		reflect.TypeFor[workflow.Script](), reflect.TypeFor[workflow.Pattern](), reflect.TypeFor[workflow.File]():
		return strings.ToLower(t.Go.Name())
	case reflect.TypeFor[workflow.Number]():
		return "number or template"
	case reflect.TypeFor[workflow.Wait]():
		return "duration or template"
	}
	return "text"
}

func codes(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }

func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace(text)
}
