package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"braidrun/pkg/internal/limit"
	"braidrun/pkg/internal/textfile"
	"braidrun/pkg/workflow"
)

// skill is a folder with a SKILL.md: instructions that a model loads when it needs them.
type skill struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`

	dir, body string
}

// skillDirs returns the folders to look in. Of two skills with one name, the earlier wins. named are
// those that the workflow gives: an agent must not answer without what its author put there.
func skillDirs(h *Host, setup *Setup, config *workflow.Skills) (dirs, named []string, _ error) {
	standard := func(base string) {
		for _, owner := range []string{".braidrun", ".agents", ".claude"} {
			if config.ScanStandardPaths && base != "" {
				dirs = append(dirs, filepath.Join(base, owner, "skills"))
			}
		}
	}
	standard(setup.WorkDir)
	standard(setup.FileDir)
	if config.Path.Blank() {
		dirs = append(dirs, filepath.Join(setup.FileDir, "skills"), filepath.Join(setup.WorkDir, "skills"))
	}
	for _, path := range append([]workflow.Template{config.Path}, config.AdditionalPaths...) {
		if path.Blank() {
			continue
		}
		dir, err := setup.Render(path)
		if err != nil {
			return nil, nil, err
		}
		dir = within(setup.FileDir, dir)
		if !isDir(dir) {
			return nil, nil, fmt.Errorf("the agent %s finds no folder of skills at %s; make it, or take it out of skills_config", setup.Agent, dir)
		}
		dirs, named = append(dirs, dir), append(named, dir)
	}
	standard(cmp.Or(h.Getenv("HOME"), h.Getenv("USERPROFILE")))
	return dirs, named, nil
}

// within makes a path absolute, starting from dir.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// skillFiles reads inside one skill's folder, under the rules of the working directory.
func skillFiles(h *Host, dir string) *workspace {
	return &workspace{host: h, setup: &Setup{WorkDir: dir}}
}

var errLargeSkill = errors.New("it is larger than maxSkillContentSize")

func readSkill(h *Host, dir string, maxSize int64) (*skill, error) {
	s, err := skillFiles(h, dir).open(context.Background(), "SKILL.md", false)
	if err != nil {
		return nil, err
	}
	defer s.root.Close()
	file, err := s.openFile(s.name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := textfile.ReadAll(file)
	if err != nil {
		return nil, err
	}
	if maxSize > 0 && int64(len(text)) > maxSize {
		return nil, fmt.Errorf("%w (%d bytes)", errLargeSkill, maxSize)
	}
	found := &skill{Name: filepath.Base(dir), dir: dir, body: text}
	if rest, ok := strings.CutPrefix(text, "---\n"); ok {
		front, body, _ := strings.Cut(rest, "\n---")
		if _, past := limit.PastValues(front); past {
			return nil, fmt.Errorf("its front matter has %w", limit.ErrValues)
		}
		if err := yaml.Unmarshal([]byte(front), found); err != nil {
			return nil, fmt.Errorf("its front matter is not valid: %w", err)
		}
		found.body = strings.TrimSpace(body)
	}
	return found, nil
}

func findSkills(h *Host, setup *Setup) ([]*skill, error) {
	config := cmp.Or(setup.Skills, &workflow.Skills{Enabled: true, ScanStandardPaths: true})
	if setup.DisableSkills || !config.Enabled {
		return nil, nil
	}
	dirs, named, err := skillDirs(h, setup, config)
	var skills []*skill
	leftOut := workflow.Texts(slices.Concat(config.DisabledSkills, config.NotLoadSkills))
	for i, dir := range dirs {
		if slices.Contains(dirs[:i], dir) {
			continue
		}
		entries, _ := os.ReadDir(dir) // most of the folders do not exist
		if len(entries) > 0 && setup.ReadsSkills != nil {
			setup.ReadsSkills(dir)
		}
		for _, entry := range entries {
			folder := filepath.Join(dir, entry.Name())
			if !isDir(folder) {
				continue
			}
			wanted := slices.Contains(named, dir)
			if config.WhitelistMode {
				wanted = slices.Contains(workflow.Texts(config.EnabledSkills), entry.Name())
			}
			switch s, err := readSkill(h, folder, config.MaxContentSize); {
			case errors.Is(err, fs.ErrNotExist):
			case err != nil && wanted && !errors.Is(err, errLargeSkill) && !slices.Contains(leftOut, entry.Name()):
				return nil, fmt.Errorf("the skill in %s cannot be read: %w; mend it, or add it to disabledSkills", folder, err)
			case err != nil:
				setup.Warnf("the skill in %s is left out: %v", folder, err)
			case !slices.Contains(leftOut, s.Name) && (!config.WhitelistMode || slices.Contains(workflow.Texts(config.EnabledSkills), s.Name)):
				skills, leftOut = append(skills, s), append(leftOut, s.Name)
			}
		}
	}
	return skills, err
}

type skillArgs struct {
	Name string `json:"name"`
	File string `json:"file,omitempty" jsonschema:"A file that the skill's instructions mention, to read instead of them"`
	Line int    `json:"start_line,omitempty" jsonschema:"With file: the first line to read"`
}

func (s *Set) addSkills(h *Host, setup *Setup) error {
	skills, err := findSkills(h, setup)
	if err != nil || len(skills) == 0 {
		return err
	}
	s.Prompt = "Skills hold instructions for particular jobs. When one fits the task, load it with use_skill first."
	for _, skill := range skills {
		s.Prompt += fmt.Sprintf("\n- %s: %s", skill.Name, strings.Join(strings.Fields(skill.Description), " "))
	}
	s.Tools = append(s.Tools, New("use_skill", "Load a skill's instructions, or one of its files.", func(ctx context.Context, args skillArgs) (string, error) {
		i := slices.IndexFunc(skills, func(s *skill) bool { return s.Name == args.Name })
		switch {
		case i < 0:
			return "", fmt.Errorf("there is no skill %q; the system prompt lists them", args.Name)
		case args.File != "":
			text, err := skillFiles(h, skills[i].dir).read(ctx, readArgs{Path: args.File, StartLine: args.Line})
			if err == nil && setup.ReadsFile != nil {
				setup.ReadsFile(within(skills[i].dir, args.File))
			}
			return strings.Replace(text, "for the rest call read_file with", "for the rest call use_skill with", 1), err
		}
		return fmt.Sprintf("The skill's folder is %s.\n\n%s", skills[i].dir, skills[i].body), nil
	}))
	return nil
}
