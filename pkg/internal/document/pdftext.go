package document

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"golang.org/x/text/unicode/norm"
)

// pdfText is the characters of a page in the order they are drawn, with the spaces and line ends that PDFium infers.
type pdfText struct {
	engine pdfium.Pdfium
	page   references.FPDF_TEXTPAGE
}

func (t pdfText) lines() (lines []line, _ error) {
	count, err := t.engine.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: t.page})
	if err != nil {
		return nil, err
	}
	chars := make([]rune, max(count.Count, 0), max(count.Count, 0)+1)
	for i := range chars {
		char, err := t.engine.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: t.page, Index: i})
		if err != nil {
			return nil, err
		}
		chars[i] = rune(char.Unicode)
	}
	var words []word
	start, ended := 0, false
	for i, char := range append(chars, ' ') {
		if !unicode.IsSpace(char) {
			continue
		}
		w, err := t.word(chars, start, i)
		switch {
		case err != nil:
			return nil, err
		case w.text == "":
		case len(words) == 0 || !ended && !w.isBelow(words[len(words)-1]) || w.goesOnFrom(words[len(words)-1]):
			words, ended = append(words, w), false
		default:
			lines = append(lines, newLine(words))
			words, ended = append(words[:0], w), false
		}
		start, ended = i+1, ended || char == '\n'
	}
	if len(words) > 0 {
		lines = append(lines, newLine(words))
	}
	return lines, nil
}

// word reads chars[start:end], and finds where it stands.
func (t pdfText) word(chars []rune, start, end int) (word, error) {
	text := spelled(chars[start:end])
	if text == "" {
		return word{}, nil
	}
	first, err := t.box(start)
	if err != nil {
		return word{}, err
	}
	last, err := t.box(end - 1)
	w := word{text: text, left: first.left, right: last.right, top: first.top, bottom: last.bottom, size: first.size}
	if last.right < first.right+first.size/4 && math.Abs(last.bottom-first.bottom) > first.size && !slices.Contains(chars[start:end], brokenAtLineEnd) {
		w.size = 0 // it is turned on its side
	}
	low := end // where a superscript starts
	for err == nil && last.size < 0.85*w.size && last.bottom > first.bottom+0.2*w.size && low-1 > start {
		low--
		last, err = t.box(low - 1)
	}
	if low < end {
		w.text, w.bottom, w.endsRaised = spelled(chars[start:low])+raised(spelled(chars[low:end]), true), first.bottom, true
	}
	return w, err
}

// box returns the room that a character's font gives it.
func (t pdfText) box(index int) (word, error) {
	found, err := t.engine.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: t.page, Index: index})
	if err != nil {
		return word{}, err
	}
	r := found.Rect
	return word{left: float64(r.Left), right: float64(r.Right), top: float64(r.Top), bottom: float64(r.Bottom), size: float64(r.Top - r.Bottom)}, nil
}

// brokenAtLineEnd is what PDFium puts for a hyphen at the end of a line, which it joins to the next.
const brokenAtLineEnd = 2

// spelled returns a word as it would be typed.
func spelled(chars []rune) string {
	var text strings.Builder
	for i, char := range chars {
		next := rune(0)
		if i+1 < len(chars) {
			next = chars[i+1]
		}
		switch {
		case char == brokenAtLineEnd:
			if i == 0 || !unicode.IsLower(chars[i-1]) || !unicode.IsLower(next) {
				text.WriteByte('-')
			}
		case utf16.IsSurrogate(char):
			if pair := utf16.DecodeRune(char, next); pair != unicode.ReplacementChar {
				text.WriteRune(pair)
			}
		case char >= 'ﬀ' && char <= 'ﬆ':
			text.WriteString(norm.NFKC.String(string(char)))
		case !unicode.IsControl(char):
			text.WriteRune(char)
		}
	}
	return text.String()
}
