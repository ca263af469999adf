package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The repository's root, and the public workflow files beside it.
const (
	repository = "../.."
	corpusDir  = repository + "/../shared/corpus"
)

// TestMain puts the test binary on PATH as braidrun, so that every test runs a real process.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"braidrun": main})
}

// TestScripts runs testdata/script/AREA/NAME.txtar as TestScripts/AREA/NAME. With UPDATE=1, a
// failing cmp rewrites the script's own file.
func TestScripts(t *testing.T) {
	areas, err := filepath.Glob(repository + "/testdata/script/*")
	if err != nil || len(areas) == 0 {
		t.Fatalf("no scripts found: %v", err)
	}
	for _, area := range areas {
		t.Run(filepath.Base(area), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{Dir: area, Cmds: commands(), Setup: setup, RequireExplicitExec: true,
				UpdateScripts: os.Getenv("UPDATE") == "1"})
		})
	}
}

// setup adds to testscript's clean environment. REPO is the repository, and CORPUS the public files.
func setup(env *testscript.Env) error {
	root, err := filepath.Abs(repository)
	env.Setenv("REPO", root)
	env.Setenv("CORPUS", filepath.Join(root, "../shared/corpus"))
	env.Setenv("HOME", env.Getenv("TMPDIR"))
	env.Values[testKey{}] = env.T()
	env.Setenv("GORACE", raceOptions)
	env.Setenv("BRAIDRUN_CACHE_DIR", sharedCache())
	return err
}

// sharedCache is where every test's process finds the compiled PDF reader, which takes seconds to make.
func sharedCache() string {
	dir, _ := os.UserCacheDir() // without one, braidrun finds a folder itself
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, "braidrun")
}

type testKey struct{}

const noCorpus = "the public workflow files are not in ../shared/corpus"

// raceOptions keeps a race-checked binary from sleeping a second at each exit.
const raceOptions = "atexit_sleep_ms=0"
