// Package cache keeps models' replies on disk, a file each, under a digest of the request.
//
// A file appears in one move and is never changed, so processes share the folder with no lock.
package cache

import (
	"context"
	"crypto/sha256"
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
	flights sync.Map // of a key to a channel that is closed when its call ends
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

// Put keeps an entry. It does not wait for the disk: a file that a crash has cut short reads as missing.
func (c *Cache) Put(key string, e Entry) error {
	data, err := json.Marshal(e)
	if err = errors.Join(err, c.make()); err != nil {
		return err
	}
	file, err := os.CreateTemp(c.dir, "new-*.json")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), c.path(key))
	}
	if err != nil {
		_ = os.Remove(file.Name()) // or else Prune does
	}
	return err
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
	digest, _ := filepath.Match(strings.Repeat("[0-9a-f]", 2*sha256.Size)+".json", name)
	unfinished, _ := filepath.Match("new-[0-9]*.json", name)
	return digest || unfinished
}
