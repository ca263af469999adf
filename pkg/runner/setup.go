package runner

import "braidrun/pkg/store"

// Setup is what a run's latest attempt was given. Its texts are masked.
type Setup struct {
	Settings
	File  string            // the workflow, as the user named it
	Root  string            // its absolute path
	Files map[string]string // it and all that it names, by absolute path
}

// RecordedSetup reads a run's setup. It needs no secret and no workflow file.
func RecordedSetup(record store.Record) (*Setup, error) {
	s, err := lastSaved(record)
	if err != nil {
		return nil, err
	}
	setup := &Setup{Settings: s.Settings, File: s.Home.File, Root: s.Root, Files: s.event.Outputs}
	setup.Variables = s.event.Vars
	return setup, nil
}
