package terminal

import (
	"io"
	"os"

	"github.com/fatih/color"
	"github.com/mattn/go-isatty"
	"golang.org/x/term"

	"braidrun/pkg/event"
)

// painter colours text, if the stream that it is for wants colours.
type painter struct{ enabled bool }

func (p painter) paint(tone color.Attribute, text string) string {
	if !p.enabled || tone == color.Reset || text == "" {
		return text
	}
	c := color.New(tone)
	c.EnableColor() // the library would go by stdout, and most of this is for stderr
	return c.Sprint(text)
}

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && (isatty.IsTerminal(f.Fd()) || isatty.IsCygwinTerminal(f.Fd()))
}

// abilities says whether w takes cursor movements, and whether it should get colours.
func abilities(w io.Writer, getenv func(string) string) (moves bool, colours painter) {
	moves = IsTerminal(w) && getenv("TERM") != "dumb" && enableEscapes(w.(*os.File))
	return moves, painter{enabled: moves && getenv("NO_COLOR") == ""}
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
func mark(status event.Status) (string, color.Attribute) {
	switch status {
	case event.Succeeded:
		return "✓", color.FgGreen
	case event.Failed:
		return "✗", color.FgRed
	case event.Skipped:
		return "-", color.Faint
	case event.Blocked, event.Cancelled:
		return "⊘", color.FgYellow
	case event.Held, event.Paused:
		return "?", color.FgYellow
	}
	return "·", color.Faint
}
