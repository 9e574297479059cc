package client

import (
	"net/http"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	admission "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	apps "k8s.io/client-go/kubernetes/typed/apps/v1"
	authentication "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	rbac "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"
)

// Typed makes client-go's typed clients as they are needed. A clientset would hold sixty for each member.
type Typed struct {
	config *rest.Config
	client *http.Client
	core   *corev1client.CoreV1Client
}

// made cannot fail, since the same settings have made the core client.
func made[T any](t Typed, construct func(*rest.Config, *http.Client) (T, error)) T {
	client, err := construct(t.config, t.client)
	utilruntime.Must(err)
	return client
}

// CoreV1 returns the client of that group.
func (t Typed) CoreV1() *corev1client.CoreV1Client {
	return t.core
}

// AdmissionregistrationV1 returns the client of that group.
func (t Typed) AdmissionregistrationV1() *admission.AdmissionregistrationV1Client {
	return made(t, admission.NewForConfigAndClient)
}

// AppsV1 returns the client of that group.
func (t Typed) AppsV1() *apps.AppsV1Client {
	return made(t, apps.NewForConfigAndClient)
}

// AuthenticationV1 returns the client of that group.
func (t Typed) AuthenticationV1() *authentication.AuthenticationV1Client {
	return made(t, authentication.NewForConfigAndClient)
}

// AuthorizationV1 returns the client of that group.
func (t Typed) AuthorizationV1() *authorization.AuthorizationV1Client {
	return made(t, authorization.NewForConfigAndClient)
}

// CoordinationV1 returns the client of that group.
func (t Typed) CoordinationV1() *coordination.CoordinationV1Client {
	return made(t, coordination.NewForConfigAndClient)
}

// RbacV1 returns the client of that group.
func (t Typed) RbacV1() *rbac.RbacV1Client {
	return made(t, rbac.NewForConfigAndClient)
}

// Discovery returns a client that remembers nothing.
func (t Typed) Discovery() *discovery.DiscoveryClient {
	return made(t, discovery.NewDiscoveryClientForConfigAndClient)
}
