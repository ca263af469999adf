// Command braidrun validates, formats, exports and runs Braidrun workflows.
package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"braidrun/pkg/cli"
	"braidrun/pkg/steps/function"
)

// version is set by the release build.
var version string

func main() {
	delayFirstCollection()
	function.ServeIfAsked()
	app := &cli.App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ(), Version: version}
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		app.Version = info.Main.Version
	}
	os.Exit(app.Main(os.Args[1:]))
}

// delayFirstCollection lets the heap reach 32 MiB, not 4, before garbage is first collected. Most
// commands end before then. After that the collector keeps its usual pace.
func delayFirstCollection() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(800)
		runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
