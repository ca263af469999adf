package rows

import (
	"errors"
	"fmt"
	"slices"
)

// sampled is how many rows are looked at to find the header.
const sampled = 40

// candidate is a row with text that may be the header. A CSV file has a list of them for each separator.
type candidate struct {
	cells       []string
	separator   string
	line, lines int // where it starts, and how many it takes

	title  int  // the last line with text above it
	apart  bool // an empty row sets it off from that text, and none from the rows below
	wanted int  // how many of the workflow's variables it names
	fits   bool // it has several cells, as most rows below it do
}

// filled counts the cells with text.
func (c *candidate) filled() int { return len(slices.DeleteFunc(slices.Clone(c.cells), blank)) }

// narrower reports whether a row looks like a title beside another. A header that only leaves a column unnamed does not.
func (c *candidate) narrower(other *candidate) bool {
	filled, others := c.filled(), other.filled()
	return filled < others && (extent(c.cells) < extent(other.cells) || 2*filled <= others)
}

// possible returns the rows of one list that may be the header: the first, and any that names a variable
// and has only titles above it. So a row of data cannot win by spelling more variables than the header does.
func (n names) possible(list []candidate) (found []*candidate) {
	for i := range list {
		c := &list[i]
		c.wanted = n.wanted(c.cells)
		if i > 0 && c.wanted == 0 {
			continue
		}
		above, below := list[:i], list[i+1:]
		if i > 0 {
			c.title = above[i-1].line + above[i-1].lines - 1
			c.apart = c.line > c.title+1 && (len(below) == 0 || below[0].line == c.line+c.lines)
		}
		alike, wider, wide, widest, named := 0, 0, 0, 0, false
		for _, row := range above {
			widest = max(widest, row.filled())
			if !row.narrower(c) {
				wide, named = wide+1, named || row.wanted > 0
			}
		}
		for _, row := range below {
			if len(row.cells) >= extent(c.cells) && extent(row.cells) <= len(c.cells) {
				alike++
			}
			if row.filled() > widest {
				wider++
			}
		}
		c.fits = extent(c.cells) > 1 && 2*alike >= len(below)
		// One row with a stray cell does not make titles of the table above it.
		stray := !c.apart && widest > 1 && 2*wider <= len(below)
		belowTitles := wide == 0 && c.fits && !stray && (len(below) > 0 || i == 1 || c.apart)
		belowNotes := c.apart && !named && (wide <= 1 || c.wanted > 1) && (c.fits || len(c.cells) == 1)
		if i == 0 || belowTitles || belowNotes {
			found = append(found, c)
		}
	}
	return found
}

// rank orders the possible headers: those that name a variable, from the top, each under the separator that suits it best.
func (c *candidate) rank() []int {
	rank := []int{-min(c.wanted, 1), c.line, -c.wanted, 1, -len(c.cells)}
	if c.fits {
		rank[3] = 0
	}
	return rank
}

// chooseHeader returns the first row that names a variable, unless that is plainly a title which happens to.
func (r *Reader) chooseHeader(lists ...[]candidate) (*candidate, error) {
	var all []*candidate
	for _, list := range lists {
		all = append(all, r.names.possible(list)...)
	}
	if len(all) == 0 {
		return nil, r.fault(1, errors.New("no header: the first row must name the columns"))
	}
	slices.SortStableFunc(all, func(a, b *candidate) int { return slices.Compare(a.rank(), b.rank()) })
	best := all[0]
	if best.wanted == 0 {
		return belowTitle(best, lists), nil
	}
	for _, c := range all[1:] {
		switch {
		case c.line <= best.line || c.wanted < best.wanted || c.separator != best.separator && best.filled() > 1:
		case c.apart || best.filled() == 1 && len(best.cells) > 1:
			best = c
		case c.wanted > best.wanted && r.names.wanted(slices.Concat(best.cells, c.cells)) == c.wanted:
			best = c // it names all that the title does, and more
		default:
			return nil, r.fault(best.line, fmt.Errorf("this line and line %d could each be the header: "+
				"put an empty row below a title, and quotes around a cell that holds a separator", c.line))
		}
	}
	return best, nil
}

// belowTitle picks a header that names no variable. No batch runs with it, but the message lists its columns.
func belowTitle(first *candidate, lists [][]candidate) *candidate {
	for _, list := range lists {
		for i := 1; i < min(len(list), 5) && first.filled() == 1; i++ {
			if c := &list[i]; c.filled() > 1 && c.line > list[i-1].line+list[i-1].lines {
				return c
			}
		}
	}
	return first
}

// adopt makes a row the header.
func (r *Reader) adopt(c *candidate) (header, error) {
	h, err := r.names.header(c.cells[:extent(c.cells)])
	if err != nil {
		return h, r.fault(c.line, err)
	}
	r.Columns, r.Title = h.columns, c.title
	return h, nil
}

// repeats reports whether a row is the header again, as in files that were joined.
func (h header) repeats(cells []string) bool {
	return len(h.columns) > 1 && slices.EqualFunc(cells[:extent(cells)], h.columns, func(cell string, c Column) bool { return cell == c.Name })
}
