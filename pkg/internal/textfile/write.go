package textfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces a file's content in one move, so that a failure leaves it as it was. It follows
// symbolic links and keeps the file's mode. A device or a pipe is written to as it is.
func Write(path, text string) error {
	return Fill(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// Fill is Write for content that comes in pieces.
func Fill(path string, content func(io.Writer) error) error {
	return explain(path, replace(path, func(temp *os.File, target string) error {
		if temp == nil {
			device, err := os.OpenFile(target, os.O_WRONLY|os.O_TRUNC, 0)
			if err != nil {
				return err
			}
			return errors.Join(content(device), device.Close())
		}
		if err := errors.Join(content(temp), temp.Sync(), temp.Close()); err != nil {
			return err
		}
		return os.Rename(temp.Name(), target)
	}))
}

// CheckWritable reports what would keep Write from working, and changes nothing.
func CheckWritable(path string) error {
	return explain(path, replace(path, func(*os.File, string) error { return nil }))
}

// replace gives fill a new file beside the real target of path, or nil if that is no regular file.
func replace(path string, fill func(temp *os.File, target string) error) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a folder")
	case !info.Mode().IsRegular():
		return fill(nil, path)
	default:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	temp, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".braidrun-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	// Both fail, harmlessly, once the file is in its place.
	defer func() { _, _ = temp.Close(), os.Remove(temp.Name()) }()
	if info != nil {
		if err := temp.Chmod(info.Mode().Perm()); err != nil {
			return err
		}
	}
	return fill(temp, path)
}

func explain(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
