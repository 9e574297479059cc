package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tenure/tenure/test/harness"
)

var consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")

// Each command is run as typed, until its output has each line that the page shows. A … stands for any text.
func TestTutorial(t *testing.T) {
	// Its own cluster is not used. It is the turn to start some that counts.
	s := private(t, "--no-controllers")
	s.cluster.Stop()
	demo := filepath.Join(t.TempDir(), "demo")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", demo, "../../hack/demo").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	up, err := harness.Start(t.Context(), "Ctrl-C stops everything", demo, "up")
	s.must(err)
	defer up.Stop()
	environment, folder := regexp.MustCompile(`export KUBECONFIG=.*`).FindString(up.Output()), t.TempDir()
	s.must(os.CopyFS(filepath.Join(folder, "examples"), os.DirFS("../../examples")))
	commands := 0
	for _, block := range consoleBlock.FindAllStringSubmatch(string(s.read("../../docs/tutorial.md")), -1) {
		for _, exchange := range strings.Split("\n"+block[1], "\n$ ")[1:] {
			command, shown, _ := strings.Cut(exchange, "\n")
			commands++
			s.eventually(func() error {
				shell := exec.CommandContext(t.Context(), "sh", "-c", environment+"; "+command)
				shell.Dir = folder
				output, _ := shell.CombinedOutput() // Some are meant to fail, and all are judged by what they print.
				for line := range strings.Lines(shown) {
					pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")), "…", ".*")
					if !regexp.MustCompile(strings.ReplaceAll(pattern, " ", `\s+`)).Match(output) {
						return fmt.Errorf("%s does not print %q:\n%s", command, line, output)
					}
				}
				return nil
			})
		}
	}
	if commands < 10 {
		t.Errorf("only %d commands were found", commands)
	}
}
