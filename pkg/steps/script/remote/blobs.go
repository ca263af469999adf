package remote

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"braidrun/pkg/internal/textfile"
)

// blobs is a folder that all the machines share, or "" if there is none. Each file in it is named
// by the digest of its bytes, so machines never write over one another.
type blobs string

func blobName(data string) string {
	h := sha256.New()
	_, _ = io.WriteString(h, data) // a hash takes every write
	return hex.EncodeToString(h.Sum(nil))
}

func (b blobs) path(name string) string { return filepath.Join(string(b), name[:2], name) }

func (b blobs) put(data string) (name string, err error) {
	name = blobName(data)
	path, now := b.path(name), time.Now()
	// A blob that is used again gets a new date, so that old ones can be deleted by their age.
	if os.Chtimes(path, now, now) == nil {
		return name, nil
	}
	err = os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = textfile.Write(path, data)
	}
	if err != nil {
		return "", fmt.Errorf("--blobs: %w", err)
	}
	return name, nil
}

func (b blobs) get(name string) (string, error) {
	if b == "" {
		return "", errTooLarge
	}
	if digest, err := hex.DecodeString(name); err != nil || len(digest) != sha256.Size {
		return "", fmt.Errorf("%q is not the name of a blob", name)
	}
	data, err := os.ReadFile(b.path(name))
	if err != nil {
		return "", fmt.Errorf("%w; --blobs must name the same shared folder on every machine", err)
	}
	if blobName(string(data)) != name {
		return "", fmt.Errorf("the blob %s is damaged; delete it, and it will be written again", b.path(name))
	}
	return string(data), nil
}

// CheckBlobs reports a folder that cannot serve as --blobs. It is not made if it is missing: that
// usually means that the share is not mounted.
func CheckBlobs(dir string) error {
	if dir == "" {
		return nil
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("--blobs %s: there is no such folder; make or mount one that all the machines share", dir)
	}
	if err := textfile.CheckWritable(filepath.Join(dir, "blob")); err != nil {
		return fmt.Errorf("--blobs: %w", err)
	}
	return nil
}
