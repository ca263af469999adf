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

const end = "</sheetData></worksheet>"

// withSheet returns a workbook whose sheet has this XML. Style 1 is the standard date, 2 five digits and 3 a percentage.
func withSheet(body string, changes ...func(*excelize.File)) []byte {
	file := excelize.NewFile()
	for _, change := range changes {
		change(file)
	}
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

func TestNumbersKeepTheirValue(t *testing.T) {
	const phone, short = `[<=9999999]###\-####;\(###\)\ ###\-####`, `[>=1000000]0.0,,"M";[>=1000]0.0,"K";0`
	for _, c := range []struct{ value, format, want string }{
		{"4111111111111111", "General", "4111111111111111"},
		{"1234567890123456789", "0", "1234567890123456789"},
		{"5551234567", phone, "(555) 123-4567"},
		{"1234567", phone, "123-4567"},
		{"500", short, "500"},
		{"2500", short, "2.5K"},
		{"2500000", short, "2.5M"},
		{"-2500", short, "-2500"},
		{"1.005", "0.00", "1.01"},
		{"-1.0049999999999999", "#,##0.00", "-1.01"},
		{"1.004", "0.00", "1.00"},
		{"0.145", "0%", "15%"},
		{"1.005", "General", "1.005"},
		{"1.005", "0.00000000000000", "1.00500000000000"},
		{"46082.625", "yyyy-mm-dd hh:mm", "2026-03-01 15:00"},
	} {
		file := excelize.NewFile()
		_ = file.SetCellDefault("Sheet1", "A1", c.value)
		_ = file.SetCellStyle("Sheet1", "A1", "A1", must(file.NewStyle(&excelize.Style{CustomNumFmt: &c.format})))
		if got := shown(must(file.WriteToBuffer()).Bytes()); !slices.Equal(got, []string{"1:" + c.want}) {
			t.Errorf("%s as %s: got %q, want %s", c.value, c.format, got, c.want)
		}
	}
}

func TestZeroInPlaceOfAValue(t *testing.T) {
	const zero, other = `<row><c><f>1+1</f><v>0</v></c></row>`, `<row><c><f>1+2</f><v>3</v></c></row>`
	awaiting := func(file *excelize.File) {
		_ = file.SetCalcProps(&excelize.CalcPropsOptions{FullCalcOnLoad: new(true)})
	}
	for want, data := range map[string][]byte{
		"1:=1+1!the cell A1 is a formula with no saved value": withSheet(zero+end, awaiting),
		"1:0 2:3": withSheet(zero+other+end, awaiting),
		"1:0":     withSheet(zero + end),
	} {
		if got := strings.Join(shown(data), " "); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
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
