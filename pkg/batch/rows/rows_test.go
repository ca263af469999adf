package rows

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"braidrun/pkg/internal/textfile"
)

// read returns each row as "id|note", and a fault as "!" and its message.
func read(in io.Reader, name string) (got []string) {
	r, err := Open(in, name, Options{Known: []string{"id", "note", "customer_name"}})
	for err == nil {
		var row Row
		row, err = r.Next()
		if row.Err != nil {
			got = append(got, "!"+row.Err.Error())
		} else if err == nil {
			got = append(got, row.Vars["id"]+"|"+row.Vars["note"]+row.Vars["customer_name"])
		}
	}
	if !errors.Is(err, io.EOF) {
		got = append(got, "!!"+err.Error())
	}
	return got
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("id\tnote\r\n007\ta\r\n1.10\té\r\n")
	for name, text := range map[string]string{
		"plain":            "id,note\n007,a\n1.10,é\n",
		"no last break":    "id,note\n007,a\n1.10,é",
		"bom and crlf":     "\ufeffid,note\r\n007,a\r\n1.10,é\r\n",
		"cr":               "id,note\r007,a\r1.10,é\r",
		"utf-16":           utf16,
		"semicolons":       "id;note;price\n007;a;1,5\n1.10;é;2,5\n",
		"named separator":  "sep=;\nid;note\n007;a\n1.10;é\n",
		"empty rows":       "\n\nid,note\n,\n007,a\n\n  \n1.10,é\n,\n",
		"title":            "Export, May\n\nid,note\n007,a\n1.10,é\n",
		"padded title":     "Export;\n;\nid;note\n007;a\n1.10;é\n",
		"title like a key": "Note\nid,other,NOTE\n007,,a\n1.10,,é\n",
		"other case":       "ID, Customer Name\n007, a\n1.10, é\n",
		"unnamed columns":  ",id,note,,\n0,007,a,,\n1,1.10,é\n",
		"all quoted":       "\"id\",\"note\"\n\"007\",\"a\"\n\"1.10\",\"é\"\n",
		"joined files":     "\ufeffid,note\n007,a\n\ufeffid,note\n1.10,é\n",
		"exact name wins":  "ID,id,note\nx,007,a\ny,1.10,é\n",
		"notes above":      "Report,Sales\n\nid,note\n007,a\n1.10,é\n",
		"note like a key":  "ID,42,\n,,\nid,note,price\n007,a,1\n1.10,é,2\n",
		"two titles":       "Export\nMade by,Ann\nid,note,price\n007,a,1\n1.10,é,2\n",
		"double spaced":    "id,note\r\r\n007,a\r\r\n1.10,é\r\r\n",
		"json array":       "[{\"id\":\"007\",\"note\":\"a\"},{\"id\":1.10,\"note\":\"é\"}]",
		"spaced array":     "\ufeff\n [\r\n {\"id\":\"007\",\n\"note\":\"a\"} ,\n{\"id\":1.10,\"note\":\"é\"}\n]\n",
		"spaced objects":   "{\n\"id\":\"007\",\"note\":\"a\"\n}\n{\n\"id\":1.10,\"note\":\"é\"}",
		"json lines":       "\ufeff{\"id\":\"007\",\"Note\":\"a\"}\r\n\r\n{\"id\":1.10,\"note\":\"\\u00e9\"}",
	} {
		if got := fmt.Sprint(read(iotest.OneByteReader(strings.NewReader(text)), "-")); got != "[007|a 1.10|é]" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestRowsAndFaults(t *testing.T) {
	for _, c := range []struct {
		text string
		want []string // each is the start of a row's text
	}{
		{"id,note\n1,\"a,\r\n\r\n\"\"b\"\"\"\n2,5\" nail\n", []string{"1|a,\n\n\"b\"", "2|5\" nail"}},
		{"note\nhello, world; again\n\"x,y\"\nnote\n", []string{"|hello, world; again", "|x,y", "|note"}},
		{"note\na,b\nc,d\ne,f\n", []string{"|a,b", "|c,d", "|e,f"}},
		{"note,kind\nid,x\nb,y\n", []string{"|id", "|b"}},
		{"id,note\n1,\"open\n2,b\n3,\"c\"\n", []string{"!in:2: a quote is not closed", "2|b", "3|c"}},
		{"id,note\n1,\"two\nlines\"\n2,\"open\n3,c\n", []string{"1|two", "!in:4: a quote", "3|c"}},
		{"id,note\n1,a,b\n2\n3,c\n", []string{"!in:2: the row has 3 cells", "!in:3: the row has only 1", "3|c"}},
		{"id,note\n1,caf\xe9\n2,b\n", []string{"!in:2: the text is not UTF-8", "2|b"}},
		{"{\"id\":1}\n{oops\n[1]\n{\"id\":{\"a\": [1, 2]},\"note\":null}\n", []string{"1|", "!in:2: the line is not valid", "!in:3: the line is not a JSON object", `{"a":[1,2]}|`}},
		{"id,note\n", nil},
		{" \n", []string{"!!in is empty"}},
		{"id,Note,NOTE\n", []string{"!!in:1: two columns give the variable \"note\""}},
		{"[]", nil},
		{"[\n{\"id\":1},\n{\"id\":2}", []string{"1|", "2|", "!!in:3: the JSON cannot be read"}},
		{"[\n{\"id\":1},", []string{"1|", "!!in:2: the JSON cannot be read"}},
		{"[\n{\"id\":1},\n\n{\"id\":\"\xe9\"}]", []string{"1|", "!in:4: the text is not UTF-8"}},
		{"PK\x03\x04\x14", []string{"!!in is not text"}},
		{"id,a,b\n1,x,y\n2,note,customer name\n", []string{"1|", "2|"}},
		{"id,tags\n1,x;note;customer name\n2,x;y;z\n", []string{"1|", "2|"}},
		{"id,a,\n1,x,\n2,note,customer name\n3,y,\n", []string{"1|", "2|", "3|"}},
		{"a,b\n1,x\n2,note\n3,y\n", []string{"|", "|", "|"}},
		{"a,b\n1,x\n\n2,note\n3,y\n", []string{"|", "|", "|"}},
		{"review\ngood\nnote\nbad\n", []string{"|", "|", "|"}},
		{"note\nhello, note\nfoo, bar\n", []string{"!!in:1: this line and line 2 could each be the header"}},
		{"id,note\n1," + strings.Repeat("x", textfile.MaxSize), []string{"!!in:2: the row is longer than the limit"}},
	} {
		got := read(strings.NewReader(c.text), "in")
		same := len(got) == len(c.want)
		for i := 0; same && i < len(got); i++ {
			same = strings.HasPrefix(got[i], c.want[i])
		}
		if !same {
			t.Errorf("%.60q:\n got %.200q\nwant %q", c.text, got, c.want)
		}
	}
}

func TestReadsWhatTheStandardLibraryWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{",", ";", "\t", "|", `"`, "\n", " ", "id", "note", "漢", "0"}
	for range 500 {
		var file strings.Builder
		var want []string
		w := csv.NewWriter(&file)
		w.Comma, w.UseCRLF = []rune(",;\t")[random.IntN(3)], random.IntN(2) == 0
		_ = w.Write([]string{"id", "note"})
		for i := range random.IntN(60) {
			note := ""
			for range random.IntN(8) {
				note += pieces[random.IntN(len(pieces))]
			}
			_ = w.Write([]string{fmt.Sprint(i), note})
			want = append(want, fmt.Sprint(i, "|", note))
		}
		w.Flush()
		if got := read(strings.NewReader(file.String()), "in"); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Fatalf("%q:\n got %q\nwant %q", file.String(), got, want)
		}
	}
}

