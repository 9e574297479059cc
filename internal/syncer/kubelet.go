package syncer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// subresources has the hub's name for each of a kubelet's paths, and parameters for those that differ.
var (
	subresources = map[string]string{"containerLogs": "log", "exec": "exec", "attach": "attach", "portForward": "portforward"}
	parameters   = map[string]string{"input": "stdin", "output": "stdout", "error": "stderr", "port": "ports"}
	// No other header is passed on, since the request goes with the syncer's own token.
	streamHeaders = []string{"Connection", "Upgrade", "X-Stream-Protocol-Version", "Sec-Websocket-Key", "Sec-Websocket-Version", "Sec-Websocket-Protocol"}
)

// kubeletStandIn answers what an API server asks of a kubelet, by asking the hub the same about the pod's copy.
func (s *syncer) kubeletStandIn() (http.Handler, error) {
	config := rest.CopyConfig(s.Hub)
	config.NextProtos = []string{"http/1.1"}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	forward := func(w http.ResponseWriter, r *http.Request) {
		pod, copied := pair[corev1.Pod](s, key{podKind, types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}})
		subresource, container := subresources[r.PathValue("verb")], r.PathValue("container")
		// The hub may have added containers of its own.
		if subresource == "" || pod == nil || copied == nil || !isCopyOf(copied, pod) || subresource != "portforward" &&
			!slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool { return c.Name == container }) {
			http.NotFound(w, r)
			return
		}
		target, query := s.hub.RESTClient().Get().Namespace(s.Namespace).Resource("pods").Name(copied.Name).SubResource(subresource).URL(), url.Values{}
		for name, values := range r.URL.Query() {
			query[cmp.Or(parameters[name], name)] = values
		}
		query.Set("container", container)
		target.RawQuery = query.Encode()
		(&httputil.ReverseProxy{Transport: transport, FlushInterval: -1, Rewrite: func(request *httputil.ProxyRequest) {
			maps.DeleteFunc(request.Out.Header, func(name string, _ []string) bool { return !slices.Contains(streamHeaders, name) })
			request.Out.URL, request.Out.Host = target, ""
		}, ModifyResponse: func(response *http.Response) error { return s.refusalIn(response, copied) }, ErrorHandler: relayFailure}).ServeHTTP(w, r)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/{verb}/{namespace}/{pod}", forward)
	mux.HandleFunc("/{verb}/{namespace}/{pod}/{container}", forward)
	return mux, nil
}

// refusalIn returns the hub's error as a kubelet would word it.
func (s *syncer) refusalIn(response *http.Response, copied *corev1.Pod) error {
	if response.StatusCode < http.StatusBadRequest {
		return nil
	}
	var status metav1.Status
	if err := json.NewDecoder(response.Body).Decode(&status); err != nil {
		return fmt.Errorf("the hub answers %s", response.Status)
	}
	status.Code, status.Message = int32(response.StatusCode), s.readable(status.Message, copied)
	return &apierrors.StatusError{ErrStatus: status}
}

func relayFailure(w http.ResponseWriter, _ *http.Request, err error) {
	code := http.StatusBadGateway
	if refusal, isRefused := errors.AsType[*apierrors.StatusError](err); isRefused {
		code = int(refusal.ErrStatus.Code)
	}
	http.Error(w, err.Error(), code)
}
