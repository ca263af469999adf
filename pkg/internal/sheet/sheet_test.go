package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tableOf(rows [][]string) Table { return Of(rows[0], rows[1:]) }

// shown returns the first sheet's rows as "number:cell|cell", with any fault after a "!".
func shown(data []byte) (rows []string) {
	book, err := Open(data, 1<<20)
	if err != nil {
		return []string{"!" + err.Error()}
	}
	defer book.Close()
	for row, err := range book.Rows(book.Sheets()[0].Name) {
		if err != nil {
			return append(rows, "!"+err.Error())
		}
		text := fmt.Sprintf("%d:%s", row.Number, strings.Join(row.Cells, "|"))
		if row.Err != nil {
			text += "!" + row.Err.Error()
		}
		rows = append(rows, text)
	}
	return rows
}

// withSheet returns a workbook whose sheet has this XML. Style 1 is the standard date, 2 five digits and 3 a percentage.
func withSheet(body string) []byte {
	file := excelize.NewFile()
	for _, style := range []excelize.Style{{NumFmt: 14}, {CustomNumFmt: new("00000")}, {NumFmt: 10}} {
		must(file.NewStyle(&style))
	}
	plain := must(file.WriteToBuffer()).Bytes()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, part := range must(zip.NewReader(bytes.NewReader(plain), int64(len(plain)))).File {
		var content io.Reader = must(part.Open())
		if part.Name == "xl/worksheets/sheet1.xml" {
			content = strings.NewReader("<worksheet><sheetData>" + body)
		}
		must(io.Copy(must(w.Create(part.Name)), content))
	}
	_ = w.Close()
	return out.Bytes()
}

func TestReadsCellsAsShown(t *testing.T) {
	const end = "</sheetData></worksheet>"
	for _, c := range []struct{ name, xml, want string }{
		{"formats", `<row r="2"><c s="1"><v>45352</v></c><c s="2"><v>501</v></c><c s="3"><v>0.125</v></c><c r="E2"><v>0.30000000000000004</v></c><c t="b"><v>1</v></c></row>` + end,
			"2:2024-03-01|00501|12.50%||0.3|TRUE"},
		{"merged", `<row><c><v>1</v></c><c><v>7</v></c></row><row><c><v>2</v></c></row><row/><row><c><v>3</v></c></row></sheetData>` +
			`<mergeCells><mergeCell ref="B1:C3"/></mergeCells></worksheet>`, "1:1|7 2:2|7 4:3"},
		{"formulas", `<row><c><f>1+1</f><v>2</v></c><c t="str"><f>""</f><v/></c></row><row><c r="A2"><f>1+1</f><v/></c></row>` + end,
			"1:2| 2:=1+1!the cell A2 is a formula with no saved value"},
		{"cut short", `<row><c><v>1</v></c></row><row><c>`, "!it is damaged"},
		{"too large", strings.Repeat("<row/>", 1<<18) + end, "!it unpacks to more than the limit of 1 MiB"},
	} {
		if got := strings.Join(shown(withSheet(c.xml)), " "); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func awkward() [][]string {
	return [][]string{
		{"id", "text", "=amount"},
		{"007", "Zoë, 漢字 \"quoted\" <b>&", "12.5"},
		{"12345678901234567890", "=1+1", "-3"},
		{"1.10", " two\nlines ", "0.0000036"},
		{"1e5", "_x0041_ @SUM(A1)", "12345678901"},
	}
}

func TestWorkbookKeepsValues(t *testing.T) {
	rows := append(awkward(), []string{"long", strings.Repeat("😀", 20000), "1"})
	var out bytes.Buffer
	notes := must(Encode(&out, "a.XLSX", tableOf(rows)))
	got := shown(out.Bytes())
	want := []string{"1:id|text|text (part 2)|=amount"}
	for i, row := range rows[1:5] {
		want = append(want, fmt.Sprintf("%d:%s|%s||%s", i+2, row[0], row[1], row[2]))
	}
	want = append(want, "6:long|"+strings.Repeat("😀", 16383)+"|"+strings.Repeat("😀", 20000-16383)+"|1")
	if !slices.Equal(got, want) || len(notes) != 1 {
		t.Errorf("got %.80q with the notes %q\nwant %.80q", got, notes, want)
	}
}

func TestNoTextBecomesAFormula(t *testing.T) {
	var out strings.Builder
	must(Encode(&out, "a.csv", tableOf([][]string{{"a"}, {"=1+1"}, {"-3.5"}, {"+1+1"}, {"@a"}, {"\t=a"}, {"-inf"}, {"-"}, {"007"}, {"-5 €"}, {"=5"}})))
	if want := "\ufeffa\n'=1+1\n-3.5\n'+1+1\n'@a\n'\t=a\n'-inf\n-\n007\n-5 €\n'=5\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestLibreOfficeShowsTheSameValues(t *testing.T) {
	office, err := exec.LookPath("soffice")
	if err != nil {
		t.Skip("LibreOffice is not installed")
	}
	dir := t.TempDir()
	must(Write(filepath.Join(dir, "a.xlsx"), tableOf(awkward())))
	convert := exec.Command(office, "--headless", "--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76", "a.xlsx")
	convert.Dir, convert.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	if out, err := convert.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	got := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(filepath.Join(dir, "a.csv"))))).ReadAll())
	if !slices.EqualFunc(got, awkward(), slices.Equal) {
		t.Errorf("got  %q\nwant %q", got, awkward())
	}
}
