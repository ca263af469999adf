package knowledge

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// batchSize is how many passages go in one request.
const batchSize = 64

// Embedder turns texts into vectors.
type Embedder struct {
	// Name tells the model from any other. Vectors are cached under it.
	Name string
	// CacheDir keeps vectors from run to run. If it is empty they last as long as the Library.
	CacheDir string
	// Embed returns a vector for each text.
	Embed func(ctx context.Context, texts []string) ([][]float32, error)
}

type digest [sha256.Size]byte

func digests(texts []string) []digest {
	all := make([]digest, len(texts))
	for i, text := range texts {
		all[i] = sha256.Sum256([]byte(text))
	}
	return all
}

// vectorStore holds vectors of length 1, by model and content.
type vectorStore struct {
	vectors sync.Map // vectorKey to []float32
	// turns lets one search at a time embed passages, so that steps side by side pay only once.
	turns memo[string, *semaphore.Weighted]
}

type vectorKey struct {
	model string
	text  digest
}

func (s *vectorStore) scores(ctx context.Context, e *Embedder, docs []searched, query string) ([][]float64, error) {
	var texts []string
	var keys []digest
	for _, doc := range docs {
		texts, keys = append(texts, doc.passages...), append(keys, doc.digests()...)
	}
	turn, _ := s.turns.get(e.Name, func() (*semaphore.Weighted, error) { return semaphore.NewWeighted(1), nil })
	if turn.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	vectors, err := s.get(ctx, e, texts, keys)
	turn.Release(1)
	if err != nil {
		return nil, err
	}
	wanted, err := s.get(ctx, e, []string{query}, digests([]string{query}))
	if err != nil {
		return nil, err
	}
	scores := make([][]float64, len(docs))
	for d, doc := range docs {
		for _, vector := range vectors[:len(doc.passages)] {
			if len(vector) != len(wanted[0]) {
				return nil, fmt.Errorf("%s gave vectors of %d and of %d numbers; if the model has changed, delete %s", e.Name, len(vector), len(wanted[0]), e.CacheDir)
			}
			scores[d] = append(scores[d], dot(vector, wanted[0]))
		}
		vectors = vectors[len(doc.passages):]
	}
	return scores, nil
}

// get returns the vector of each text, and embeds those that are in no cache. Each batch is
// saved as it comes, so a failure loses nothing that was paid for.
func (s *vectorStore) get(ctx context.Context, e *Embedder, texts []string, keys []digest) ([][]float32, error) {
	var missing []int
	seen := map[digest]bool{}
	for i, key := range keys {
		if _, held := s.vectors.Load(vectorKey{e.Name, key}); held || seen[key] {
			continue
		}
		seen[key] = true
		if !s.load(e, key) {
			missing = append(missing, i)
		}
	}
	for batch := range slices.Chunk(missing, batchSize) {
		var request []string
		for _, i := range batch {
			request = append(request, texts[i])
		}
		fresh, err := e.Embed(ctx, request)
		if err != nil {
			return nil, err
		}
		if len(fresh) != len(batch) {
			return nil, fmt.Errorf("%s gave %d vectors for %d texts", e.Name, len(fresh), len(batch))
		}
		for n, i := range batch {
			if err := s.save(e, keys[i], fresh[n]); err != nil {
				return nil, err
			}
		}
	}
	vectors := make([][]float32, len(keys))
	for i, key := range keys {
		held, _ := s.vectors.Load(vectorKey{e.Name, key})
		vectors[i] = held.([]float32)
	}
	return vectors, nil
}

func dot(a, b []float32) (sum float64) {
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}

// A cached vector is a file of little-endian floats and their checksum. One that is torn, by a
// crash or by a run beside this one, fails the check and is made again; so no lock is needed.
func (e *Embedder) cacheFile(key digest) string {
	name := sha256.Sum256(append(key[:], e.Name...))
	return filepath.Join(e.CacheDir, hex.EncodeToString(name[:1]), hex.EncodeToString(name[1:16]))
}

func (s *vectorStore) load(e *Embedder, key digest) bool {
	if e.CacheDir == "" {
		return false
	}
	data, err := os.ReadFile(e.cacheFile(key))
	size := len(data) - crc32.Size
	if err != nil || size < 4 || binary.LittleEndian.Uint32(data[size:]) != crc32.ChecksumIEEE(data[:size]) {
		return false
	}
	vector := make([]float32, size/4)
	_, err = binary.Decode(data, binary.LittleEndian, vector)
	if err == nil {
		s.vectors.Store(vectorKey{e.Name, key}, vector)
	}
	return err == nil
}

func (s *vectorStore) save(e *Embedder, key digest, vector []float32) error {
	length := math.Sqrt(dot(vector, vector))
	if length == 0 || math.IsNaN(length) || math.IsInf(length, 0) {
		return errors.New(e.Name + " gave a vector that is empty or not finite")
	}
	for i := range vector {
		vector[i] = float32(float64(vector[i]) / length)
	}
	s.vectors.Store(vectorKey{e.Name, key}, vector)
	if e.CacheDir == "" {
		return nil
	}
	data, _ := binary.Append(nil, binary.LittleEndian, vector) // floats always encode
	file := e.cacheFile(key)
	err := os.MkdirAll(filepath.Dir(file), 0o700)
	if err == nil {
		err = os.WriteFile(file, binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot cache embeddings (set storage_dir to a writable folder): %w", err)
	}
	return nil
}
