package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/operator"
)

func newRunCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		options     operator.Options
		neverExempt []string
		logFormat   string
		verbosity   int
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
			if logFormat != "text" && logFormat != "json" {
				return fmt.Errorf("--log-format %q: use text or json", logFormat)
			}
			if err := checkRunNumbers(options, verbosity); err != nil {
				return err
			}
			config, err := restConfig(kube)
			if err != nil {
				return err
			}
			// At any -v, only errors are shown of what the libraries log, since they may quote what they send.
			options.Log, options.LibraryLog = newLog(cmd.ErrOrStderr(), logFormat, verbosity), newLog(cmd.ErrOrStderr(), logFormat, 0).V(1)
			controllerlog.SetLogger(options.LibraryLog)
			klog.SetLogger(options.LibraryLog)
			if err := operator.Run(cmd.Context(), config, options); cmd.Context().Err() == nil {
				return err
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.HubID, "hub-id", "",
		"this hub's identity in the marks on objects; give a rebuilt hub the old one (default: the UID of kube-system)")
	flags.StringArrayVar(&neverExempt, "never-exempt", nil,
		"hold User:NAME, Group:NAME or ServiceAccount:NAMESPACE:NAME to the guard even if it is a cluster admin; may be repeated")
	flags.StringVar(&options.Image, "image", os.Getenv("TENURE_IMAGE"),
		"Tenure's own image, which virtual clusters need for workloads, upgrades and restores (default: $TENURE_IMAGE, which the chart sets)")
	addPluginsFlag(cmd, &options.AllowedPlugins)
	flags.DurationVar(&options.RemovalDelay, "removal-delay", 5*time.Second,
		"how long an unwanted object waits for an owner that replaces its own to be applied")
	flags.BoolVar(&options.LeaderElect, "leader-elect", false,
		"plan owners and write to the hub only while holding the lease tenure-system/tenure, or tenure-SHARD")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", "", "serve Prometheus metrics here (default: off)")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", "", "serve /healthz and /readyz here (default: off)")
	flags.BoolVar(&options.SecureMetrics, "metrics-secure", false, "serve metrics over TLS, and only to tokens that may get /metrics on the hub")
	flags.StringVar(&options.ProfileAddress, "pprof-bind-address", "", "serve Go's profiles here, to anyone (default: off)")
	flags.StringVar(&options.Shard, "shard", "", "reconcile the owners whose label tenure.dev/shard has this value (default: those without it)")
	flags.StringVar(&logFormat, "log-format", "text", "text or json")
	flags.IntVarP(&verbosity, "verbosity", "v", 0, "2 logs each write, and 4 each decision too")
	flags.IntVar(&options.ClusterShards, "cluster-shards", 0,
		"divide the members into this many shards, which the replicas share out (default: the leader serves all)")
	return cmd
}

const maxClusterShards = 256

func checkRunNumbers(options operator.Options, verbosity int) error {
	switch {
	case verbosity < 0:
		return fmt.Errorf("-v %d: use 0, 2 for each write, or 4 for each decision", verbosity)
	case options.ClusterShards < 0 || options.ClusterShards > maxClusterShards:
		return fmt.Errorf("--cluster-shards %d: use 1 to %d, or leave it out", options.ClusterShards, maxClusterShards)
	case options.ClusterShards > 0 && !options.LeaderElect:
		return errors.New("--cluster-shards needs --leader-elect, since one of the replicas must plan for all")
	}
	return nil
}

func newLog(to io.Writer, format string, verbosity int) logr.Logger {
	options := &slog.HandlerOptions{Level: slog.Level(-verbosity), ReplaceAttr: func(_ []string, attribute slog.Attr) slog.Attr {
		// The levels of -v would otherwise read as DEBUG+2.
		if level, isLevel := attribute.Value.Any().(slog.Level); isLevel && level < slog.LevelInfo {
			attribute.Value = slog.StringValue(slog.LevelDebug.String())
		}
		return attribute
	}}
	if format == "json" {
		return logr.FromSlogHandler(slog.NewJSONHandler(to, options))
	}
	return logr.FromSlogHandler(slog.NewTextHandler(to, options))
}
