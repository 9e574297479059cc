package controlplane

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render"
)

// The names of a control plane's objects are a stored format.
const (
	serviceName, claimName = "api", "etcd"
	// PodLabel is on the pod, with the name of its Deployment.
	PodLabel       = "tenure.dev/control-plane"
	deploymentName = "control-plane"
	// KubeconfigKey holds the admin's kubeconfig in the Secret that KubeconfigSecret names.
	KubeconfigKey = "kubeconfig"

	// AssignedUsers is on every namespace of an OpenShift cluster.
	AssignedUsers = "openshift.io/sa.scc.uid-range"

	// endpointAnnotation on the Service replaces the address that kubeconfigs get.
	endpointAnnotation = "tenure.dev/endpoint"
	// podAnnotation is a hash of all that the pod is made from.
	podAnnotation = "tenure.dev/pod"
	// stepAnnotation has the number of the upgrade's step that the pod runs.
	stepAnnotation = "tenure.dev/step"
)

// The kinds of a control plane.
var (
	DeploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment")
	ServiceKind    = builtin.Service.WithVersion("v1")
	namespaceKind  = builtin.Namespace.WithVersion("v1")
	secretKind     = builtin.Secret.WithVersion("v1")
	claimKind      = builtin.Claim.WithVersion("v1")
	networkKind    = networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy")
)

// Names are those of one control plane's objects.
type Names struct{ Namespace, Credentials, Deployment, Service, DNS string }

// NamesOf puts a control plane in a namespace that no tenant can have.
func NamesOf(cluster ctrlclient.Object) Names {
	namespace := v1alpha1.ControlPlanePrefix + cluster.GetName() + "-" + marks.Hash([]byte(cluster.GetNamespace() + "/" + cluster.GetName()))[:12]
	return Names{Namespace: namespace, Credentials: "credentials", Deployment: deploymentName, Service: serviceName, DNS: dnsName}
}

// KubeconfigSecret names the Secret beside a VirtualCluster.
func KubeconfigSecret(cluster string) string { return cluster + "-kubeconfig" }

// Policy governs a control plane's objects. By default the engine releases a namespace and a claim.
func Policy(spec v1alpha1.VirtualClusterSpec) model.Policy {
	policy := model.DefaultPolicy()
	if spec.VolumeRetention == "Delete" {
		policy.OnRemove = v1alpha1.OnRemoveDelete
	}
	return policy
}

// Plane is one control plane. It is a model.Renderer.
type Plane struct {
	Subject
	Name, Home  string
	HomeUID     types.UID
	Version     v1alpha1.ClusterVersionSpec
	Credentials Credentials
	Endpoint    string
	// AssignsUsers means that the hub gives each pod a user, and refuses any other.
	AssignsUsers bool
	// Version is the one that runs, which during an upgrade is ahead of DataMinor, the minor release that the data is at.
	Record    Record
	DataMinor int
	// Restore, if set, is the snapshot that the pod waits for, once.
	Restore string
	// Image is Tenure's own.
	Image string
	// APIAddress and DNSAddress are those of its Services, once they have any.
	APIAddress, DNSAddress string
	Guard                  guard.Settings
}

// Kinds lists every kind that it renders.
func (p *Plane) Kinds() []schema.GroupVersionKind {
	kinds := []schema.GroupVersionKind{namespaceKind, secretKind, claimKind, networkKind, ServiceKind, DeploymentKind}
	if p.Spec.Workloads != nil {
		kinds = append(kinds, accountKind, roleKind, bindingKind)
	}
	return kinds
}

// Reaches is false: it renders once.
func (p *Plane) Reaches(model.Target) bool { return false }

// For prepares to render for one cluster.
func (p *Plane) For(cluster model.Cluster) model.Rendering { return rendering{p, cluster} }

type rendering struct {
	*Plane
	cluster model.Cluster
}

func (r rendering) In(model.Target) []model.Object { return nil }

func (r rendering) Once() []model.Object {
	names := NamesOf(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: r.Home, Name: r.Name}})
	namespace := r.namespace()
	credentials := r.place(secretKind, names.Credentials, &corev1.Secret{Data: r.files()})
	// Provisioners and load balancers annotate these, and an admin may enlarge the claim.
	claim := r.place(claimKind, claimName, r.claim(), "spec", "metadata.annotations")
	service := r.place(ServiceKind, names.Service, r.service(), "metadata.annotations")
	network := r.place(networkKind, "api-only", apiOnly())
	deployment := r.place(DeploymentKind, names.Deployment, r.deployment(names))
	deployment.After, deployment.Ordered = []model.Key{namespace.Key, credentials.Key, claim.Key, network.Key}, true
	var more []model.Object
	if r.Spec.Workloads != nil {
		more = r.forWorkloads(&deployment)
	}
	return append(more, namespace, credentials, claim, service, network, deployment, r.kubeconfig(credentials.Key))
}

// place returns an object of the control plane's namespace.
func (r rendering) place(kind schema.GroupVersionKind, name string, content any, ignored ...string) model.Object {
	policy := Policy(r.Spec)
	policy.Takeover, policy.Ignore = v1alpha1.TakeoverAlways, fieldpath.MustParse(ignored...)
	object := render.Built(r.cluster, kind, model.Key{Namespace: r.Namespace, Name: name}, content, policy)
	object.After = []model.Key{{GroupKind: builtin.Namespace, Name: r.Namespace}}
	return object
}

func (r rendering) namespace() model.Object {
	policy := Policy(r.Spec)
	policy.Takeover = v1alpha1.TakeoverAlways
	labels := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	if r.Spec.Workloads != nil {
		labels[workloadsLabel] = string(r.Spec.Workloads.Namespace)
	}
	return render.Built(r.cluster, namespaceKind, model.Key{Name: r.Namespace},
		&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: r.Annotations()}}, policy)
}

func (r rendering) kubeconfig(credentials model.Key) model.Object {
	content, err := r.Credentials.kubeconfig(r.Subject, r.Home+"-"+r.Name, "admin", cmp.Or(r.Endpoint, "https://"+r.serverName()))
	policy := Policy(r.Spec)
	policy.IfNotTakenOver = "Delete or rename it, and the kubeconfig is put in its place."
	object := render.Built(r.cluster, secretKind, model.Key{Namespace: r.Home, Name: KubeconfigSecret(r.Name)},
		&corev1.Secret{Data: map[string][]byte{KubeconfigKey: content}}, policy)
	if object.After, object.Ordered = []model.Key{credentials}, true; err != nil {
		object.Manifest, object.Fault = nil, model.Faultf(v1alpha1.ReasonInvalid, "Its kubeconfig cannot be written.")
	}
	return object
}

func (p *Plane) claim() *corev1.PersistentVolumeClaim {
	size, _ := resource.ParseQuantity(p.Version.VolumeSize) // The schema checks it.
	return &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: p.Version.StorageClassName,
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}}
}

func (p *Plane) service() *corev1.Service {
	return &corev1.Service{Spec: corev1.ServiceSpec{
		Type: corev1.ServiceType(p.Version.ServiceType), Selector: podLabels,
		Ports: []corev1.ServicePort{{Name: "https", Protocol: corev1.ProtocolTCP, Port: 443, TargetPort: intstr.FromInt32(apiPort)}},
	}}
}

// apiOnly allows no egress, since a tenant's webhooks could otherwise reach anything on the hub's network.
func apiOnly() *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{Spec: networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{{Ports: []networkingv1.NetworkPolicyPort{
			{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(apiPort))},
		}}},
	}}
}
