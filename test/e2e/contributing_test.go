package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tenure/tenure/test/harness"
)

// The sample's files and lines each follow a paragraph that ends in their place.
var (
	sampleFile = regexp.MustCompile("(?s)`([\\w/]+\\.go)`:\n\n```go\n(package .*?)```")
	sampleLine = regexp.MustCompile("(?s)after `([^`]+)` in `([\\w/]+\\.go)`:\n\n```go\n(.*?)```")
)

// buildSample follows CONTRIBUTING in a copy of the tree, and returns the program.
func (s *scene) buildSample() string {
	tree, guide := s.TempDir(), string(s.read("../../CONTRIBUTING.md"))
	run := func(dir string, command ...string) {
		cmd := exec.CommandContext(s.Context(), command[0], command[1:]...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			s.Fatalf("%v: %v\n%s", command, err, output)
		}
	}
	run("../..", "cp", "-R", "go.mod", "go.sum", "api", "bundle", "cmd", "internal", tree)
	for _, file := range sampleFile.FindAllStringSubmatch(guide, -1) {
		path := filepath.Join(tree, file[1])
		s.must(os.MkdirAll(filepath.Dir(path), 0o700))
		s.must(os.WriteFile(path, []byte(file[2]), 0o600))
	}
	for _, line := range sampleLine.FindAllStringSubmatch(guide, -1) {
		path := filepath.Join(tree, line[2])
		s.must(os.WriteFile(path, []byte(strings.Replace(string(s.read(path)), line[1]+"\n", line[1]+"\n"+line[3], 1)), 0o600))
	}
	generator, err := filepath.Abs(harness.Binary("controller-gen"))
	s.must(err)
	run(tree, generator, "object", "crd", "paths=./api/...", "output:crd:dir=internal/operator/install/crds")
	run(tree, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "./cmd/tenure")
	return filepath.Join(tree, "tenure")
}

func TestTheSampleKindInContributingWorks(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	program, kubeconfig := s.buildSample(), "--kubeconfig="+s.cluster.OperatorKubeconfig()
	tenure, err := harness.Start(t.Context(), "Tenure is running", program, "run", kubeconfig)
	s.must(err)
	defer tenure.Stop()

	const motd, placed = "motds.tenure.dev @-a/hello", "configmaps @-a/hello"
	s.apply(in("a", `{apiVersion: tenure.dev/v1alpha1, kind: Motd, metadata: {name: hello}, spec: {text: Good morning}}`))
	s.ready(motd)
	s.expect(placed, "data.text", "Good morning")
	s.fails(s.as("@-alice").tryDelete(placed), "managed by Motd/@-a/hello")
	s.patch(motd, `{spec: {text: Good night}}`)
	s.ready(motd)
	s.expect(placed, "data.text", "Good night")

	status, err := exec.CommandContext(t.Context(), program, "status", "-A", kubeconfig).CombinedOutput()
	s.contains(string(status), "motd/hello")
	s.must(err)
	s.remove(motd)
	s.awaitGone(motd)
	s.awaitGone(placed)
}
