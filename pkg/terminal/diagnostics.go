package terminal

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/fatih/color"

	"braidrun/pkg/workflow/diag"
)

// Formats lists what Diagnostics can write.
func Formats() []string { return []string{"text", "json", "github", "sarif"} }

// Diagnostics writes a list of faults in one of Formats.
func Diagnostics(w io.Writer, list diag.List, format string) error {
	out := bufio.NewWriter(w)
	switch format {
	case "text", "":
		_, colours := abilities(w, os.Getenv)
		columns := 120
		if IsTerminal(w) {
			columns, _ = windowSize(w.(*os.File))
		}
		var source sourceLine
		for _, d := range list {
			_, _ = out.WriteString(describe(d, source.of(d), colours, columns)) // Flush reports it
		}
	case "github":
		for _, f := range Findings(list) {
			_, _ = out.WriteString(annotation(f, string(f.Code), os.Getenv))
		}
	case "json":
		return writeJSON(w, Findings(list))
	case "sarif":
		return writeJSON(w, sarifReport(Findings(list), os.Getenv))
	default:
		return fmt.Errorf("unknown format %q: use one of %s", format, strings.Join(Formats(), ", "))
	}
	return out.Flush()
}

// sourceLine remembers the line last asked for: a JSON file can have all its faults on one line
// of many megabytes.
type sourceLine struct {
	source *diag.Source
	number int32
	text   []rune
}

func (s *sourceLine) of(d *diag.Diagnostic) []rune {
	if s.source != d.Source || s.number != d.Pos.Line {
		*s = sourceLine{d.Source, d.Pos.Line, []rune(strings.TrimRight(d.Source.Line(d.Pos.Line), " \r"))}
	}
	return s.text
}

// span returns the characters of line that a position marks, counted from 0.
func span(pos diag.Pos, line []rune) (start, end int) {
	start = min(max(int(pos.Col)-1, 0), len(line))
	if pos.Len <= 0 {
		return start, len(line)
	}
	return start, min(start+int(pos.Len), len(line))
}

func describe(d *diag.Diagnostic, line []rune, p painter, columns int) string {
	tone := color.FgRed
	if d.Severity == diag.Warning {
		tone = color.FgYellow
	}
	place := Clean(d.Source.Name)
	if d.Pos.Line > 0 {
		place += fmt.Sprintf(":%d:%d", d.Pos.Line, d.Pos.Col)
	}
	text := defuse(fmt.Sprintf("%s: %s: %s %s\n", p.paint(color.Bold, place), p.paint(tone, string(d.Severity)),
		Clean(d.Message), p.paint(color.Faint, "["+string(d.Code)+"]")))
	number := " " + strconv.Itoa(int(d.Pos.Line))
	margin := strings.Repeat(" ", len(number))
	if len(line) > 0 {
		shown, indent, marked := excerpt(d.Pos, line, max(columns-len(number)-4, 20))
		text += p.paint(color.Faint, number+" | ") + shown + "\n" + p.paint(color.Faint, margin+" | ") +
			strings.Repeat(" ", indent) + p.paint(tone, "^"+strings.Repeat("~", marked-1)) + "\n"
	}
	if d.Hint != "" {
		hint := strings.ReplaceAll(CleanLines(d.Hint), "\n", "\n"+margin+"       ")
		text += margin + " " + p.paint(color.FgCyan, "hint:") + " " + hint + "\n"
	}
	return text
}

// excerpt returns as much of line around pos as fits, and the columns before and under the mark.
func excerpt(pos diag.Pos, line []rune, columns int) (shown string, indent, marked int) {
	start, end := span(pos, line)
	piece := func(from, to int) string { return Clean(string(line[from:min(to, from+2*columns)])) }
	before, from := piece(0, start), 0
	if width(before)+min(width(piece(start, end)), columns/2) >= columns || start > 2*columns {
		from = max(start-columns/3, 0)
		for width(piece(from, start)) > columns/3 {
			from++
		}
		before = "…" + piece(from, start)
	}
	shown = Fit(defuse(before+piece(start, len(line))), columns)
	indent = width(before)
	return shown, indent, max(min(width(piece(start, end)), width(shown)-indent), 1)
}
