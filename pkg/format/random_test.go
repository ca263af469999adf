package format_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// writer makes up workflows that the key table accepts, written as untidily as YAML allows.
type writer struct {
	*rand.Rand
	comments []string
	texts    []string // the anchors of scalars so far
}

func randomWorkflow(seed uint64) (text string, comments []string) {
	w := &writer{Rand: rand.New(rand.NewPCG(seed, 1))}
	head := w.pick("", "", "---\n", w.comment()+"\n\n", "#!/usr/bin/env braidrun\n--- # start\n")
	w.comments = nil
	head += w.remarks(0)
	head += "x-base: &base\n  timeout_seconds: 010\n  idempotent: True" + w.after() + "\nx-more: &more {priority: 2, idempotent: false}\n"
	return head + w.mapping(0, false,
		member{"name", w.word}, member{"description", w.text}, member{"version", w.word}, member{"tags", w.names},
		member{"variables", func(in int) string {
			return w.block(in, member{"snake_name", w.text}, member{"camelName", w.word}, member{"'名字'", w.text},
				member{"a/b~c", w.data}, member{"on_success", w.data}, member{"7", func(int) string { return w.pick("", " ~", " null") + w.after() + "\n" }})
		}},
		member{"agents", func(in int) string {
			return w.block(in, member{"my_agent", func(in int) string {
				return w.block(in, member{w.pick("working_dir", "workspace_dir"), w.word}, member{"overrides", func(in int) string {
					return w.block(in, member{"system_prompt", w.text}, member{"tool_set", w.names}, member{"some_vendorKey", w.data})
				}})
			}})
		}},
		member{"workflow", w.steps}, member{"x-notes", w.data},
	) + w.remarks(0) + w.pick("", "", "...\n"), w.comments
}

// member's value is given the indentation of its key, and writes from the colon to the end of a line.
type member struct {
	key   string
	value func(indent int) string
}

func (w *writer) pick(options ...string) string { return options[w.IntN(len(options))] }

func (w *writer) comment() string {
	c := fmt.Sprintf("#%s%d%s.", w.pick("", " ", "#  "), w.Uint32(), w.pick("", " 注释 🎉", ` "it's`, " a: [b] # c"))
	w.comments = append(w.comments, c)
	return c
}

func (w *writer) after() string {
	if w.IntN(5) > 0 {
		return ""
	}
	return w.pick(" ", "   ") + w.comment()
}

// remarks are indented no deeper than indent, so that no block before them takes them in.
func (w *writer) remarks(indent int) (lines string) {
	for w.IntN(4) == 0 {
		if w.IntN(2) == 0 {
			lines += "\n"
		} else {
			lines += pad(w.IntN(indent+1)) + w.comment() + w.pick("", "  ") + "\n"
		}
	}
	return lines
}

func pad(n int) string { return strings.Repeat(" ", n) }

func (w *writer) mapping(indent int, compact bool, members ...member) (text string) {
	w.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	for i, m := range members {
		if i > 0 || !compact {
			text += w.remarks(indent) + pad(indent)
		}
		text += m.key + w.pick(":", ":", " :") + m.value(indent)
	}
	return text + w.remarks(indent)
}

func (w *writer) block(indent int, members ...member) string {
	return w.after() + "\n" + w.mapping(indent+1+w.IntN(4), false, members...)
}

func (w *writer) atom() string {
	return w.pick("no", "1.10", "007", "123456789012345678901234567890", "true", "0x1F", "1e3", "plain words", "你好 🌍", `"é\u00e9\t"`,
		`'it''s'`, `"12"`, "'null'", `"a, b"`, "!!str 5", "2024-01-02", "a-b", `"\U0001F600"`)
}

func (w *writer) word(int) string { return " " + w.atom() + w.after() + "\n" }

