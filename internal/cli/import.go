package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenure/tenure/internal/cli/capsule"
	"github.com/tenure/tenure/internal/cli/terminal"
)

func newImportFromCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "capsule -f FILE",
		Short: "Print Tenure's owners for Capsule's Tenants and replications",
		Long: "Convert Capsule's v1beta2 Tenants, TenantResources and GlobalTenantResources. It reaches no cluster.\n" +
			"Each setting that is not carried over is named on standard error, and in a comment above its owner.",
		Example: "  kubectl get tenants.capsule.clastix.io,globaltenantresources,tenantresources -A -o yaml | tenure import capsule -f - >tenants.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			documents, err := readManifests(cmd, files...)
			if err != nil {
				return err
			}
			owners, notes, err := capsule.Convert(documents)
			if err != nil {
				return err
			}
			for _, note := range notes {
				fmt.Fprintln(cmd.ErrOrStderr(), terminal.Clean(note))
			}
			_, err = cmd.OutOrStdout().Write(owners)
			return err
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a file, a folder, or - for standard input; may be repeated")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	return group("import", "Convert another tool's resources", cmd)
}
