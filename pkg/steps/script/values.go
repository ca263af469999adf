package script

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"braidrun/pkg/steps/script/binding"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// The room in the environment, in bytes. It is the same everywhere, and within what every system
// allows: past that, neither the script nor any program that it calls could start.
const (
	valueRoom = 32_000
	totalRoom = 512 << 10
	// authorRoom is for a value under env, which is usually meant for such a program.
	authorRoom = 128<<10 - 256
	// smallValue is the size below which a value that finds no room is not worth a file of its own.
	smallValue = 1024
)

// Value is something that a script finds in its environment.
type Value struct {
	Prefix string // template.VariablePrefix or OutputPrefix, after which Name is mangled; or empty
	Name   string
	Text   string
}

// placeReferences prepares what the script's references stand for.
func (l *launch) placeReferences() error {
	for n, value := range l.script.values {
		text, err := l.job.Resolve(value.Ref)
		if err != nil {
			return err
		}
		text, isJSON, err := value.Prepare(text)
		switch name := binding.ShellPrefix + strconv.Itoa(n); {
		case err != nil:
			return err
		case isJSON && !slices.Contains(l.job.Strings, value.Ref.Text):
			l.addJSON(text)
		case !l.script.language.isShell():
			l.data.add("text", "", text)
		case strings.Contains(text, "\x00"):
			return errNUL(value.Ref.Text)
		case l.fits(text, valueRoom):
			l.env.set(name, text)
		default:
			l.data.add("env", name, text)
		}
	}
	return nil
}

// addJSON marks, for Node, the whole numbers that its parser would round.
func (l *launch) addJSON(text string) {
	if name := l.script.language.name; name == workflow.JavaScript || name == workflow.TypeScript {
		if spans := binding.LargeIntegers(text); spans != nil {
			mark := rand.Text()
			l.data.add("exact", mark, spans.Quote(text, mark))
			return
		}
	}
	l.data.add("json", "", text)
}

func errNUL(what string) error {
	return fmt.Errorf("%s holds a NUL byte, which a shell cannot keep; pass it with stdin", what)
}

// placeValues fills the environment. The first to claim a name keeps it, and has first claim on the room.
func (l *launch) placeValues() error {
	taken := make(map[string]bool, len(l.job.Values))
	claim := func(name, text string, room int) error {
		if taken[name] {
			return nil
		}
		taken[name] = true
		return l.place(name, text, room)
	}
	for _, v := range slices.Backward(l.job.Env) {
		if v.Name == "" || strings.ContainsAny(v.Name, "=\x00") {
			return fmt.Errorf("%q cannot be the name of an environment variable", v.Name)
		}
		if err := claim(v.Name, v.Text, authorRoom); err != nil {
			return err
		}
	}
	if !taken["PWD"] {
		l.env.set("PWD", l.job.Dir)
	}
	for _, v := range l.script.names(l.job.Values) {
		if err := claim(v.Name, v.Text, valueRoom); err != nil {
			return err
		}
	}
	return nil
}

// names returns the values under their whole names: first as the script spells them, then mangled.
func (s *Script) names(values []Value) []Value {
	named := make([]Value, len(values))
	for i, v := range values {
		named[i] = v
		if v.Prefix != "" {
			named[i] = Value{Name: v.Prefix + template.Mangle(v.Name), Text: v.Text}
		}
	}
	if len(s.spelled) == 0 {
		return named
	}
	exact, alike := map[string]string{}, map[string]string{}
	for i, v := range slices.Backward(values) {
		exact[v.Prefix+v.Name], alike[named[i].Name] = v.Text, v.Text
	}
	var spelled []Value
	for _, name := range s.spelled {
		text, ok := exact[name.Prefix+name.Name]
		if !ok {
			text, ok = alike[name.Prefix+template.Mangle(name.Name)]
		}
		if ok {
			spelled = append(spelled, Value{Name: name.Prefix + name.Name, Text: text})
		}
	}
	return append(spelled, named...)
}

func (l *launch) fits(text string, room int) bool {
	return len(text) <= room && l.env.size+len(text) <= totalRoom
}

// place puts a value in the environment or, if it cannot be there, where the script finds it all the same.
func (l *launch) place(name, text string, room int) error {
	s := l.script
	if len(text) >= smallValue && !l.fits(text, room) && !named(s.text, name) {
		return l.offer(name, text)
	}
	binary := strings.Contains(text, "\x00")
	asked := s.wantsFiles && s.Mentions(name+template.FileSuffix)
	switch {
	case !binary && l.fits(text, room):
		l.env.set(name, text)
		if !asked {
			return nil
		}
	case !binary || !s.language.isShell():
		l.data.add("env", name, text)
	case !asked && s.Mentions(name):
		return errNUL(name)
	}
	// Thousands of small values would fill the environment with their paths instead.
	if !asked && !binary && len(text) < smallValue {
		return nil
	}
	path, err := l.valueFile(text)
	l.env.set(name+template.FileSuffix, path)
	return err
}

// offer places a large value that the script does not name, at a cost that does not grow with its
// size unless the script turns out to read it.
func (l *launch) offer(name, text string) error {
	shared := l.host.shared.get(name, text)
	path, err := l.host.link(shared)
	if path != "" {
		l.temps = append(l.temps, path)
	} else if err == nil {
		path, err = l.valueFile(text)
	}
	l.env.set(name+template.FileSuffix, path)
	if !l.script.language.isShell() {
		l.data.add("later", name, path)
	} else if !shared.binary && l.reachesUnnamed() {
		l.data.add("env", name, text)
	}
	return err
}

// valueFile returns a file with the text, written once however many names the text has.
func (l *launch) valueFile(text string) (path string, err error) {
	path = l.valueFiles[text]
	if path != "" {
		return path, nil
	}
	if l.valueFiles == nil {
		l.valueFiles = map[string]string{}
	}
	path, err = l.temp(text)
	l.valueFiles[text] = path
	return path, err
}
