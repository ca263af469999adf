package diag

// Code names a kind of fault. Codes are stable: scripts and editors may match on them.
type Code string

// The codes. Rules describes each.
const (
	Syntax          Code = "syntax"
	Limit           Code = "limit"
	DuplicateKey    Code = "duplicate-key"
	UnknownKey      Code = "unknown-key"
	MissingKey      Code = "missing-key"
	WrongType       Code = "wrong-type"
	BadValue        Code = "bad-value"
	CutValue        Code = "cut-value"
	Conflict        Code = "conflict"
	NoEffect        Code = "no-effect"
	StepKind        Code = "step-kind"
	DuplicateName   Code = "duplicate-name"
	UnknownStep     Code = "unknown-step"
	UnknownAgent    Code = "unknown-agent"
	UnknownName     Code = "unknown-name"
	UnknownVariable Code = "unknown-variable"
	BadReference    Code = "bad-reference"
	UnsafeReference Code = "unsafe-reference"
	BadCondition    Code = "bad-condition"
	NeverTrue       Code = "never-true"
	Cycle           Code = "cycle"
	MissingFile     Code = "missing-file"
	Contract        Code = "contract"
	Deprecated      Code = "deprecated"
)

// Rule describes a code in one line.
type Rule struct {
	Code    Code
	Summary string
}

// Rules lists every code.
func Rules() []Rule {
	return []Rule{
		{Syntax, "The file is not one well-formed YAML or JSON document"},
		{Limit, "The file is past a limit on size, steps, values, nesting or alias expansion"},
		{DuplicateKey, "A key is written twice in one mapping"},
		{UnknownKey, "A key is misspelt or in the wrong place"},
		{MissingKey, "A required key is absent"},
		{WrongType, "A value has the wrong shape, such as text where a list belongs"},
		{BadValue, "A value is not one that the key allows"},
		{CutValue, "A # makes a comment of the end of an unquoted value"},
		{Conflict, "Two keys exclude or contradict each other"},
		{NoEffect, "Something valid does nothing where it stands"},
		{StepKind, "A step has no kind, or more than one"},
		{DuplicateName, "A name that must be unique is used twice"},
		{UnknownStep, "A name refers to no step"},
		{UnknownAgent, "A name refers to no agent"},
		{UnknownName, "A name refers to no preset, provider, state, category or the like"},
		{UnknownVariable, "A variable is read, but nothing declares it or sets it first"},
		{BadReference, "A reference is malformed, or its path is not in the schema of the step that it reads"},
		{UnsafeReference, "A reference stands where a script cannot take it as data"},
		{BadCondition, "A condition cannot be parsed"},
		{NeverTrue, "A comparison can never hold"},
		{Cycle, "Steps or sub-workflows wait for each other"},
		{MissingFile, "A file or sub-workflow that the workflow names cannot be read"},
		{Contract, "A sub-workflow call does not fit the child's contract"},
		{Deprecated, "A module is deprecated"},
	}
}
