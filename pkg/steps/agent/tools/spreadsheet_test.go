package tools

import "testing"

func TestWriteSpreadsheet(t *testing.T) {
	b := newBench(t, "file_system")
	b.open()
	const table = `{"path":%q,"columns":["id","total"],"rows":[["007",12.5],["=1+1",3]]}`
	out := b.setup.OutputDir + "/sums.xlsx"
	b.expect(b.call("write_spreadsheet", table, out), `^wrote 2 rows.*calculate nothing`)
	b.expect(b.call("read_file", `{"path":%q}`, out), `007 \| 12.5 \|\n\| =1\+1 \| 3`)
	b.expect(b.call("write_spreadsheet", table, "sums.xlsx"), `--allow write`)
	b.expect(b.call("write_spreadsheet", table, out+".txt"), `must end in .xlsx, .csv or .tsv`)
	b.expect(b.call("write_spreadsheet", `{"path":%q,"columns":["a"],"rows":[["1","2"]]}`, out), `row 1 has 2 cells`)
}
