package terminal

import (
	"io"
	"os"

	"golang.org/x/term"

	"braidrun/pkg/event"
)

// colour is the parameter of an SGR sequence.
type colour string

const (
	normal colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// palette is true where colours are wanted.
type palette bool

func (p palette) paint(c colour, text string) string {
	if !bool(p) || c == normal || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// abilities says whether w takes cursor movements, and whether it should get colours.
func abilities(w io.Writer, getenv func(string) string) (moves bool, colours palette) {
	moves = IsTerminal(w) && getenv("TERM") != "dumb" && enableEscapes(w.(*os.File))
	return moves, palette(moves && getenv("NO_COLOR") == "")
}

// windowSize returns a terminal's columns and rows. A new pseudo-terminal has none.
func windowSize(f *os.File) (columns, rows int) {
	columns, rows, err := term.GetSize(int(f.Fd()))
	if err != nil || columns == 0 || rows == 0 {
		return 80, 24
	}
	return columns, rows
}

// mark returns the sign of a status. Each has a shape of its own, for screens without colour.
func mark(status event.Status) (string, colour) {
	switch status {
	case event.Succeeded:
		return "✓", green
	case event.Failed:
		return "✗", red
	case event.Skipped:
		return "-", faint
	case event.Blocked, event.Cancelled:
		return "⊘", yellow
	case event.Held, event.Paused:
		return "?", yellow
	}
	return "·", faint
}
