// Package script runs the code of a step, in any of the seven languages, as a process of its own.
//
// Code and values travel apart. The code, whose references package binding has turned into reads,
// goes in a private file; the values go in the environment or in a bundle, which a small boot
// script of the language loads (see the boot folder). No value is ever in a process's arguments.
package script

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"braidrun/pkg/steps/script/binding"
	"braidrun/pkg/workflow"
	"braidrun/pkg/workflow/template"
)

// Script is code that is ready to be run, any number of times, by one Host.
type Script struct {
	language       language
	preamble, main part
	values         []binding.Value
	text           string // both parts as written
	spelled        []template.EnvName
	wantsFiles     bool         // it may read NAME__FILE
	reach          func() reach // of a shell script

	files sync.Map // of paths, by the code that was written there
}

// part is the preamble or the script itself.
type part struct {
	label string // what errors call it
	code  string
	path  string // of the author's file, if it has one
}

// Compile binds the script of a step, after the workflow's preamble for its language.
func Compile(step string, code *workflow.Code, preamble workflow.Script) (*Script, error) {
	s := &Script{language: languageNamed(code.Language), text: code.Text().Source}
	if preamble.Source != "" {
		s.text = preamble.Source + "\n" + s.text
	}
	s.spelled, s.wantsFiles = template.EnvNames(s.text), s.Mentions(template.FileSuffix)
	s.reach = sync.OnceValue(func() reach { return reachOf(s.preamble.code + "\n" + s.main.code) })
	s.preamble.label = "preamble" + s.language.extension
	s.main = part{label: step + s.language.extension, path: code.ScriptFile.Path}
	if s.main.path != "" {
		s.main.label = s.main.path
	}
	return s, errors.Join(s.bind(&s.preamble, preamble), s.bind(&s.main, code.Text()))
}

func (s *Script) bind(p *part, source workflow.Script) error {
	program, problems := binding.CompileAfter(s.language.name, source.Template.Template, len(s.values))
	for _, problem := range problems {
		if !problem.Warning {
			return errors.New(problem.Message)
		}
	}
	p.code, s.values = program.Code, append(s.values, program.Values...)
	return nil
}

// Mentions reports whether the script or its preamble holds one of the words.
func (s *Script) Mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(s.text, word) })
}

// Strings returns Job.Strings: of the references that the script would parse, those that isString accepts.
func (s *Script) Strings(isString func(*template.Ref) bool) (written []string) {
	for _, value := range s.values {
		if value.Form == binding.Parsed && isString(value.Ref) {
			written = append(written, value.Ref.Text)
		}
	}
	return written
}

// FollowLink has a shell script treat a symbolic link as the folder that it leads to. Call it before the first run.
func (s *Script) FollowLink(link string) {
	if s.language.isShell() {
		s.preamble.code, s.main.code = binding.FollowLink(s.preamble.code, link), binding.FollowLink(s.main.code, link)
	}
}
