package diff

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// longestText is the size up to which a file is read whole, to take the run's folder out of it.
const longestText = 16 << 20

// written returns a digest of each file that steps left in the record's output_dir, or in a row's folder
// there. Those files are not masked, so their text is never shown.
func (s *Side) written(row string) (map[string]string, error) {
	files, root := map[string]string{}, filepath.Join(s.record.Dir, "output", row)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if path == root && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		name := "file " + filepath.ToSlash(strings.TrimPrefix(path, root+string(filepath.Separator)))
		files[name], err = s.digest(path, row)
		return err
	})
	return files, err
}

func (s *Side) digest(path, row string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, longestText))
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, io.MultiReader(strings.NewReader(s.plain(string(start), row)), file))
	return fmt.Sprintf("digest %.8x", sum.Sum(nil)), err
}
