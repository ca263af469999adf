package sheet

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// numbers mends the three kinds of number that excelize shows as another: a whole number of more than 15 digits,
// one whose format has conditions, and some that lie halfway between two rounded values.
type numbers struct {
	book    *excelize.File
	formats map[int]numberFormat // by the book's style
	scratch *excelize.File       // excelize applies a format only to a cell
	styles  map[format]int       // of scratch

	section, condition *regexp.Regexp
}

// format is a built-in number format, or else the code of a custom one.
type format struct {
	builtIn int
	code    string
}

type numberFormat struct {
	format
	cases []formatCase // none, unless the code has conditions
}

// formatCase is one section of a code such as [>=1000]0.0,"K";0.
type formatCase struct {
	operator string // empty for all other numbers
	limit    float64
	code     string
}

func (c formatCase) holds(number float64) bool {
	sign := "="
	if number < c.limit {
		sign = "<"
	} else if number > c.limit {
		sign = ">"
	}
	return c.operator == "" || strings.Contains(c.operator, sign)
}

func newNumbers(book *excelize.File) *numbers {
	return &numbers{book: book, formats: map[int]numberFormat{}, styles: map[format]int{},
		section:   regexp.MustCompile(`((?:"[^"]*"|\\.|[^;])*);`),
		condition: regexp.MustCompile(`\[([<>=]{1,2}) *(-?[0-9.]+)\]`)}
}

// mend returns what a cell shows, if excelize would get that wrong.
func (n *numbers) mend(c *savedCell) (string, bool) {
	if c.kind != "" && c.kind != "n" || c.value == "" {
		return "", false
	}
	digits := strings.TrimPrefix(c.value, "-")
	if len(strings.Trim(digits, "0")) > 15 && strings.Trim(digits, "0123456789") == "" {
		return c.value, true // an id, of which every digit counts
	}
	f := n.formatOf(c.style)
	number, err := strconv.ParseFloat(c.value, 64)
	switch {
	case err != nil || f.format == format{}:
		return "", false
	case f.cases != nil:
		return n.showCase(number, f.cases), true
	case !halfway(number):
		return "", false
	}
	text := n.showRounded(number, f.format)
	return text, text != n.show(number, f.format)
}

func (n *numbers) formatOf(style int) numberFormat {
	f, known := n.formats[style]
	if known {
		return f
	}
	if found, err := n.book.GetStyle(style); err == nil && found.CustomNumFmt != nil {
		f.code = *found.CustomNumFmt
	} else if err == nil {
		f.builtIn = found.NumFmt
	}
	if n.condition.MatchString(f.code) {
		for _, section := range n.section.FindAllStringSubmatch(f.code+";", -1) {
			c := formatCase{code: n.condition.ReplaceAllString(section[1], "")}
			if test := n.condition.FindStringSubmatch(section[1]); test != nil {
				c.operator = test[1]
				c.limit, _ = strconv.ParseFloat(test[2], 64)
			}
			f.cases = append(f.cases, c)
		}
	}
	n.formats[style] = f
	return f
}

// showCase applies the first section whose condition holds. A negative number is left plain, as spreadsheets
// differ on which sections show its sign.
func (n *numbers) showCase(number float64, cases []formatCase) string {
	for i, c := range cases {
		forNegatives := i == 1 && c.operator == "" && len(cases) > 2
		if number >= 0 && c.holds(number) && !forNegatives && c.code != "" {
			return n.showRounded(number, format{code: c.code})
		}
	}
	return n.show(number, format{})
}

// halfway reports a short decimal that ends in 5, such as 1.005, which is a little less than that in binary.
func halfway(number float64) bool {
	text := strconv.FormatFloat(number, 'g', 15, 64)
	return len(text) < 12 && strings.HasSuffix(text, "5") && number*4 != math.Trunc(number*4)
}

// showRounded rounds halves away from zero, as spreadsheets do.
func (n *numbers) showRounded(number float64, f format) string {
	plain := n.show(number, f)
	if !halfway(number) {
		return plain
	}
	// Two steps of different sizes show the same, unless the format has room for the step itself.
	nudged := n.show(number*(1+1e-13), f)
	if nudged != plain && nudged == n.show(number*(1+1e-12), f) {
		return nudged
	}
	return plain
}

// show gives the plain number if the format cannot be applied.
func (n *numbers) show(number float64, f format) string {
	const sheet, at = "Sheet1", "A1"
	if n.scratch == nil {
		n.scratch = excelize.NewFile()
	}
	style, known := n.styles[f]
	if !known {
		wanted := excelize.Style{NumFmt: f.builtIn}
		if f.code != "" {
			wanted.CustomNumFmt = &f.code
		}
		style, _ = n.scratch.NewStyle(&wanted) // 0 is the plain style
		n.styles[f] = style
	}
	// The cell and the style exist, so these cannot fail.
	_ = n.scratch.SetCellFloat(sheet, at, number, -1, 64)
	_ = n.scratch.SetCellStyle(sheet, at, at, style)
	text, _ := n.scratch.GetCellValue(sheet, at)
	return text
}
