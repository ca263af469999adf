package document

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// cacheVariable names the folder for the compiled PDF engine, in place of the user's cache folder.
const cacheVariable = "BRAIDRUN_CACHE_DIR"

// pdfMemory is the most that the engine may use for one file, in bytes, with the file itself.
const pdfMemory = 512 << 20

// pdfEngine is PDFium as WebAssembly. It sees no file but the one that it is handed.
type pdfEngine struct{ pool pdfium.Pool }

// instance returns a fresh copy of the engine, which the caller closes.
func (e *pdfEngine) instance(cacheDirs []string) (pdfium.Pdfium, error) {
	if e.pool == nil {
		pool, err := loadEngine(cacheDirs)
		if err != nil {
			return nil, fmt.Errorf("the PDF reader does not start: %w", err)
		}
		e.pool = pool
	}
	return e.pool.GetInstanceWithContext(context.Background())
}

// loadEngine keeps the compiled code in the first folder that will do, as compiling takes seconds.
func loadEngine(cacheDirs []string) (pdfium.Pool, error) {
	for _, dir := range cacheDirs {
		if !makePrivate(dir) {
			continue
		}
		pool, err := loadCached(dir)
		if err == nil {
			return pool, nil
		}
	}
	return newPool(wazero.NewCompilationCache())
}

func cacheDirs() (dirs []string) {
	if chosen := os.Getenv(cacheVariable); chosen != "" {
		dirs = append(dirs, chosen)
	}
	if usual, err := os.UserCacheDir(); err == nil {
		dirs = append(dirs, filepath.Join(usual, "braidrun"))
	}
	return append(dirs, filepath.Join(os.TempDir(), fmt.Sprint("braidrun-cache-", os.Getuid())))
}

func loadCached(dir string) (pdfium.Pool, error) {
	// Files are renamed into place, so the lock only saves work: processes that start together
	// wait for one to compile. They go on without it if that one is stuck.
	const patience = time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	code := filepath.Join(dir, "pdf-reader")
	if compiled, _ := filepath.Glob(filepath.Join(code, "*", "*[0-9a-f]")); len(compiled) == 0 {
		lock := flock.New(code + ".lock")
		defer lock.Close()
		_, _ = lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	load := func() (pdfium.Pool, error) {
		cache, err := wazero.NewCompilationCacheWithDir(code)
		if err != nil {
			return nil, err
		}
		return newPool(cache)
	}
	pool, err := load()
	if err != nil && os.RemoveAll(code) == nil { // a damaged file would fail its checksum for ever
		return load()
	}
	return pool, err
}

func newPool(cache wazero.CompilationCache) (pdfium.Pool, error) {
	const wasmPage = 64 << 10
	cores := runtime.GOMAXPROCS(0)
	return webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(withMappedMemory(context.Background()), cores),
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(),
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().WithCompilationCache(cache).WithMemoryLimitPages(pdfMemory / wasmPage).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
}
