package runner

import (
	"fmt"
	"maps"

	"braidrun/pkg/batch"
	"braidrun/pkg/event"
	"braidrun/pkg/store"
	"braidrun/pkg/workflow"
)

// RecordedBatch returns the reader of a batch's results. It needs no secret, input or workflow file.
func RecordedBatch(record store.Record) (*batch.Record, error) {
	s, err := lastSaved(record)
	if err != nil {
		return nil, err
	}
	if s.Settings.Each == "" {
		return nil, fmt.Errorf("run %s is not a batch", record.ID)
	}
	start := map[string]string{}
	if p := s.maskedPlan(); p != nil {
		for _, v := range p.Workflow.Variables {
			if v.Value.Form != workflow.Null {
				start[v.Key.Text] = v.Value.String()
			}
		}
	}
	maps.Copy(start, s.event.Vars)
	return &batch.Record{Dir: record.Dir, Journal: record.Read, Start: start}, nil
}

// lastSaved returns the settings of a run's latest attempt.
func lastSaved(record store.Record) (*saved, error) {
	var settings *event.Event
	err := record.Read(func(e *event.Event) error {
		if e.Type == store.Settings {
			settings = e
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return readSaved(record.ID, settings)
}
