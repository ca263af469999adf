// Command braidrun validates, formats, exports and runs Braidrun workflows.
package main

import (
	"os"
	"runtime/debug"

	"braidrun/pkg/cli"
)

// version is set by the release build.
var version string

func main() {
	app := &cli.App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ(), Version: version}
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		app.Version = info.Main.Version
	}
	os.Exit(app.Main(os.Args[1:]))
}
