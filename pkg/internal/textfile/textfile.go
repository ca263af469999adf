// Package textfile turns the bytes that editors and spreadsheets save into UTF-8.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the limit on a workflow file and on each file that it names, in bytes.
const MaxSize = 16 << 20

// ErrTooLarge reports a file past MaxSize.
var ErrTooLarge = errors.New("larger than the limit of 16 MiB")

// NewReader drops a byte order mark, and converts from UTF-16 if the mark says so.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadAll returns r's text, up to MaxSize, with LF line ends.
func ReadAll(r io.Reader) (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(NewReader(r), MaxSize+1)); err != nil {
		return "", err
	}
	if text.Len() > MaxSize {
		return "", ErrTooLarge
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n"), nil
}

// Read is ReadAll for a file. Its error names the path once.
func Read(path string) (string, error) { return Tee(path, io.Discard) }

// Tee is Read that also writes the file's own bytes to raw.
func Tee(path string, raw io.Writer) (text string, err error) {
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		text, err = ReadAll(io.TeeReader(f, raw))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", path, err)
	}
	return text, nil
}

// Rereadable reports whether a path names a file that can be read again, as /dev/stdin cannot.
func Rereadable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !strings.HasPrefix(path, "/dev/")
}
