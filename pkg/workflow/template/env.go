package template

import "strings"

// The environment names under which a script finds values.
const (
	VariablePrefix = "WF_VAR_"
	OutputPrefix   = "STEP_OUTPUT_"
	AllInputs      = "STEP_INPUTS"
	// FileSuffix ends the name that holds the path of a value too large for the environment.
	FileSuffix = "__FILE"
)

// Mangle spells a variable's or step's name as the environment has it.
func Mangle(name string) string {
	return strings.Map(func(r rune) rune {
		if isWord(r) {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
}

func isWord(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z'
}

// EnvName is a WF_VAR_ or STEP_OUTPUT_ name in a script's text.
type EnvName struct {
	Prefix string // VariablePrefix or OutputPrefix
	Name   string // what follows it as the script spells it, without FileSuffix
	Start  int    // byte offset
}

// EnvNames returns the distinct names that a script mentions.
func EnvNames(script string) []EnvName {
	var names []EnvName
	var seen map[string]bool
	for _, prefix := range [...]string{VariablePrefix, OutputPrefix} {
		for at := 0; ; at += len(prefix) {
			i := strings.Index(script[at:], prefix)
			if i < 0 {
				break
			}
			at += i
			rest := script[at+len(prefix):]
			name := rest[:len(rest)-len(strings.TrimLeftFunc(rest, isWord))]
			name = strings.TrimSuffix(name, FileSuffix)
			if name == "" || seen[prefix+name] {
				continue
			}
			if seen == nil {
				seen = map[string]bool{}
			}
			seen[prefix+name] = true
			names = append(names, EnvName{prefix, name, at})
		}
	}
	return names
}