func (w *writer) text(indent int) string {
	step := 1 + w.IntN(5)
	in := pad(indent + step)
	switch w.IntN(9) {
	case 0:
		return " wrapped plain\n" + in + "text\n\n" + in + " goes on" + w.after() + "\n"
	case 1:
		return w.after() + "\n" + w.remarks(indent) + in + "\"wrapped \\\n" + in + "\\ quoted \n\n" + in + "# text\"" + w.after() + "\n"
	case 2:
		if len(w.texts) > 0 {
			return " *" + w.pick(w.texts...) + w.after() + "\n"
		}
	case 3:
		w.texts = append(w.texts, w.pick("a", "b", "c"))
		return " &" + w.texts[len(w.texts)-1] + w.word(0)
	case 4:
		return w.word(0)
	}
	header, body := w.pick("|", ">")+w.pick("", "+", "-"), in+"first 第一\n"
	if w.IntN(3) == 0 {
		header, body = header+fmt.Sprint(step), w.pick("", "\n")+in+w.pick("  ", "\t", "")+"indented\n"
	}
	for range w.IntN(5) {
		body += w.pick("", in+"trailing  ", in+"# not a comment", in+"  deeper", in+"\ttab", in+"  ", in+"key: value 🎉", in+"---") + "\n"
	}
	return " " + header + w.after() + "\n" + body
}

func (w *writer) names(indent int) string {
	count := w.IntN(11)
	if count > 0 && w.IntN(2) == 0 {
		return w.list(indent, count, func(in int) string { return w.word(in) })
	}
	text := " ["
	for i := range count {
		text += w.atom()
		if i < count-1 || w.IntN(2) == 0 {
			text += ","
		}
		if w.IntN(4) == 0 {
			text += w.after() + "\n" + w.remarks(indent) + pad(indent+1)
		}
	}
	return text + "]" + w.after() + "\n"
}

func (w *writer) list(indent, count int, item func(indent int) string) string {
	text := w.after() + "\n"
	indent += w.IntN(4)
	for range count {
		text += w.remarks(indent) + pad(indent) + "-" + item(indent)
	}
	return text
}

func (w *writer) data(indent int) string {
	switch w.IntN(7) {
	case 0:
		return w.block(indent, member{"depends_on", w.data}, member{`"x y"`, w.text})
	case 1:
		return w.list(indent+1, 1+w.IntN(2), w.data)
	case 2:
		return " {a: [1, {}, []]," + w.after() + "\n" + pad(indent+1) + `"b":` + w.pick(" ", "") + "2.50, c, d: [e: f]}" + w.after() + "\n"
	case 3:
		return w.names(indent)
	}
	return w.text(indent)
}

func (w *writer) steps(indent int) string {
	number := 0
	return w.list(indent, 1+w.IntN(4), func(indent int) string {
		number++
		members := []member{{"step", func(int) string { return fmt.Sprintf(" step_%d%s\n", number, w.after()) }}}
		if w.IntN(2) == 0 {
			members = append(members, member{"agent", func(int) string { return " my_agent\n" }}, member{"input", w.text})
		} else {
			members = append(members, member{"code", func(in int) string {
				return w.block(in, member{"language", func(int) string { return " bash\n" }}, member{"script", w.text},
					member{"env", func(in int) string { return w.block(in, member{"MY_VAR", w.word}) }})
			}})
		}
		for _, extra := range []member{
			{"depends_on", w.names}, {"x-note", w.data},
			{"<<", func(int) string {
				return w.pick(" *base", " [*more, *base]", " {priority: 1}", " [*base, {priority: 3}]") + w.after() + "\n"
			}},
			{"priority", func(int) string { return w.pick(" 2", " '3'", " +4") + w.after() + "\n" }},
			{"on_failure", func(int) string { return " [{stop: true, message: oh no, notify: slack}]" + w.after() + "\n" }},
		} {
			if w.IntN(3) == 0 {
				members = append(members, extra)
			}
		}
		if w.IntN(4) == 0 {
			return w.block(indent, members...)
		}
		return " " + w.mapping(indent+2, true, members...)
	})
}
