// Package cache keeps models' replies on disk, a file each, under a digest of the request.
//
// Processes share the folder with no lock: a file that is half written is no JSON, so it reads as missing.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"braidrun/pkg/event"
	"braidrun/pkg/store"
)

const folder = "replies"

// Entry is one reply, and what it took to get.
type Entry struct {
	Reply      string      `json:"reply"` // JSON, with marks in place of the run's folders
	Usage      event.Usage `json:"usage"`
	Price      string      `json:"price"` // the price at which Usage was worked out
	DurationMS int64       `json:"duration_ms"`
}

// Cache is the replies in a state folder. It is safe for concurrent use.
type Cache struct {
	dir     string
	make    func() error
	writing sync.Mutex // or a wide batch would start a thread for each file, all waiting for one folder
	flights sync.Map   // of a key to a channel that is closed when its call ends
}

// In returns the cache of a state folder. Nothing is made before the first Put.
func In(stateDir string) *Cache {
	dir := filepath.Join(stateDir, folder)
	return &Cache{dir: dir, make: sync.OnceValue(func() error { return errors.Join(store.MakeFolder(stateDir), store.MakeFolder(dir)) })}
}

func (c *Cache) path(key string) string { return filepath.Join(c.dir, key+".json") }

// Get returns the entry under a key. One that cannot be read counts as missing, and is asked for again.
func (c *Cache) Get(key string) (e Entry, found bool) {
	data, err := os.ReadFile(c.path(key))
	found = err == nil && json.Unmarshal(data, &e) == nil && e.Reply != ""
	return e, found
}

// Put keeps an entry. It does not wait for the disk.
func (c *Cache) Put(key string, e Entry) error {
	data, err := json.Marshal(e)
	if err = errors.Join(err, c.make()); err != nil {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	return os.WriteFile(c.path(key), data, 0o600)
}

// Drop deletes an entry, if there is one.
func (c *Cache) Drop(key string) error { return remove(c.path(key)) }

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Begin waits for the call that is under way for a key, if there is one. Otherwise later callers wait
// until end is called. Nobody waits twice, so a call that fails does not make the others take turns.
func (c *Cache) Begin(ctx context.Context, key string) (end func(), err error) {
	own := make(chan struct{})
	other, flying := c.flights.LoadOrStore(key, own)
	if !flying {
		return func() {
			c.flights.Delete(key)
			close(own)
		}, nil
	}
	select {
	case <-other.(chan struct{}):
		return func() {}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Prune deletes the replies that were given longer ago than age, and counts them.
func (c *Cache) Prune(age time.Duration, dryRun bool) (count int, err error) {
	files, err := os.ReadDir(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, file := range files {
		info, gone := file.Info()
		if gone != nil || !ours(file.Name()) || time.Since(info.ModTime()) < age {
			continue
		}
		if !dryRun {
			if err := remove(filepath.Join(c.dir, file.Name())); err != nil {
				return count, err
			}
		}
		count++
	}
	return count, err
}

// ours tells the cache's files from a user's, as --state-dir may name a folder that holds other things.
func ours(name string) bool {
	digest, err := hex.DecodeString(strings.TrimSuffix(name, ".json"))
	return err == nil && len(digest) == sha256.Size && strings.HasSuffix(name, ".json")
}
