// Package controlplane runs etcd, kube-apiserver and the controller manager of one cluster.
// Its folder holds all state, so a second run in the same folder is a restart.
package controlplane

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/sandbox/internal/process"
)

const startTimeout = 3 * time.Minute

// Options vary a control plane.
type Options struct {
	ServerBinaries string
	APIServerFlags []string
	Audit          bool
	SingleIdentity bool
	NoControllers  bool
	HasNode        bool
}

type cluster struct {
	Options
	name, dir, self string
	ports           ports
}

func (c *cluster) file(name string) string { return filepath.Join(c.dir, name) }

// Run runs the cluster until ctx ends or one of its processes does, and calls ready once it serves.
func Run(ctx context.Context, name, dir string, options Options, ready func(kubeconfig string)) error {
	c := &cluster{Options: options, name: name, dir: dir}
	if err := c.prepare(); err != nil {
		return err
	}
	var err error
	if c.self, err = os.Executable(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	start := func(program string, flags []string) {
		group.Go(func() error { return process.Run(ctx, c.file(program+".log"), append(c.command(program), flags...)) })
	}
	start("etcd", c.etcdFlags())
	start("kube-apiserver", c.apiServerFlags())
	group.Go(func() error {
		if err := c.await(ctx, "kube-apiserver", serves); err != nil {
			return err
		}
		if !c.NoControllers {
			start("kube-controller-manager", c.controllerManagerFlags())
			if !c.HasNode {
				group.Go(func() error { return c.runPods(ctx) })
			}
			if err := c.await(ctx, "kube-controller-manager", controllersWork); err != nil {
				return err
			}
		}
		ready(c.file(adminKubeconfig))
		return nil
	})
	return group.Wait()
}

func (c *cluster) prepare() (err error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	if c.ports, err = loadOrPickPorts(c.file("ports.json")); err != nil {
		return err
	}
	if err := os.WriteFile(c.file(auditPolicyFile), []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	if _, err := os.Stat(c.file(adminKubeconfig)); err == nil {
		return nil
	}
	return c.writeCredentials()
}

func (c *cluster) command(program string) []string {
	if c.ServerBinaries != "" && program != "etcd" {
		return []string{filepath.Join(c.ServerBinaries, program)}
	}
	return []string{c.self, program}
}

func (c *cluster) client() (kubernetes.Interface, error) {
	config, err := clientcmd.BuildConfigFromFlags("", c.file(adminKubeconfig))
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	return kubernetes.NewForConfig(config)
}

func (c *cluster) await(ctx context.Context, program string, check func(context.Context, kubernetes.Interface) bool) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		return check(ctx, client), nil
	})
	if err != nil {
		return fmt.Errorf("%s is not ready; see %s: %w", program, c.file(program+".log"), err)
	}
	return nil
}

func serves(ctx context.Context, client kubernetes.Interface) bool {
	if client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() != nil {
		return false
	}
	if _, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{}); err != nil {
		return false
	}
	// A server is ready before it has compiled its admission policies, and refuses every write until then.
	trial := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "trial"}}
	_, err := client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(ctx, trial, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err == nil || apierrors.ReasonForError(err) != metav1.StatusReasonUnknown && !strings.Contains(err.Error(), "not yet ready")
}

// controllersWork waits for what users need first: the aggregated admin role and a default account.
func controllersWork(ctx context.Context, client kubernetes.Interface) bool {
	admin, err := client.RbacV1().ClusterRoles().Get(ctx, "admin", metav1.GetOptions{})
	if err != nil || len(admin.Rules) == 0 {
		return false
	}
	_, err = client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	return err == nil
}
