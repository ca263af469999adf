package limit

import (
	"errors"
	"strings"
)

// Values is the most values of one YAML or JSON file: the items of its lists and the entries of its
// mappings. A parser takes up to 400 bytes for each, however short it is in the file.
const Values = 2_000_000

// ErrValues says that a text is past Values.
var ErrValues = errors.New("more values than the limit of 2,000,000 a file")

// PastValues returns the offset of the first value past the limit in a YAML or JSON text, if there is one.
// The YAML library builds its whole tree before anything can be counted, so this comes before it.
func PastValues(text string) (offset int, past bool) {
	if len(text) <= Values {
		return 0, false
	}
	c := counter{text: text}
	c.countTo(Values + 1)
	return c.start, c.values > Values
}

// counter knows just enough of YAML to tell the marks between values from the same characters in a text.
type counter struct {
	text   string
	at     int
	values int

	start   int  // of the last token
	line    int  // where its line begins
	indent  int  // the column of the last key or dash: a text goes on in the lines that are further in
	depth   int  // of brackets
	awaited bool // a value may follow a bracket or a comma
}

const (
	breaks = "\r\n"
	blanks = " \t" + breaks
)

func (c *counter) countTo(most int) {
	for c.at < len(c.text) && c.values < most {
		switch c.text[c.at] {
		case '\r', '\n':
			c.at++
			c.line = c.at
		case ' ', '\t':
			c.at++
		case '#':
			c.skipTo(breaks)
		default:
			c.token()
		}
	}
}

func (c *counter) token() {
	char, previous := c.text[c.at], c.start
	c.start = c.at
	if c.awaited && char != ']' && char != '}' {
		c.values++
	}
	c.awaited = false
	c.at++
	switch {
	case char == '"' || char == '\'':
		c.skipQuoted(char)
	case char == '[' || char == '{':
		c.depth++
		c.awaited = true
	case c.depth > 0:
		c.inBrackets(char)
	case char == ':' && c.atBlank():
		c.values++
		c.indent = max(0, previous-c.line)
	case (char == '-' || char == '?') && c.atBlank():
		c.values++
		c.indent = c.start - c.line
	case char == '&' || char == '!' || c.start == c.line && strings.HasPrefix(c.text[c.start:], "---"):
		c.skipTo(blanks)
	default:
		c.skipPlain("")
		if !strings.HasPrefix(c.text[c.at:], ":") {
			c.skipIndented()
		}
	}
}

func (c *counter) inBrackets(char byte) {
	switch char {
	case ']', '}':
		c.depth--
	case ',':
		c.awaited = true
	case '&', '!':
		c.skipTo(blanks + ",]}")
	case ':', '?':
	default:
		c.skipPlain(",[]{}")
	}
}

func (c *counter) atBlank() bool {
	return c.at >= len(c.text) || strings.IndexByte(blanks, c.text[c.at]) >= 0
}

func (c *counter) skipTo(chars string) {
	for c.at < len(c.text) && strings.IndexByte(chars, c.text[c.at]) < 0 {
		c.at++
	}
}

func (c *counter) skipQuoted(quote byte) {
	escape := `\`
	if quote == '\'' {
		escape = "''"
	}
	for c.at < len(c.text) {
		if strings.HasPrefix(c.text[c.at:], escape) {
			c.at += 2
			continue
		}
		c.at++
		if c.text[c.at-1] == quote {
			return
		}
	}
}

// skipPlain goes to the end of the line, a key's colon, a comment or one of ends.
func (c *counter) skipPlain(ends string) {
	for c.at < len(c.text) {
		char := c.text[c.at]
		c.at++
		comment := char == '#' && (c.text[c.at-2] == ' ' || c.text[c.at-2] == '\t')
		if comment || char == '\n' || char == '\r' || char == ':' && c.atBlank() || strings.IndexByte(ends, char) >= 0 {
			c.at--
			return
		}
	}
}

// skipIndented passes the further lines of a text without quotes, or of a block after | or >.
func (c *counter) skipIndented() {
	for c.at < len(c.text) {
		c.skipTo(breaks)
		for c.at < len(c.text) && c.atBlank() {
			if c.text[c.at] == '\n' || c.text[c.at] == '\r' {
				c.line = c.at + 1
			}
			c.at++
		}
		if c.at-c.line <= c.indent {
			return
		}
	}
}
