package cli

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenure/tenure/internal/guard"
	"github.com/tenure/tenure/internal/operator"
)

func newRunCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		options     operator.Options
		neverExempt []string
		logFormat   string
	)
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controller",
		Long:  "Install Tenure's CRDs and guard on the current cluster, then reconcile until interrupted.\nNeeds Kubernetes 1.30 or later, and cluster-admin.",
		Example: `  tenure run
  tenure run --context prod --never-exempt ServiceAccount:flux-system:kustomize-controller`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, text := range neverExempt {
				subject, err := guard.ParseSubject(text)
				if err != nil {
					return fmt.Errorf("--never-exempt: %w", err)
				}
				options.NeverExempt = append(options.NeverExempt, subject)
			}
			if options.Shard != "" && len(validation.IsDNS1123Label(options.Shard)) > 0 {
				return fmt.Errorf("--shard %q: use up to 63 lower-case letters, digits and dashes", options.Shard)
			}
			handler := map[string]slog.Handler{"text": slog.NewTextHandler(cmd.ErrOrStderr(), nil), "json": slog.NewJSONHandler(cmd.ErrOrStderr(), nil)}[logFormat]
			if handler == nil {
				return fmt.Errorf("--log-format %q: use text or json", logFormat)
			}
			config, err := restConfig(kube)
			if err != nil {
				return err
			}
			options.Log = logr.FromSlogHandler(handler)
			// Of what the libraries log, only errors are shown.
			controllerlog.SetLogger(options.Log.V(1))
			klog.SetLogger(options.Log.V(1))
			if err := operator.Run(cmd.Context(), config, options); cmd.Context().Err() == nil {
				return err
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.HubID, "hub-id", "", "this hub's identity in the marks on objects; give a rebuilt hub the old one (default: the UID of kube-system)")
	flags.StringArrayVar(&neverExempt, "never-exempt", nil, "hold User:NAME, Group:NAME or ServiceAccount:NAMESPACE:NAME to the guard even if it is a cluster admin; may be repeated")
	addPluginsFlag(cmd, &options.AllowedPlugins)
	flags.DurationVar(&options.RemovalDelay, "removal-delay", 5*time.Second, "how long an unwanted object waits for an owner that replaces its own to be applied")
	flags.BoolVar(&options.LeaderElect, "leader-elect", false, "reconcile only while holding the lease tenure-system/tenure, or tenure-SHARD")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", "", "serve Prometheus metrics here (default: off)")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", "", "serve /healthz and /readyz here (default: off)")
	flags.BoolVar(&options.SecureMetrics, "metrics-secure", false, "serve metrics over TLS, and only to tokens that may get /metrics on the hub")
	flags.StringVar(&options.ProfileAddress, "pprof-bind-address", "", "serve Go's profiles here, to anyone (default: off)")
	flags.StringVar(&options.Shard, "shard", "", "reconcile the owners whose label tenure.dev/shard has this value (default: those without it)")
	flags.StringVar(&logFormat, "log-format", "text", "text or json")
	return cmd
}
