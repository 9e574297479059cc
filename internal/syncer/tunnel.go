package syncer

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/workload"
)

// serveTunnel makes every connection that the virtual API server makes: to webhooks, pods and nodes.
// Where each may lead is read from the hub, so nothing that is written inside can aim it at another address.
func (s *syncer) serveTunnel(ctx context.Context) error {
	// The stand-in for kubelets listens on a socket of the same private kind.
	kubeletSocket := s.Tunnel + "-kubelet"
	kubelet, err := s.kubeletStandIn()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	serve := func(socket string, handler http.Handler, keys *tls.Config) {
		group.Go(func() error {
			listener, err := (&net.ListenConfig{}).Listen(ctx, "unix", socket)
			if err != nil {
				return err
			}
			if keys != nil {
				listener = tls.NewListener(listener, keys)
			}
			server := &http.Server{Handler: handler, ReadHeaderTimeout: requestTimeout}
			context.AfterFunc(ctx, func() { _ = server.Close() })
			return server.Serve(listener)
		})
	}
	serve(kubeletSocket, kubelet, s.Kubelet)
	serve(s.Tunnel, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		network, address := "tcp", s.route(r.RequestURI)
		host, port, _ := net.SplitHostPort(r.RequestURI)
		if port == strconv.Itoa(kubeletPort) && cached[corev1.Node](s.nodes, "", host) != nil && address == "" {
			network, address = "unix", kubeletSocket
		}
		if r.Method != http.MethodConnect || address == "" {
			http.Error(w, "only the virtual cluster's own pods and Services can be reached", http.StatusForbidden)
			return
		}
		splice(w, r, network, address)
	}), nil)
	return group.Wait()
}

// route returns the address on the hub of one of the cluster's pods or Services, or nothing.
func (s *syncer) route(target string) string {
	host, port, err := net.SplitHostPort(target)
	if err != nil || host == "" {
		return ""
	}
	for _, item := range s.hub.caches[serviceKind].List() {
		spec, name := item.(*corev1.Service).Spec, virtual.Original(item.(*corev1.Service))
		byName := name.Name + "." + name.Namespace + ".svc"
		if (host == item.(*corev1.Service).Annotations[virtual.AddressAnnotation] || host == byName || host == byName+"."+s.Domain) &&
			len(spec.Selector) > 0 && net.ParseIP(spec.ClusterIP) != nil &&
			slices.ContainsFunc(spec.Ports, func(offered corev1.ServicePort) bool { return strconv.Itoa(int(offered.Port)) == port }) {
			return net.JoinHostPort(spec.ClusterIP, port)
		}
	}
	for _, item := range s.hub.caches[podKind].List() {
		if pod := item.(*corev1.Pod); pod.Status.PodIP == host && !pod.Spec.HostNetwork && !workload.HasEnded(pod) {
			return target
		}
	}
	return ""
}

func splice(w http.ResponseWriter, r *http.Request, network, address string) {
	far, err := (&net.Dialer{Timeout: requestTimeout}).DialContext(r.Context(), network, address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	// Either side's end, for whatever reason, ends both.
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, buffered)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
}
