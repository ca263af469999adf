package runner

import (
	"bufio"
	"encoding/binary"
	"slices"

	"braidrun/pkg/internal/ordered"
	"braidrun/pkg/store"
)

// rowIndex says where each row's events stand in the journal. It is a chain of links for each row,
// on disk, and costs four bytes of memory a row. The methods that read take nil for an empty one.
type rowIndex struct {
	file   *ordered.Scratch
	buffer *bufio.Writer
	links  uint32
	latest []uint32 // by row: the number of its last link, counted from 1
}

// linkSize holds a span and the number of the link before.
const linkSize = 8 + 4 + 4

func newRowIndex(dir string) (*rowIndex, error) {
	file, err := ordered.NewScratch(dir)
	if err != nil {
		return nil, err
	}
	return &rowIndex{file: file, buffer: bufio.NewWriterSize(file, 64<<10)}, nil
}

func (x *rowIndex) add(row int, span store.Span) error {
	for len(x.latest) <= row {
		x.latest = append(x.latest, 0)
	}
	link := binary.LittleEndian.AppendUint64(x.buffer.AvailableBuffer(), uint64(span.Offset))
	link = binary.LittleEndian.AppendUint32(link, uint32(span.Size))
	_, err := x.buffer.Write(binary.LittleEndian.AppendUint32(link, x.latest[row]))
	x.links++
	x.latest[row] = x.links
	return err
}

// seal ends the adding.
func (x *rowIndex) seal() error {
	if x == nil {
		return nil
	}
	return x.buffer.Flush()
}

func (x *rowIndex) len() int {
	if x == nil {
		return 0
	}
	return len(x.latest)
}

// spans returns the places of a row's last events, in order.
func (x *rowIndex) spans(row, most int) (spans []store.Span, err error) {
	if row >= x.len() {
		return nil, nil
	}
	var link [linkSize]byte
	for at := x.latest[row]; at > 0 && len(spans) < most; at = binary.LittleEndian.Uint32(link[12:]) {
		if _, err := x.file.ReadAt(link[:], int64(at-1)*linkSize); err != nil {
			return nil, err
		}
		spans = append(spans, store.Span{Offset: int64(binary.LittleEndian.Uint64(link[:])), Size: int64(binary.LittleEndian.Uint32(link[8:]))})
	}
	slices.Reverse(spans)
	return spans, nil
}

func (x *rowIndex) close() {
	if x != nil {
		x.file.Discard()
	}
}
