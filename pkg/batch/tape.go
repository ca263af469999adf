package batch

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"math"

	"braidrun/pkg/batch/rows"
	"braidrun/pkg/internal/ordered"
)

// tape keeps values on disk, to be read back in order.
type tape[T any] struct {
	file    *ordered.Scratch
	buffer  *bufio.Writer
	encoder *gob.Encoder
}

func newTape[T any]() (*tape[T], error) {
	file, err := ordered.NewScratch("")
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	return &tape[T]{file, buffer, gob.NewEncoder(buffer)}, nil
}

func (t *tape[T]) add(value T) error { return t.encoder.Encode(value) }

func (t *tape[T]) each(visit func(T) error) error {
	if err := t.buffer.Flush(); err != nil {
		return err
	}
	decoder := gob.NewDecoder(bufio.NewReaderSize(io.NewSectionReader(t.file, 0, math.MaxInt64), 64<<10))
	for {
		var value T
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = visit(value)
		}
		if err != nil {
			return err
		}
	}
}

// rowCopy keeps an input's rows from its survey to its run.
type rowCopy struct{ *tape[inputRow] }

func newRowCopy() (*rowCopy, error) {
	t, err := newTape[inputRow]()
	return &rowCopy{t}, err
}

// add does nothing for nil.
func (c *rowCopy) add(row rows.Row) error {
	if c == nil {
		return nil
	}
	return c.tape.add(newInputRow(row))
}

// drain hands over the rows, and deletes them.
func (c *rowCopy) drain(visit func(rows.Row) error) error {
	defer c.file.Discard()
	return c.each(func(kept inputRow) error {
		row := rows.Row{Line: kept.Line, Columns: kept.Columns, Vars: kept.Vars}
		if kept.Error != "" {
			row.Err = errors.New(kept.Error)
		}
		return visit(row)
	})
}
