package controlplane

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/marks"
)

const (
	apiPort             = 6443
	nobody              = 65532
	keysDir, dataDir    = "/credentials", "/data"
	storeURL, peerURL   = "https://127.0.0.1:$(STORE_PORT)", "https://127.0.0.1:$(PEER_PORT)"
	startupProbeSeconds = 300
)

var podLabels = map[string]string{PodLabel: deploymentName}

// Addresses are variables so that the sandbox, which runs the same commands as local processes, can change them.
var addresses = []corev1.EnvVar{
	{Name: "BIND_ADDRESS", Value: "0.0.0.0"}, {Name: "API_PORT", Value: strconv.Itoa(apiPort)},
	{Name: "STORE_PORT", Value: "2379"}, {Name: "PEER_PORT", Value: "2380"},
}

func (p *Plane) deployment(names Names) *appsv1.Deployment {
	return &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: podLabels}, RevisionHistoryLimit: new(int32(1)),
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: podLabels, Annotations: map[string]string{podAnnotation: p.podHash()}}, Spec: p.pod(names),
		},
	}}
}

// podHash restarts the pod for new certificates, which the controller manager does not reload.
func (p *Plane) podHash() string {
	encoded, _ := json.Marshal([]any{p.Credentials["apiserver.crt"], p.Version.KubernetesVersion, p.pod(Names{})}) // API types always marshal.
	return marks.Hash(encoded)
}

// pod holds all three programs, so that etcd can listen on its loopback alone. As sidecars they start and stop in order.
func (p *Plane) pod(names Names) corev1.PodSpec {
	user := p.Version.RunAsUser
	if user == nil && !p.AssignsUsers {
		user = new(int64(nobody))
	}
	pod := corev1.PodSpec{
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), TerminationGracePeriodSeconds: new(int64(15)),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: user, RunAsGroup: user, FSGroup: user,
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Volumes: []corev1.Volume{
			{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName}}},
		},
	}
	// Each container sees only the files that its flags name, and none the authorities' keys.
	add := func(component v1alpha1.Component, tag, cpu, memory string, command []string) corev1.Container {
		name := command[0]
		files := &corev1.SecretVolumeSource{SecretName: names.Credentials, DefaultMode: new(int32(0o440))}
		for _, file := range slices.Sorted(maps.Keys(p.Credentials)) {
			if slices.ContainsFunc(command, func(flag string) bool { return strings.HasSuffix(flag, "="+keysDir+"/"+file) }) {
				files.Items = append(files.Items, corev1.KeyToPath{Key: file, Path: file})
			}
		}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: files}})
		return corev1.Container{
			Name: name, Image: cmp.Or(component.Image, p.Version.ImageRepository+"/"+name+":"+tag), Command: command, Env: addresses,
			VolumeMounts: []corev1.VolumeMount{{Name: name, MountPath: keysDir, ReadOnly: true}},
			Resources: *cmp.Or(component.Resources, &corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)},
			}),
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}
	}
	release := p.Version.KubernetesVersion
	store := add(p.Version.Etcd, etcdTag(release), "50m", "128Mi", etcdCommand())
	store.VolumeMounts = append(store.VolumeMounts, corev1.VolumeMount{Name: "data", MountPath: dataDir})
	server := add(p.Version.APIServer, release, "100m", "384Mi", p.apiServerCommand())
	// The official binary has this file capability, and cannot be run without it.
	server.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_BIND_SERVICE"}
	server.StartupProbe, server.ReadinessProbe, server.LivenessProbe = probe("/readyz", 1, startupProbeSeconds), probe("/readyz", 2, 5), probe("/livez", 10, 12)
	store.RestartPolicy, server.RestartPolicy = new(corev1.ContainerRestartPolicyAlways), new(corev1.ContainerRestartPolicyAlways)
	pod.InitContainers = []corev1.Container{store, server}
	pod.Containers = []corev1.Container{add(p.Version.ControllerManager, release, "25m", "96Mi", controllerManagerCommand())}
	return pod
}

// etcdTag follows kubeadm. Running clusters get a change here, and etcd can rise by one minor release at most.
func etcdTag(kubernetes string) string {
	if kubernetes < "v1.34" {
		return "3.5.24-0"
	}
	return "3.7.0-0"
}

func probe(path string, period, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromInt32(apiPort), Path: path}},
		PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 5,
	}
}

func fileFlag(flag, file string) string { return "--" + flag + "=" + keysDir + "/" + file }

func etcdCommand() []string {
	command := []string{
		"etcd", "--data-dir=" + dataDir + "/etcd", "--log-level=warn", "--listen-client-urls=" + storeURL, "--advertise-client-urls=" + storeURL,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=default=" + peerURL,
	}
	for _, side := range []string{"", "peer-"} {
		command = append(command, "--"+side+"client-cert-auth",
			fileFlag(side+"trusted-ca-file", "etcd-ca.crt"), fileFlag(side+"cert-file", "etcd.crt"), fileFlag(side+"key-file", "etcd.key"))
	}
	return command
}

func (p *Plane) apiServerCommand() []string {
	return []string{
		"kube-apiserver", "--bind-address=$(BIND_ADDRESS)", "--secure-port=$(API_PORT)", "--authorization-mode=Node,RBAC", "--profiling=false",
		// There are no pods to reach the "kubernetes" Service, so it gets no endpoints.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=" + p.Spec.ServiceCIDR,
		fileFlag("tls-cert-file", "apiserver.crt"), fileFlag("tls-private-key-file", "apiserver.key"), fileFlag("client-ca-file", "ca.crt"),
		"--etcd-servers=" + storeURL, fileFlag("etcd-cafile", "etcd-ca.crt"), fileFlag("etcd-certfile", "etcd.crt"), fileFlag("etcd-keyfile", "etcd.key"),
		"--service-account-issuer=https://kubernetes.default.svc." + p.Spec.ClusterDomain,
		fileFlag("service-account-key-file", accountsKey), fileFlag("service-account-signing-key-file", accountsKey),
		"--shutdown-watch-termination-grace-period=1s", "--shutdown-send-retry-after",
	}
}

func controllerManagerCommand() []string {
	return []string{
		"kube-controller-manager", "--master=https://127.0.0.1:$(API_PORT)", fileFlag("kubeconfig", controllersKubeconfig),
		"--secure-port=0", "--leader-elect=false", "--use-service-account-credentials", "--kube-api-qps=200", "--kube-api-burst=200",
		// That one writes to the root file system, and there are no nodes to attach to.
		"--controllers=*,-attachdetach", fileFlag("root-ca-file", "ca.crt"), fileFlag("service-account-private-key-file", accountsKey),
	}
}
