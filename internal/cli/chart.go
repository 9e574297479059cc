package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenure/tenure/internal/source/charts"
)

func newChartCommand() *cobra.Command {
	var options charts.ImportOptions
	cmd := &cobra.Command{
		Use:   "import DIR|TGZ",
		Short: "Print a local chart as chunks, with the entry that names them",
		Long: `Print a chart as ConfigMaps for the hub, for charts that are kept in git and for hubs with no network.
The output ends with the entry for a Placement's spec.charts, as a comment. With --name it ends with a whole Placement.
No cluster is needed.`,
		Example: `  tenure chart import ./charts/ingress > ingress-chart.yaml
  tenure chart import metrics-server-3.13.0.tgz --name metrics-server -n monitoring | kubectl apply --server-side -f -`,
		Args: oneArgument("folder or archive"),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Path, options.Namespace = args[0], cmd.Flag("namespace").Value.String()
			for flag, value := range map[string]string{"name": options.Placement, "namespace": options.Namespace} {
				if cmd.Flag(flag).Changed && len(validation.IsDNS1123Label(value)) > 0 {
					return fmt.Errorf("--%s %q: use up to 63 lower-case letters, digits and dashes", flag, value)
				}
			}
			if options.Placement != "" && options.Namespace == "" {
				return errors.New("with --name, also give the release's namespace with -n")
			}
			return charts.Import(options, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&options.Placement, "name", "", "also print a Placement of this name, with one release of this name")
	return group("chart", "Import Helm charts", cmd)
}

func newChartWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use: charts.WorkerCommand, Short: "Render one chart for the process that started this one", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return charts.Work(cmd.InOrStdin(), cmd.OutOrStdout()) },
	}
}
