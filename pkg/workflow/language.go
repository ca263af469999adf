package workflow

// Language is what a script is written in.
type Language string

// The languages of code steps.
const (
	Bash       Language = "bash"
	CLI        Language = "cli" // the system's shell
	Python     Language = "python"
	JavaScript Language = "javascript"
	TypeScript Language = "typescript"
	Ruby       Language = "ruby"
	Lua        Language = "lua"
)

// FunctionLanguage is the JavaScript of a function step, which no code step can name.
const FunctionLanguage Language = "function"

// Choices lists the languages of code steps, for the key table.
func (Language) Choices() (names []string) {
	for _, language := range [...]Language{Bash, CLI, Python, JavaScript, TypeScript, Ruby, Lua} {
		names = append(names, string(language))
	}
	return names
}
