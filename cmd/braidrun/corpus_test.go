package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// stops lists the public files that cannot run to their end here, with what the run must say.
func stops() map[string]outcome {
	return map[string]outcome{
		"approval-lifecycle-state-machine": {code: 3, stderr: "[approval_gate] needs approval"},
		"ci-cd-pipeline":                   {code: 1, stderr: "./gradlew classes"},
		"data-analysis":                    {code: 1, stderr: "数据目录不存在: "},
		"jev-support-triage":               {code: 2, stderr: "jev needs the hosted Braidrun service"},
		"test-business-days":               {code: 2, stderr: `no workflow is named "utility-module-business-days"`},
		"test-sleep":                       {code: 2, stderr: `no workflow is named "utility-module-sleep"`},
		"test-template-renderer":           {code: 2, stderr: `no workflow is named "utility-module-template-renderer"`},
		"test-workflow-knowledge-base":     {code: 2, stderr: "needs the source file ./README.md"},
	}
}

// publicFiles returns the corpus's folder of workflows, or skips the test.
func publicFiles(t *testing.T) string {
	t.Helper()
	dir, _ := filepath.Abs(corpusDir + "/braidrun")
	if _, err := os.Stat(dir); err != nil {
		t.Skip(noCorpus)
	}
	for _, program := range []string{"bash", "python3", "node"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	return dir
}

// runOffline runs a file with mock models in dir, behind a proxy that is not there.
func runOffline(t *testing.T, dir, file string, flags ...string) outcome {
	t.Helper()
	cmd := command(dir, append([]string{"run", "--mock", "-q", file}, flags...)...)
	cmd.Env = append(cmd.Env, "TMPDIR="+dir, "HTTP_PROXY=http://127.0.0.1:0", "HTTPS_PROXY=http://127.0.0.1:0")
	return finish(t, cmd)
}

func TestCorpusRunsOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(publicFiles(t) + "/*.yaml")
	if len(files) <= len(stops()) {
		t.Fatalf("only %d files", len(files))
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".yaml")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, want := runOffline(t, t.TempDir(), file), stops()[name]
			if got.code != want.code || !strings.Contains(got.stderr, want.stderr) || (got.stdout == "") != (want.code != 0) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestCorpusRunsGivenWhatItLacks(t *testing.T) {
	t.Parallel()
	const businessDays = `variables: {operation: "", start_date: "", end_date: "", add_days: 0, weekend_days: ""}
module:
  inputs: [{name: operation}, {name: start_date}, {name: end_date}, {name: add_days, type: number}, {name: weekend_days}]
  outputs:
    - {name: business_days, source: "{{steps.walk.output.days}}"}
    - {name: result_date, source: "{{steps.walk.output.date}}"}
    - {name: business_days_status, source: ok}
workflow:
  - step: walk
    function: |
      let day = new Date(<variable.start_date>), days = 0;
      while (<variable.operation> == "add" ? days < <variable.add_days> : day < new Date(<variable.end_date>)) {
        day = new Date(+day + 864e5);
        if (day.getUTCDay() % 6) days++;
      }
      return {days, date: day.toISOString().slice(0, 10)};
`
	corpus, dir := publicFiles(t), folderWith(t, "sales.csv", "month,total\n", "utility-module-business-days.yaml", businessDays)
	for name, flags := range map[string][]string{
		"approval-lifecycle-state-machine": {"--approve", "approval_gate"},
		"ci-cd-pipeline":                   {"-v", "build_command=true", "-v", "test_command=true"},
		"data-analysis":                    {"-v", "data_source=" + dir},
		"test-business-days":               nil,
	} {
		if got := runOffline(t, dir, filepath.Join(corpus, name+".yaml"), flags...); got.code != 0 || got.stdout == "" {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
