package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/test/harness"
)

const patience = time.Minute

// step is a heading and the commands that bear it out.
type step struct {
	title    string
	commands []command
}

// command is a kubectl or tenure command line, and a pattern that its output must match.
type command struct {
	line, shows string
	fails       bool
	// repeats is for reads, which are tried until Tenure has done its work.
	repeats bool
}

func do(line, shows string) command      { return command{line: line, shows: shows} }
func refused(line, shows string) command { return command{line: line, shows: shows, fails: true} }
func see(line, shows string) command     { return command{line: line, shows: shows, repeats: true} }

func play(ctx context.Context, hub *harness.Cluster, steps []step) error {
	for i, s := range steps {
		fmt.Printf("\n== %d. %s\n", i+1, s.title)
		for _, c := range s.commands {
			fmt.Printf("\n$ %s\n", c.line)
			output, err := c.await(ctx, hub)
			fmt.Println(output)
			if err != nil {
				return fmt.Errorf("step %d did not happen: %w", i+1, err)
			}
		}
	}
	return nil
}

// word is a run of plain characters and single-quoted text, as a shell reads it.
var word = regexp.MustCompile(`(?:'[^']*'|[^\s'])+`)

func (c command) await(ctx context.Context, hub *harness.Cluster) (output string, err error) {
	expected, happened := regexp.MustCompile(c.shows), false
	_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		output, err = runLine(ctx, hub, c.line)
		happened = (err != nil) == c.fails && expected.MatchString(output)
		return happened || !c.repeats, nil
	})
	if !happened {
		return output, fmt.Errorf("expected output that matches %q, and failure=%t", c.shows, c.fails)
	}
	return output, nil
}

// runLine takes one command, or a tenure command piped into kubectl or a file.
func runLine(ctx context.Context, hub *harness.Cluster, line string) (output string, err error) {
	line, file, redirected := strings.Cut(line, " > $TMP/")
	for part := range strings.SplitSeq(line, " | ") {
		args := word.FindAllString(part, -1)
		for i, arg := range args {
			args[i] = strings.NewReplacer("'", "", "$KUBECONFIG", hub.Kubeconfig(), "$TMP", hub.Dir).Replace(arg)
		}
		if args[0] == "tenure" {
			output, err = hub.Tenure(ctx, args[1:]...)
		} else {
			output, err = hub.Kubectl(ctx, output, args[1:]...)
		}
		if err != nil {
			return output, err
		}
	}
	if redirected {
		return "", os.WriteFile(filepath.Join(hub.Dir, file), []byte(output), 0o600)
	}
	return output, err
}
