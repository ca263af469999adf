package eval

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	mostCategories  = 12
	longestCategory = 40 // characters
	// The columns for what is no category.
	otherAnswer = "(other)"
	noAnswer    = "(none)"
)

// Confusion counts the answers to one --expect whose column holds a few categories.
type Confusion struct {
	Name     string   `json:"name"`
	Expected []string `json:"expected"`
	// Answers are the same categories, and then "(other)" and "(none)" where they occur.
	Answers []string `json:"answers"`
	Counts  [][]int  `json:"counts"` // by Expected, then by Answers
}

// confusionOf returns false if the column's values are too many or too long to be categories, or all differ.
func confusionOf(e expect, at int, rows []row, repeats [][]attempt) (Confusion, bool) {
	spelling, keys := map[string]string{}, make([]string, len(rows))
	for i, r := range rows {
		text := r.expected[at]
		if keys[i] = canonical(text); text != "" && spelling[keys[i]] == "" {
			spelling[keys[i]] = text
		}
		if len(spelling) > mostCategories || utf8.RuneCountInString(text) > longestCategory || strings.Contains(text, "\n") {
			return Confusion{}, false
		}
	}
	if len(spelling) == len(rows) || len(repeats) == 0 {
		return Confusion{}, false
	}
	categories := slices.Sorted(maps.Keys(spelling))
	other, none := len(categories), len(categories)+1
	c := Confusion{Name: e.name}
	for _, key := range categories {
		c.Expected, c.Counts = append(c.Expected, spelling[key]), append(c.Counts, make([]int, none+1))
	}
	for _, attempts := range repeats {
		for i, a := range attempts {
			if rows[i].expected[at] == "" || a.grade == Unfinished {
				continue
			}
			got := none
			if a.answers != nil && !a.answers[at].missing {
				if got = slices.Index(categories, canonical(a.answers[at].text)); got < 0 {
					got = other
				}
			}
			c.Counts[slices.Index(categories, keys[i])][got]++
		}
	}
	c.Answers = append(slices.Clone(c.Expected), otherAnswer, noAnswer)
	c.dropIfEmpty(none)
	c.dropIfEmpty(other)
	return c, true
}

func (c *Confusion) dropIfEmpty(column int) {
	if slices.ContainsFunc(c.Counts, func(counts []int) bool { return counts[column] > 0 }) {
		return
	}
	c.Answers = slices.Delete(c.Answers, column, column+1)
	for i := range c.Counts {
		c.Counts[i] = slices.Delete(c.Counts[i], column, column+1)
	}
}
