package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/render/controlplane"
	"github.com/tenure/tenure/internal/syncer/store"
)

// Cluster is one VirtualCluster, as an admin reaches it.
type Cluster struct {
	*v1alpha1.VirtualCluster
	// Origin is what a snapshot of it would say.
	Origin store.Origin
	hub    *client.Connection
	names  controlplane.Names
	keys   controlplane.Credentials
}

// Open fails for a cluster whose data is not at one known version.
func Open(ctx context.Context, hub *client.Connection, cluster *v1alpha1.VirtualCluster) (*Cluster, error) {
	c, status := &Cluster{VirtualCluster: cluster, hub: hub, names: controlplane.NamesOf(cluster)}, cluster.Status
	switch {
	case status.UpgradingTo != "":
		return nil, fmt.Errorf("%s is being upgraded; try again when that has ended", cluster.Name)
	case status.KubernetesVersion == "" || status.EtcdVersion == "":
		return nil, fmt.Errorf("%s has not run yet; run: tenure status virtualcluster/%[1]s -n %s --wait", cluster.Name, cluster.Namespace)
	}
	secret, err := hub.Typed.CoreV1().Secrets(c.names.Namespace).Get(ctx, c.names.Credentials, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("only an admin of the hub can back up and restore, since it takes the keys in %s", c.names.Namespace)
	} else if err != nil {
		return nil, err
	}
	home, err := hub.Typed.CoreV1().Namespaces().Get(ctx, cluster.Namespace, metav1.GetOptions{})
	c.keys, c.Origin = secret.Data, store.Origin{
		Namespace: cluster.Namespace, Name: cluster.Name, HomeUID: home.UID, ServiceCIDR: cluster.Spec.ServiceCIDR,
		Kubernetes: controlplane.MinorOf(status.KubernetesVersion), Etcd: controlplane.MinorOf(status.EtcdVersion), Taken: time.Now().UTC(),
	}
	return c, err
}

// Save writes a snapshot to a file.
func (c *Cluster) Save(ctx context.Context, file string) error {
	authority, certificate, key := c.keys.StoreClient()
	keys, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: authority, CertData: certificate, KeyData: key}})
	if err != nil {
		return err
	}
	return c.reachStore(ctx, func(address string) error { return store.Save(ctx, address, keys, c.Origin, file) })
}

// Upload hands a snapshot to the pod that waits for it, once there is one.
func (c *Cluster) Upload(ctx context.Context, request, file string) error {
	var last error
	var refusal string
	err := wait.PollUntilContextCancel(ctx, time.Second/2, false, func(ctx context.Context) (bool, error) {
		last = c.reachStore(ctx, func(address string) (err error) {
			refusal, err = put(ctx, "http://"+address+"/"+request, file)
			return err
		})
		return last == nil, nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("its pod never confirmed the snapshot (%w); see: tenure status virtualcluster/%s -n %s", cmp.Or(last, err), c.Name, c.Namespace)
	case refusal != "":
		return fmt.Errorf("its data stays as it was: %s", refusal)
	}
	return nil
}

func put(ctx context.Context, url, name string) (refusal string, err error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, file)
	if err != nil {
		return "", err
	}
	// Until the pod is replaced it is etcd that listens, and nothing is sent to that.
	request.Header.Set("Expect", "100-continue")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusUnprocessableEntity {
		return "", errors.New(reply.Status)
	}
	return string(text), err
}
