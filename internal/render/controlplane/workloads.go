package controlplane

import (
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render"
)

const (
	dnsName, egressFile, hubDir = "dns", "egress.yaml", "/hub"
	// workloadsLabel on a control plane's namespace says where its pods run, so that NetworkPolicies there can let it in.
	workloadsLabel = virtual.Prefix + "workloads"
	// welcomeLabel on a namespace of no tenant names the one whose virtual clusters may run pods in it.
	welcomeLabel = virtual.Prefix + "workloads-of"
)

var (
	accountKind = corev1.SchemeGroupVersion.WithKind("ServiceAccount")
	roleKind    = rbacv1.SchemeGroupVersion.WithKind("Role")
	bindingKind = rbacv1.SchemeGroupVersion.WithKind("RoleBinding")
	dnsLabels   = map[string]string{"app.kubernetes.io/name": dnsName}
)

// tunnel is an abstract socket, which exists only in the pod's network namespace.
func (p *Plane) tunnel() string { return "@" + p.Namespace }

// files adds to the keys what has the API server call nothing but the syncer's tunnel, which leads only to the cluster's own pods.
func (p *Plane) files() map[string][]byte {
	if p.Spec.Workloads == nil {
		return p.Credentials
	}
	files := maps.Clone(p.Credentials)
	files[egressFile] = fmt.Appendf(nil, `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- {name: cluster, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}}
- {name: controlplane, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}}
`, p.tunnel())
	return files
}

// onHub returns a container that alone in its pod has the token of an account.
func (p *Plane) onHub(pod *corev1.PodSpec, account string, arguments ...string) corev1.Container {
	pod.ServiceAccountName = account
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "hub", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}},
			{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}}},
		},
	}}})
	made := p.tenure(account, append(arguments, "--hub-host=$(KUBERNETES_SERVICE_HOST)", "--hub-port=$(KUBERNETES_SERVICE_PORT)", "--hub-keys="+hubDir+"/",
		"--control-plane="+p.Namespace, "--workloads="+string(p.Spec.Workloads.Namespace), "--domain="+p.Spec.ClusterDomain, "--api-address="+p.APIAddress))
	made.VolumeMounts = []corev1.VolumeMount{{Name: "hub", MountPath: hubDir, ReadOnly: true}}
	return made
}

func (p *Plane) syncer(pod *corev1.PodSpec) corev1.Container {
	return p.onHub(pod, virtual.SyncerAccount, "syncer", "--dns-address="+p.DNSAddress, "--tunnel="+p.tunnel(),
		"--inside=https://127.0.0.1:$(API_PORT)", fileFlag("inside-ca", "ca.crt"), fileFlag("inside-cert", "syncer.crt"), fileFlag("inside-key", "syncer.key"),
		fileFlag("kubelet-ca", "etcd-ca.crt"), fileFlag("kubelet-cert", "etcd.crt"), fileFlag("kubelet-key", "etcd.key"))
}

// nameServer is a pod of its own that reads only the hub, so that names resolve while the control plane is down.
func (p *Plane) nameServer() *appsv1.Deployment {
	pod := p.emptyPod()
	server := p.onHub(&pod, dnsName, "syncer", "dns")
	server.ReadinessProbe = &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(virtual.DNSPort)}}, PeriodSeconds: 1,
	}
	// Other names go to the node's resolver, which does not know the hub's Services.
	pod.Containers, pod.DNSPolicy = []corev1.Container{server}, corev1.DNSDefault
	return &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: dnsLabels}, RevisionHistoryLimit: new(int32(1)),
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: dnsLabels}, Spec: pod},
	}}
}

