// Package bundle installs an operator's CRDs and admission policies on any cluster of Kubernetes 1.30 or
// later, in the API versions that it serves. It needs no Tenure on the cluster.
//
// Call Ensure at every start. It never exits the process and logs nothing.
package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/source/archive"
	"github.com/tenure/tenure/internal/source/manifests"
)

// Options say what Ensure installs.
type Options struct {
	// Name sets this bundle's objects apart from all others, and must stay the same from release to
	// release. It is required: up to 40 lower-case letters, digits and dashes.
	Name string
	// Components switches the top-level folders on and off. One that is not listed is on, and so are the
	// files beside them. What is switched off is pruned.
	Components map[string]bool
	// OnUnsupported says what a kind that the cluster does not serve leads to.
	OnUnsupported OnUnsupported
}

// OnUnsupported is Degrade, Skip or Fail.
type OnUnsupported int

const (
	// Degrade installs the rest, and the result is degraded.
	Degrade OnUnsupported = iota
	// Skip installs the rest, and the result is not degraded.
	Skip
	// Fail writes nothing, and the result is degraded.
	Fail
)

const maxNameLength = 40

// Ensure makes the cluster hold the CRDs, admission policies and bindings in files, and removes those that an
// earlier call installed and that are no longer there. It deletes only policies and bindings that it
// created; it never deletes a CRD. An object that exists is taken over, unless it is another bundle's or Tenure's.
//
// An error means that the files are wrong or the cluster could not be asked, and the call is worth
// repeating. What the cluster lacks or refuses is in the Result instead.
func Ensure(ctx context.Context, config *rest.Config, files fs.FS, options Options) (Result, error) {
	if config == nil || files == nil || len(options.Name) > maxNameLength || len(validation.IsDNS1123Label(options.Name)) > 0 {
		return Result{}, fmt.Errorf("bundle: give a config, files, and a name of up to %d lower-case letters, digits and dashes", maxNameLength)
	}
	run := &installation{name: options.Name, result: Result{skipsUnsupported: options.OnUnsupported == Skip}}
	objects, err := read(files, options.Components, func(text string) { run.result.Notices = append(run.result.Notices, text) })
	if err == nil {
		run.cluster, err = client.Connect(config)
	}
	if err == nil {
		err = run.ensure(ctx, objects, options.OnUnsupported)
	}
	if err != nil {
		err = fmt.Errorf("bundle %s: %w", options.Name, err)
	}
	return run.result, err
}

func read(files fs.FS, switches map[string]bool, notice func(string)) ([]map[string]any, error) {
	entries, err := fs.ReadDir(files, ".")
	if err != nil {
		return nil, err
	}
	reader, components := archive.NewReader(notice), map[string][]manifests.Document{}
	for name := range switches {
		if !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.IsDir() && entry.Name() == name }) {
			return nil, fmt.Errorf("there is no top-level folder for the component %q", name)
		}
	}
	for _, entry := range entries {
		if on, listed := switches[entry.Name()]; (on || !listed) && !strings.HasPrefix(entry.Name(), ".") {
			if components[entry.Name()], err = reader.Tree(files, entry.Name(), ""); err != nil {
				return nil, err
			}
			if on && len(components[entry.Name()]) == 0 {
				return nil, fmt.Errorf("the component %q is switched on, and holds no CRD, admission policy or binding", entry.Name())
			}
		}
	}
	content, err := archive.NewContent(components)
	if err != nil {
		return nil, err
	}
	objects, err := content.Select(nil)
	// An embed pattern that has stopped matching must not prune everything.
	if len(objects) == 0 && !slices.Contains(slices.Collect(maps.Values(switches)), false) {
		return nil, errors.New("the files hold no CRD, admission policy or binding")
	}
	return objects, err
}
