package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"

	"github.com/tenure/tenure/internal/render/controlplane"
	"github.com/tenure/tenure/internal/render/workload"
)

// storeAnnotation on the Service gives etcd's address where the pod is no real one, as in the sandbox.
const storeAnnotation = "tenure.dev/store-address"

// reachStore calls use with an address on this machine that leads to the port of the pod's etcd.
func (c *Cluster) reachStore(ctx context.Context, use func(address string) error) error {
	core := c.hub.Typed.CoreV1()
	service, err := core.Services(c.names.Namespace).Get(ctx, c.names.Service, metav1.GetOptions{})
	if err != nil {
		return err
	} else if address := service.Annotations[storeAnnotation]; address != "" {
		return use(address)
	}
	pods, err := core.Pods(c.names.Namespace).List(ctx, metav1.ListOptions{LabelSelector: controlplane.PodLabel})
	if err != nil {
		return err
	}
	at := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil && !workload.HasEnded(&pod) })
	if at < 0 {
		return errors.New("its control plane has no pod")
	}
	transport, upgrader, err := spdy.RoundTripperFor(c.hub.Config)
	if err != nil {
		return err
	}
	target := core.RESTClient().Post().Namespace(c.names.Namespace).Resource("pods").Name(pods.Items[at].Name).SubResource("portforward").URL()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ready, ended := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddresses(spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, target),
		[]string{"127.0.0.1"}, []string{":" + controlplane.StorePort}, ctx.Done(), ready, io.Discard, io.Discard)
	if err != nil {
		return err
	}
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case err := <-ended:
		return cmp.Or(err, ctx.Err())
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return err
	}
	return use(fmt.Sprintf("127.0.0.1:%d", ports[0].Local))
}
