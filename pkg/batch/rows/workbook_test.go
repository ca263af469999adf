package rows

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

// first returns the note of the first row, or the fault that comes before it.
func first(r *Reader, err error) string {
	if err != nil {
		return err.Error()
	}
	defer r.Close()
	row, err := r.Next()
	if err != nil || row.Err != nil {
		return fmt.Sprint(row.Err, err)
	}
	return row.Vars["note"]
}

func TestWhichSheetIsRead(t *testing.T) {
	for _, c := range []struct {
		sheets      []string // S0, S1 and so on, each with its rows between spaces
		named, want string
	}{
		{[]string{"note jan", "note feb"}, "", `each of the sheets ["S0" "S1"] could hold the rows`},
		{[]string{"note jan", "note feb"}, "s1", "feb"},
		{[]string{"cover page", "note", "note mar", "totals 3"}, "", "mar"},
		{[]string{"note jan", "note,note a,b"}, "", "each of the sheets"},
		{[]string{"cover", "note,note a,b"}, "", "two columns give"},
	} {
		file, path := excelize.NewFile(), filepath.Join(t.TempDir(), "a.xlsx")
		for i, rows := range c.sheets {
			name := fmt.Sprint("S", i)
			_, _ = file.NewSheet(name)
			for n, row := range strings.Fields(rows) {
				_ = file.SetSheetRow(name, fmt.Sprint("A", n+1), new(strings.Split(row, ",")))
			}
		}
		if err := file.AddChartSheet("Chart", &excelize.Chart{Series: []excelize.ChartSeries{{Values: "S0!$A$1:$A$2"}}}); err != nil {
			t.Fatal(err)
		}
		if err := file.SaveAs(path); err != nil {
			t.Fatal(err)
		}
		if got := first(OpenFile(path, "a.xlsx", Options{Known: []string{"note"}, Sheet: c.named})); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.sheets, got, c.want)
		}
	}
}

func TestAHeaderOfTwoRows(t *testing.T) {
	file, path := excelize.NewFile(), filepath.Join(t.TempDir(), "a.xlsx")
	for i, row := range [][]string{{"note", "Score", "", "By"}, {"", "min", "max"}, {"a", "1", "2", "Ann"}} {
		_ = file.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row)
	}
	if err := errors.Join(file.MergeCell("Sheet1", "A1", "A2"), file.MergeCell("Sheet1", "B1", "C1"), file.SaveAs(path)); err != nil {
		t.Fatal(err)
	}
	r, err := OpenFile(path, "a.xlsx", Options{Known: []string{"note"}})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if got := fmt.Sprint(r.Peek().Vars); got != "map[By:Ann max:2 min:1 note:a]" {
		t.Errorf("got %s", got)
	}
	if got := first(OpenFile(path, "a.xlsx", Options{Known: []string{"note", "score"}})); !strings.Contains(got, "the header takes two rows") {
		t.Errorf("with a variable in the upper row: got %s", got)
	}
}

func TestAnEncodingThatDoesNotFit(t *testing.T) {
	for _, c := range [][3]string{
		{"latin1", "caf\xe9", "café"},
		{"utf-8", "a\ufffd", "a\ufffd"},
		{"utf-8", "caf\xe9", "in:2: --encoding utf-8 does not fit"},
		{"shift_jis", "caf\xe9", "in:2: --encoding shift_jis does not fit"},
	} {
		got := first(Open(strings.NewReader("note\n"+c[1]+"\n"), "in", Options{Known: []string{"note"}, Encoding: c[0]}))
		if !strings.HasPrefix(got, c[2]) {
			t.Errorf("%q: got %s", c, got)
		}
	}
}