// Whatever the cells spell, the first row of a plain table is its header, and every cell is kept.
func TestNoRowIsTakenForTheHeader(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	words := []string{"id", "note", "Customer Name", "x", "7", ""}
	for range 2000 {
		header := [][]string{{"id", "a", "b"}, {"a", "b", "c"}, {"", "note", "b"}, {"a", "a", "a_2"}, {"note", "", "c"}}[random.IntN(5)]
		file, want := strings.Join(header, ",")+"\n", ""
		for i := range 1 + random.IntN(6) {
			line := fmt.Sprintf("%d,%s,%s\n", i, words[random.IntN(len(words))], words[random.IntN(len(words))])
			file, want = file+line, want+line
		}
		r, err := Open(strings.NewReader(file), "in", Options{Known: []string{"id", "note", "customer_name"}})
		if err != nil {
			t.Fatalf("%q: %v", file, err)
		}
		got := ""
		for row, err := r.Next(); err == nil; row, err = r.Next() {
			got += row.Vars[row.Columns[0].Variable] + "," + row.Vars[row.Columns[1].Variable] + "," + row.Vars[row.Columns[2].Variable] + "\n"
		}
		if got != want {
			t.Fatalf("%q: got %q", file, got)
		}
	}
}

func FuzzRows(f *testing.F) {
	f.Add("Title\nid;note\n1;\"a\nb\"\n")
	f.Add("{\"id\":1}\n")
	f.Add("[{\"id\":1},\n2]")
	f.Fuzz(func(t *testing.T, text string) {
		if got := read(strings.NewReader(text), "in"); len(got) > len(text)+1 {
			t.Fatalf("%d rows from %d bytes", len(got), len(text))
		}
	})
}