func (r rendering) forWorkloads(plane *model.Object) []model.Object {
	names := &corev1.Service{Spec: corev1.ServiceSpec{Selector: dnsLabels}}
	fromPods := networkingv1.NetworkPolicyIngressRule{From: []networkingv1.NetworkPolicyPeer{{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: string(r.Spec.Workloads.Namespace)}},
		PodSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{virtual.ClusterLabel: r.Namespace}},
	}}}
	for _, protocol := range []corev1.Protocol{corev1.ProtocolUDP, corev1.ProtocolTCP} {
		port := intstr.FromInt32(virtual.DNSPort)
		names.Spec.Ports = append(names.Spec.Ports, corev1.ServicePort{Name: strings.ToLower(string(protocol)), Protocol: protocol, Port: 53, TargetPort: port})
		fromPods.Ports = append(fromPods.Ports, networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: &port})
	}
	// No policy can name the hub's API server. The tunnel is what confines the virtual one.
	network := &networkingv1.NetworkPolicy{Spec: networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		Ingress:     []networkingv1.NetworkPolicyIngressRule{fromPods},
		Egress: []networkingv1.NetworkPolicyEgressRule{{Ports: []networkingv1.NetworkPolicyPort{
			{Protocol: new(corev1.ProtocolTCP)}, {Protocol: new(corev1.ProtocolUDP)},
		}}},
	}}
	server := r.place(DeploymentKind, dnsName, r.nameServer())
	syncerAccount := r.place(accountKind, virtual.SyncerAccount, &corev1.ServiceAccount{}, accountsOwn...)
	dnsAccount := r.place(accountKind, dnsName, &corev1.ServiceAccount{}, accountsOwn...)
	plane.After, server.After = append(plane.After, syncerAccount.Key), append(server.After, dnsAccount.Key)
	if r.APIAddress == "" || r.DNSAddress == "" {
		plane.WaitsFor, server.WaitsFor = "its Services to get addresses", "its Services to get addresses"
	}
	return append(r.access(), syncerAccount, dnsAccount, server, r.place(ServiceKind, dnsName, names), r.place(networkKind, "workloads", network))
}

// accountsOwn are the fields of a ServiceAccount that platforms fill in.
var accountsOwn = []string{"secrets", "imagePullSecrets", "metadata.annotations"}

// access is what is placed where the pods run. The rights go as soon as that namespace is no longer the tenant's.
func (r rendering) access() []model.Object {
	namespace, policy := string(r.Spec.Workloads.Namespace), model.DefaultPolicy()
	policy.OnRemove, policy.GrantsAccess = v1alpha1.OnRemoveDelete, true
	build := func(kind schema.GroupVersionKind, name string, content any, policy model.Policy) model.Object {
		return render.Built(r.cluster, kind, model.Key{Namespace: namespace, Name: name}, content, policy)
	}
	open := policy
	open.Ignore = fieldpath.MustParse(accountsOwn...)
	account := build(accountKind, virtual.Cluster(r.Namespace).Account(), &corev1.ServiceAccount{AutomountServiceAccountToken: new(false)}, open)
	if fault := CheckTenant(r.Home, namespace, func(name string) map[string]string { return r.cluster.Namespace(name).Labels }); fault != nil {
		account.Manifest, account.Fault = nil, fault
		return []model.Object{account}
	}
	settings := r.Guard
	settings.Self = r.cluster.Self()
	objects := []model.Object{account}
	grant := func(holder string, rules ...rbacv1.PolicyRule) {
		name := r.Namespace + "-" + holder
		role := build(roleKind, name, &rbacv1.Role{Rules: rules}, policy)
		binding := build(bindingKind, name, &rbacv1.RoleBinding{
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: r.Namespace, Name: holder}},
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: roleKind.Kind, Name: name},
		}, policy)
		binding.After, binding.Probe = []model.Key{account.Key, role.Key}, settings.VirtualCopies().Probe
		objects = append(objects, role, binding)
	}
	rule := func(verbs, resources string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Verbs: strings.Fields(verbs), Resources: strings.Fields(resources)}
	}
	grant(virtual.SyncerAccount, rule("get list watch create update delete", "pods services persistentvolumeclaims configmaps secrets"),
		rule("get create", "pods/log pods/exec pods/attach pods/portforward"), rule("list watch create patch", "events"))
	grant(dnsName, rule("list watch", "pods services"))
	return objects
}

// CheckTenant says why a cluster in the namespace home may not have its workloads in another.
func CheckTenant(home, namespace string, labelsOf func(namespace string) map[string]string) *model.Fault {
	tenant, there := labelsOf(home)[v1alpha1.TenantLabel], labelsOf(namespace)
	switch {
	case there[v1alpha1.TenantLabel] != tenant:
		return model.Faultf(v1alpha1.ReasonForbidden, "Its workloads need a namespace %s of the same tenant as %s, and there is none.", namespace, home)
	// Otherwise whoever made a namespace of that name later would get this cluster's pods.
	case tenant == "" && namespace != home && there[welcomeLabel] != home:
		return model.Faultf(v1alpha1.ReasonForbidden, "%s belongs to no tenant, so the namespace for its workloads must agree. Have an admin run: "+
			"kubectl label namespace %s %s=%[1]s", home, namespace, welcomeLabel)
	}
	return nil
}
