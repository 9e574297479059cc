package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/source/archive"
	"github.com/tenure/tenure/internal/source/manifests"
)

func newBundleCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	return group("bundle", "Import CRDs, admission policies and other manifests", newImportCommand(kube), newPushCommand())
}

func noticeTo(cmd *cobra.Command) func(string) {
	return func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), "notice:", text) }
}

func newImportCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var (
		options             archive.ImportOptions
		committed, selector string
	)
	cmd := &cobra.Command{
		Use:   "import --name NAME --component COMPONENT=SOURCE...",
		Short: "Print a Bundle and its content, pinned by digest",
		Long: `Read CRDs, admission policies and their bindings, and print a Bundle with its content in chunks.
With --all, read objects of every kind, and build a folder that has a kustomization.
A source is a file, a folder, or a git repository written URL//PATH?ref=REF. No cluster is needed.`,
		Example: `  tenure bundle import --name calico --component crds=./crds --component admission=./admission > calico.yaml
  tenure bundle import --name widgets --component 'crds=https://git.example.com/widgets.git//config/crd?ref=v1.2.0'
  tenure bundle import --name metrics --all --component main=./overlays/prod --cluster-selector env=prod
  tenure bundle import --name calico --component crds=./crds --check calico.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(validation.IsDNS1123Label(options.Name)) > 0 {
				return fmt.Errorf("--name %q: use up to 63 lower-case letters, digits and dashes", options.Name)
			}
			if cmd.Flags().Changed("cluster-selector") {
				var err error
				if options.Clusters, err = selectionOf(selector); err != nil {
					return fmt.Errorf("--cluster-selector: %w", err)
				}
			}
			options.Namespace, options.Notice = *kube.Namespace, noticeTo(cmd)
			imported, err := archive.Import(cmd.Context(), options)
			switch {
			case err != nil:
				return err
			case cmd.Flags().Changed("check"):
				return checkImport(cmd, committed, imported.Bundle)
			}
			return imported.Write(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&options.Name, "name", "", "the Bundle's name")
	cmd.Flags().StringArrayVar(&options.Components, "component", nil, "COMPONENT=SOURCE; may be repeated, also for one component")
	cmd.Flags().BoolVar(&options.All, "all", false, "take objects of every kind, and build kustomizations; -n is for objects that name no namespace")
	cmd.Flags().StringVar(&selector, "cluster-selector", "", "the members that the Bundle goes to, such as env=prod; without it, the hub")
	cmd.Flags().StringVar(&committed, "check", "", "print nothing, and exit with 1 if this file does not hold the same content")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("name"), cmd.MarkFlagRequired("component")))
	return cmd
}

func selectionOf(selector string) (*v1alpha1.Selection, error) {
	// An unset variable in a script must not select the whole fleet.
	if strings.TrimSpace(selector) == "" {
		return nil, errors.New("it is empty; write KEY=VALUE")
	}
	parsed, err := metav1.ParseToLabelSelector(selector)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(map[string]any{"selector": parsed})
	selection := &v1alpha1.Selection{}
	return selection, errors.Join(err, json.Unmarshal(encoded, selection))
}

func readImport(cmd *cobra.Command, file string) (archive.File, error) {
	documents, err := readManifests(cmd, file)
	if err != nil {
		return archive.File{}, err
	}
	parsed, err := archive.Parse(documents)
	if err != nil {
		err = fmt.Errorf("%s: %w", file, err)
	}
	return parsed, err
}

// readManifests takes "-" for standard input.
func readManifests(cmd *cobra.Command, files ...string) (documents []manifests.Document, err error) {
	reader := &manifests.Reader{Notice: noticeTo(cmd)}
	for _, file := range files {
		var found []manifests.Document
		if file == "-" {
			found, err = reader.Decode("standard input", cmd.InOrStdin())
		} else {
			found, err = reader.Path(file)
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

// checkImport compares only name and content, since people add targets and policy to the file.
func checkImport(cmd *cobra.Command, file string, fresh *v1alpha1.Bundle) error {
	committed, err := readImport(cmd, file)
	var cause string
	switch {
	case errors.Is(err, archive.ErrMismatch):
		cause = "its content does not match its digest"
	case err != nil:
		return err
	case committed.Bundle.Name != fresh.Name:
		cause = "it holds the Bundle " + committed.Bundle.Name
	case committed.Bundle.Spec.Source.Digest != fresh.Spec.Source.Digest:
		cause = fmt.Sprintf("it pins %.19s, and the sources give %.19s", committed.Bundle.Spec.Source.Digest, fresh.Spec.Source.Digest)
	default:
		return nil
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s is stale: %s. Import it again.\n", file, cause)
	return errAnswerIsNo
}

func newPushCommand() *cobra.Command {
	var pullSecret string
	cmd := &cobra.Command{
		Use:     "push FILE REGISTRY/REPOSITORY[:TAG]",
		Short:   "Put an import's content in an OCI registry, and print a Bundle that names it there",
		Long:    "FILE is the output of tenure bundle import, or - for standard input. Credentials are those of docker login.",
		Example: "  tenure bundle push calico.yaml registry.example.com/bundles/calico:v3 --pull-secret registry > bundle.yaml",
		Args:    arguments(2, "FILE and REGISTRY/REPOSITORY"),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := readImport(cmd, args[0])
			if err != nil {
				return err
			}
			source := &file.Bundle.Spec.Source
			if source.Chunks == nil {
				return fmt.Errorf("%s holds no content; give the output of tenure bundle import", args[0])
			}
			source.Chunks, source.OCI = nil, &v1alpha1.Artifact{PullSecret: pullSecret}
			if source.OCI.Reference, err = file.Packed.Push(cmd.Context(), args[1]); err != nil {
				return err
			}
			return file.Write(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&pullSecret, "pull-secret", "", "a docker-registry Secret in tenure-system for the hub to pull with")
	return cmd
}
