package cli

import (
	"crypto/tls"
	"errors"
	"net"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"

	"github.com/tenure/tenure/internal/render/workload"
	"github.com/tenure/tenure/internal/syncer"
	"github.com/tenure/tenure/internal/syncer/names"
	"github.com/tenure/tenure/internal/syncer/store"
)

// Each virtual cluster has a syncer, whose heap is nearly all caches. Go would let it grow to twice their size.
const syncerHeadroomPercent = 25

// syncerFlags are those of both processes that read the hub.
type syncerFlags struct {
	workload.Translator
	host, port, keys string
}

func (f *syncerFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.host, "hub-host", "", "the hub's API server")
	flags.StringVar(&f.port, "hub-port", "443", "its port")
	flags.StringVar(&f.keys, "hub-keys", "", "the folder with token and ca.crt for it")
	flags.StringVar((*string)(&f.Cluster), "control-plane", "", "the namespace of the control plane")
	flags.StringVar(&f.Namespace, "workloads", "", "the namespace in which the pods run")
	flags.StringVar(&f.Domain, "domain", "cluster.local", "the virtual cluster's domain")
	flags.StringVar(&f.APIAddress, "api-address", "", "the address at which pods reach the virtual API server")
}

func (f *syncerFlags) hub() (*rest.Config, error) {
	if f.host == "" || f.Cluster == "" || f.Namespace == "" {
		return nil, errors.New("give --hub-host, --control-plane and --workloads; Tenure starts this command itself, for a VirtualCluster with workloads")
	}
	config := syncerConfig("https://"+net.JoinHostPort(f.host, f.port), rest.TLSClientConfig{CAFile: filepath.Join(f.keys, "ca.crt")})
	config.BearerTokenFile = filepath.Join(f.keys, "token")
	return config, nil
}

// syncerConfig leaves pacing to the servers' own fairness.
func syncerConfig(host string, keys rest.TLSClientConfig) *rest.Config {
	return &rest.Config{Host: host, TLSClientConfig: keys, QPS: -1, UserAgent: "tenure-syncer", WarningHandlerWithContext: rest.NoWarnings{},
		ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf}}
}

func newSyncerCommand() *cobra.Command {
	var (
		shared          syncerFlags
		options         syncer.Options
		address         string
		inside, kubelet rest.TLSClientConfig
	)
	cmd := &cobra.Command{
		Use: "syncer", Short: "Run a virtual cluster's pods on the hub", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Hub, err = shared.hub(); err != nil {
				return err
			}
			if options.Kubelet, err = serverKeys(kubelet); err != nil {
				return err
			}
			options.Inside, options.Translator, options.Log = syncerConfig(address, inside), shared.Translator, newLog(cmd.ErrOrStderr(), "text", 0)
			klog.SetLogger(options.Log.V(1))
			debug.SetGCPercent(syncerHeadroomPercent)
			if err := syncer.Run(cmd.Context(), options); cmd.Context().Err() == nil {
				return err
			}
			return nil
		},
	}
	flags := cmd.Flags()
	shared.add(flags)
	flags.StringVar(&shared.DNSAddress, "dns-address", "", "the address at which pods reach the name server")
	flags.StringVar(&options.Tunnel, "tunnel", "", "the socket through which the virtual API server reaches pods")
	flags.StringVar(&address, "inside", "", "the virtual API server")
	for prefix, keys := range map[string]*rest.TLSClientConfig{"inside": &inside, "kubelet": &kubelet} {
		flags.StringVar(&keys.CAFile, prefix+"-ca", "", "the authority of the other side")
		flags.StringVar(&keys.CertFile, prefix+"-cert", "", "the syncer's certificate")
		flags.StringVar(&keys.KeyFile, prefix+"-key", "", "its key")
	}
	cmd.AddCommand(newNameServerCommand(), newPrepareCommand())
	return cmd
}

func serverKeys(files rest.TLSClientConfig) (*tls.Config, error) {
	own, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
	clients, poolErr := cert.NewPool(files.CAFile)
	return &tls.Config{Certificates: []tls.Certificate{own}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert}, errors.Join(err, poolErr)
}

func newNameServerCommand() *cobra.Command {
	var f syncerFlags
	cmd := &cobra.Command{
		Use: "dns", Short: "Answer for the names of a virtual cluster's Services", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			hub, err := f.hub()
			if err != nil {
				return err
			}
			klog.SetLogger(newLog(cmd.ErrOrStderr(), "text", 0).V(1))
			return names.Run(cmd.Context(), hub, &names.Zone{Cluster: f.Cluster, Namespace: f.Namespace, Domain: f.Domain, APIAddress: f.APIAddress})
		},
	}
	f.add(cmd.Flags())
	return cmd
}

func newPrepareCommand() *cobra.Command {
	var (
		volume         store.Volume
		restore        store.Restore
		snapshot, undo int
	)
	cmd := &cobra.Command{
		Use: "prepare", Short: "Work on a virtual cluster's data before its etcd starts", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if undo > 0 {
				err = volume.Undo(undo)
			}
			if err == nil && restore.ID != "" {
				err = volume.Restore(cmd.Context(), restore)
			}
			if err == nil && snapshot > 0 {
				err = volume.Snapshot(snapshot)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&volume), "data", "", "the volume")
	flags.IntVar(&snapshot, "snapshot", 0, "take the snapshot for this step of an upgrade")
	flags.IntVar(&undo, "undo", 0, "go back to the snapshot of this step")
	flags.StringVar(&restore.ID, "restore", "", "wait for this snapshot from tenure restore")
	flags.StringVar(&restore.Listen, "listen", "", "the address to wait on")
	flags.StringVar(&restore.Peer, "peer", "", "etcd's URL for peers")
	cobra.CheckErr(cmd.MarkFlagRequired("data"))
	return cmd
}
