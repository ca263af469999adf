package runner

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"braidrun/pkg/internal/textfile"
)

// readEnvFile adds a file's NAME=value lines to values. Its errors quote no value, which may be a secret.
//
// The dotenv libraries expand a bare $WORD, and to nothing if it is unset, which cuts a password
// short without a word. Here only ${NAME} is expanded, and it must be set.
func readEnvFile(file string, values map[string]string) error {
	text, err := textfile.Read(file)
	if err != nil {
		return err
	}
	if strings.Contains(text, "\x00") {
		return fmt.Errorf("%s holds a NUL byte; save it as UTF-8, or as UTF-16 with a byte order mark", file)
	}
	text = strings.ReplaceAll(text, "\r", "\n")
	for rest := strings.TrimSpace(text); rest != ""; {
		after, err := readEnvEntry(rest, values)
		if err != nil {
			line := 1 + strings.Count(text[:strings.LastIndex(text, rest)], "\n")
			return fmt.Errorf("%s:%d: %w", file, line, err)
		}
		rest = strings.TrimSpace(after)
	}
	return nil
}

// readEnvEntry reads the comment or the assignment that text starts with, and returns what follows it.
func readEnvEntry(text string, values map[string]string) (rest string, err error) {
	line, rest, _ := strings.Cut(text, "\n")
	if line[0] == '#' {
		return rest, nil
	}
	left, value, assigned := strings.Cut(line, "=")
	words := strings.Fields(left)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !assigned || len(words) != 1 || !isEnvName(words[0]) {
		return "", errors.New("a line must be NAME=value or a comment")
	}
	var quote byte
	if opened := strings.TrimLeft(value, " \t"); opened != "" && (opened[0] == '"' || opened[0] == '\'') {
		quote = opened[0]
		if value, rest, err = cutQuoted(text[len(line)-len(opened)+1:], quote); err != nil {
			return "", err
		}
	} else {
		value, _, _ = strings.Cut(value, " #")
		value, _, _ = strings.Cut(value, "\t#")
		value = strings.TrimSpace(value)
	}
	if quote != '\'' {
		value, err = expandEnv(value, quote == '"', values)
	}
	values[words[0]] = value
	return rest, err
}

func isEnvName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_.-", c)
	})
}

// cutQuoted returns the text up to the closing quote, and the lines after that one.
func cutQuoted(text string, quote byte) (value, rest string, err error) {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && quote == '"' {
			i++
		} else if text[i] == quote {
			tail, rest, _ := strings.Cut(text[i+1:], "\n")
			tail = strings.TrimSpace(tail)
			if tail != "" && tail[0] != '#' {
				return "", "", errors.New("text follows the closing quote; put the whole value in one pair of quotes")
			}
			return text[:i], rest, nil
		}
	}
	return "", "", errors.New("the quote is never closed")
}

// expandEnv replaces each ${NAME} and, in a value that was in double quotes, each escape.
func expandEnv(text string, escapes bool, values map[string]string) (string, error) {
	const escaped, meant = `nr"\$`, "\n\r\"\\$"
	var b strings.Builder
	for text != "" {
		if inside, ok := strings.CutPrefix(text, "${"); ok {
			name, after, closed := strings.Cut(inside, "}")
			value, set := values[name]
			if !closed || !set {
				return "", errors.New("${...} names no variable that is set; to keep it as text, put the value in single quotes")
			}
			b.WriteString(value)
			text = after
		} else if escapes && len(text) > 1 && text[0] == '\\' && strings.IndexByte(escaped, text[1]) >= 0 {
			b.WriteByte(meant[strings.IndexByte(escaped, text[1])])
			text = text[2:]
		} else {
			b.WriteByte(text[0])
			text = text[1:]
		}
	}
	return b.String(), nil
}
