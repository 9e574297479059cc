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

// StorePort is etcd's, on the pod's loopback.
const StorePort = "2379"

var podLabels = map[string]string{PodLabel: deploymentName}

// Addresses are variables so that the sandbox, which runs the same commands as local processes, can change them.
var addresses = []corev1.EnvVar{
	{Name: "BIND_ADDRESS", Value: "0.0.0.0"}, {Name: "API_PORT", Value: strconv.Itoa(apiPort)},
	{Name: "STORE_PORT", Value: StorePort}, {Name: "PEER_PORT", Value: "2380"},
}

func (p *Plane) deployment(names Names) *appsv1.Deployment {
	annotations := map[string]string{podAnnotation: p.podHash()}
	if p.takesSnapshot() {
		annotations[stepAnnotation] = strconv.Itoa(p.Record.Step.Number)
	}
	return &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: podLabels}, RevisionHistoryLimit: new(int32(1)),
		Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: podLabels, Annotations: annotations}, Spec: p.pod(names),
		},
	}}
}

// podHash restarts the pod for new certificates, which the controller manager does not reload.
func (p *Plane) podHash() string {
	encoded, _ := json.Marshal([]any{p.Credentials["apiserver.crt"], p.Version.KubernetesVersion, p.pod(Names{})}) // API types always marshal.
	return marks.Hash(encoded)
}

func (p *Plane) emptyPod() corev1.PodSpec {
	user := p.Version.RunAsUser
	if user == nil && !p.AssignsUsers {
		user = new(int64(nobody))
	}
	return corev1.PodSpec{
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), TerminationGracePeriodSeconds: new(int64(15)),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: user, RunAsGroup: user, FSGroup: user,
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

func container(name string, component v1alpha1.Component, image, cpu, memory string, command []string) corev1.Container {
	return corev1.Container{
		Name: name, Image: cmp.Or(component.Image, image), Command: command, Env: addresses,
		Resources: *cmp.Or(component.Resources, &corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)},
		}),
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// giveKeys lets a container see only the files that its flags name, and none the authorities' keys.
func (p *Plane) giveKeys(pod *corev1.PodSpec, names Names, to corev1.Container) corev1.Container {
	files := &corev1.SecretVolumeSource{SecretName: names.Credentials, DefaultMode: new(int32(0o440))}
	for _, file := range slices.Sorted(maps.Keys(p.files())) {
		if slices.ContainsFunc(to.Command, func(flag string) bool { return strings.HasSuffix(flag, "="+keysDir+"/"+file) }) {
			files.Items = append(files.Items, corev1.KeyToPath{Key: file, Path: file})
		}
	}
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: to.Name, VolumeSource: corev1.VolumeSource{Secret: files}})
	to.VolumeMounts = append(to.VolumeMounts, corev1.VolumeMount{Name: to.Name, MountPath: keysDir, ReadOnly: true})
	return to
}

// pod holds all the programs, so that etcd can listen on its loopback alone. As sidecars they start and stop in order.
func (p *Plane) pod(names Names) corev1.PodSpec {
	pod := p.emptyPod()
	pod.Volumes = []corev1.Volume{
		{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName}}},
	}
	add := func(component v1alpha1.Component, tag, cpu, memory string, command []string) corev1.Container {
		return p.giveKeys(&pod, names, container(command[0], component, p.Version.ImageRepository+"/"+command[0]+":"+tag, cpu, memory, command))
	}
	release := p.Version.KubernetesVersion
	etcd, tag := p.etcd()
	store := add(etcd, tag, "50m", "128Mi", etcdCommand())
	store.VolumeMounts = append(store.VolumeMounts, corev1.VolumeMount{Name: "data", MountPath: dataDir})
	server := add(p.Version.APIServer, release, "100m", "384Mi", p.apiServerCommand())
	// The official binary has this file capability, and cannot be run without it.
	server.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_BIND_SERVICE"}
	server.StartupProbe, server.ReadinessProbe, server.LivenessProbe = probe("/readyz", 1, startupProbeSeconds), probe("/readyz", 2, 5), probe("/livez", 10, 12)
	store.RestartPolicy, server.RestartPolicy = new(corev1.ContainerRestartPolicyAlways), new(corev1.ContainerRestartPolicyAlways)
	controllers := add(p.Version.ControllerManager, release, "25m", "96Mi", p.controllerManagerCommand())
	if p.takesSnapshot() {
		// The pod serves, and the upgrade is final, only once this has stayed up for a while too.
		controllers.StartupProbe = probe("/readyz", 1, startupProbeSeconds)
		controllers.StartupProbe.InitialDelaySeconds = 5
	}
	pod.InitContainers, pod.Containers = append(p.preparation(), store, server), []corev1.Container{controllers}
	if p.Spec.Workloads != nil {
		pod.Containers = append(pod.Containers, p.giveKeys(&pod, names, p.syncer(&pod)))
	}
	return pod
}

const prepareName = "prepare"

func (p *Plane) takesSnapshot() bool { return p.Record.IsUnderWay() || p.Record.Step.Outcome == Done }

// preparation works on the data while etcd is stopped. It does each task once, so it stays in the pod and saves a restart.
func (p *Plane) preparation() []corev1.Container {
	var tasks []string
	if step := strconv.Itoa(p.Record.Step.Number); p.takesSnapshot() {
		tasks = append(tasks, "--snapshot="+step)
	} else if p.Record.Step.Outcome == Undone {
		tasks = append(tasks, "--undo="+step)
	}
	if p.Restore != "" {
		tasks = append(tasks, "--restore="+p.Restore, "--listen=127.0.0.1:$(STORE_PORT)", "--peer="+peerURL)
	}
	if tasks == nil {
		return nil
	}
	prepare := p.tenure(prepareName, append([]string{"syncer", "prepare", "--data=" + dataDir + "/"}, tasks...))
	prepare.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: dataDir}}
	return []corev1.Container{prepare}
}

func (p *Plane) tenure(name string, arguments []string) corev1.Container {
	return container(name, p.Version.Syncer, p.Image, "25m", "64Mi", append([]string{"tenure"}, arguments...))
}

func probe(path string, period, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromInt32(apiPort), Path: path}},
		PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 5,
	}
}
