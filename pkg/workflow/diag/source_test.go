package diag_test

import (
	"strings"
	"testing"

	"braidrun/pkg/workflow/diag"
)

func TestPositionsAndOffsetsAgreeOnLongLines(t *testing.T) {
	src := &diag.Source{Text: strings.Repeat("a\n\n"+strings.Repeat("é你🎉x", 130)+"\n", 3) + "end"}
	want := diag.Pos{Line: 1, Col: 1}
	for offset, char := range src.Text + "\n" {
		if got := src.At(offset); got != want || src.Offset(want) != offset {
			t.Fatalf("offset %d is at %v, and %v at offset %d", offset, got, want, src.Offset(want))
		}
		want.Col++
		if char == '\n' {
			if past := src.Offset(diag.Pos{Line: want.Line, Col: want.Col + 700}); past != offset {
				t.Fatalf("a column past the end of line %d is at offset %d, not %d", want.Line, past, offset)
			}
			want = diag.Pos{Line: want.Line + 1, Col: 1}
		}
	}
}
