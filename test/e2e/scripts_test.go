package e2e

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/test/harness"
)

// TestScripts runs command lines as people type them. In a script, $T is a name of its own, and it has the namespace $T-a.
func TestScripts(t *testing.T) {
	t.Parallel()
	programs := t.TempDir()
	for name, binary := range map[string]string{"tenure": "tenure", "kubectl-tenure": "tenure", "kubectl": "tenure-sandbox"} {
		if target, err := filepath.Abs(harness.Binary(binary)); errors.Join(err, os.Symlink(target, filepath.Join(programs, name))) != nil {
			t.Fatal("cannot link ", name)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			sharing <- struct{}{}
			env.Defer(func() { <-sharing })
			s := newScene(t, sharedCluster)
			s.namespaces("a", "b", "c")
			env.Vars = append(env.Vars, "T="+s.id, "KUBECONFIG="+sharedCluster.Kubeconfig(), "HOME="+env.WorkDir,
				"PATH="+programs+string(filepath.ListSeparator)+os.Getenv("PATH"))
			return filepath.WalkDir(env.WorkDir, func(name string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				return os.WriteFile(name, []byte(s.expand(string(s.read(name)))), 0o600)
			})
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// awaits PATTERN ARG... repeats tenure until it succeeds and prints a match.
			"awaits": func(script *testscript.TestScript, _ bool, args []string) {
				script.Check(wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, patience, true, func(context.Context) (bool, error) {
					err, output := script.Exec("tenure", args[1:]...), script.ReadFile("stdout")
					if leaks(output + script.ReadFile("stderr")) {
						return false, errors.New("it showed a Secret")
					}
					return err == nil && regexp.MustCompile(args[0]).MatchString(output), nil
				}))
			},
			// exits CODE ARG... runs tenure.
			"exits": func(script *testscript.TestScript, _ bool, args []string) {
				code := 0
				if exit, failed := errors.AsType[*exec.ExitError](script.Exec("tenure", args[1:]...)); failed {
					code = exit.ExitCode()
				}
				if stderr := script.ReadFile("stderr"); strconv.Itoa(code) != args[0] || leaks(script.ReadFile("stdout")+stderr) {
					script.Fatalf("it exited with %d, or showed a Secret", code)
				} else if code == 2 && strings.Count(stderr[strings.Index(stderr, "tenure: "):], "\n") != 1 {
					script.Fatalf("the error is not one line")
				}
			},
		},
	})
}

func TestEveryCommandNamesAServerThatDoesNotAnswer(t *testing.T) {
	s := shared(t)
	silent := s.startProxy()
	silent.answer(func(*http.Request) bool { return true }, neverAnswer)
	var commands sync.WaitGroup
	for _, command := range []string{
		"run", "plan -f " + s.file("---\n"+placement("@")), "status", "status placement/x --wait", "who configmap/x",
		"unlock configmap/x --reason x", "lock configmap/x", "approve placement/x",
		"join x --member-kubeconfig " + silent.kubeconfig, "leave x", "namespace create x --tenant x", "kubeconfig x", "ui", "uninstall --yes",
	} {
		commands.Go(func() {
			_, err := s.tryTenure(command + " --kubeconfig " + silent.kubeconfig)
			s.fails(err, "exit status 2", silent.server.URL)
		})
	}
	commands.Wait()
}
