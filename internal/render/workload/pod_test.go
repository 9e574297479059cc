package workload

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

var translator = Translator{Cluster: "plane", Namespace: "pods", Domain: "cluster.local", APIAddress: "10.0.0.1", DNSAddress: "10.0.0.2"}

func podOf(t *testing.T, spec string) *corev1.Pod {
	pod := &corev1.Pod{}
	text := `{metadata: {name: web.0, namespace: shop, uid: u, labels: {HUBS: x}, annotations: {HUBS: x}}, spec: ` + spec + "}"
	if err := yaml.UnmarshalStrict([]byte(text), pod); err != nil {
		t.Fatal(err)
	}
	return pod
}

func TestNoNameOrLabelOfTheHubSurvives(t *testing.T) {
	const selector = "{matchLabels: {HUBS: x}, matchExpressions: [{key: HUBS, operator: Exists}]}"
	const term = "{topologyKey: zone, matchLabelKeys: [HUBS], labelSelector: " + selector + ", namespaceSelector: " + selector + "}"
	const container = `{name: c, envFrom: [{secretRef: {name: HUBS}}, {configMapRef: {name: HUBS}}], env: [
  {name: A, valueFrom: {secretKeyRef: {name: HUBS}}}, {name: B, valueFrom: {configMapKeyRef: {name: HUBS}}}]}`
	copied, err := translator.Pod(podOf(t, `{serviceAccountName: HUBS, priorityClassName: HUBS, schedulerName: HUBS, imagePullSecrets: [{name: HUBS}],
  containers: [`+container+`], initContainers: [`+container+`], ephemeralContainers: [`+container+`],
  volumes: [{name: a, secret: {secretName: HUBS}}, {name: b, configMap: {name: HUBS}}, {name: c, persistentVolumeClaim: {claimName: HUBS}},
    {name: d, projected: {sources: [{secret: {name: HUBS}}, {configMap: {name: HUBS}}, {serviceAccountToken: {path: t, audience: HUBS}}]}},
    {name: e, ephemeral: {volumeClaimTemplate: {spec: {volumeName: HUBS}}}}],
  topologySpreadConstraints: [{topologyKey: zone, matchLabelKeys: [HUBS], labelSelector: `+selector+`}],
  affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [`+term+`]},
    podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: `+term+`}]}}}`),
		Surroundings{Namespaces: []*corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "other", Labels: map[string]string{"HUBS": "x"}}}}})
	if text, _ := yaml.Marshal(copied); err != nil || strings.Contains(string(text), "HUBS") || strings.Contains(string(text), "serviceAccountToken") {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestWhatCouldReachTheHubIsRefused(t *testing.T) {
	for _, spec := range []string{
		"{runtimeClassName: r}", "{resourceClaims: [{name: r}]}", "{volumes: [{name: v, csi: {driver: d}}]}",
		"{volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {path: p}}]}}]}",
	} {
		if _, err := translator.Pod(podOf(t, spec), Surroundings{}); err == nil {
			t.Errorf("%s is passed on", spec)
		}
	}
	for _, spec := range []corev1.PersistentVolumeClaimSpec{
		{VolumeName: "v"}, {Selector: &metav1.LabelSelector{}}, {DataSourceRef: &corev1.TypedObjectReference{Kind: "VolumeSnapshot"}},
		{DataSourceRef: &corev1.TypedObjectReference{Kind: Claim, Namespace: new("other")}},
	} {
		if _, err := translator.Claim(&corev1.PersistentVolumeClaim{Spec: spec}); err == nil {
			t.Errorf("%v is passed on", spec)
		}
	}
	if got := translator.Secret(&corev1.Secret{Type: corev1.SecretTypeServiceAccountToken}).Type; got != corev1.SecretTypeOpaque {
		t.Errorf("a token's Secret goes down as %s", got)
	}
}

func TestTheDownwardAPIReadsTheOriginal(t *testing.T) {
	for field, want := range map[string]string{
		"metadata.name": "web.0", "metadata.namespace": "shop", "metadata.uid": "u", "spec.serviceAccountName": "robot",
		"metadata.labels['HUBS']": "x", "metadata.labels['absent']": "", "metadata.annotations": `HUBS="x"`,
	} {
		copied, err := translator.Pod(podOf(t, fmt.Sprintf(
			`{serviceAccountName: robot, volumes: [{name: v, downwardAPI: {items: [{path: p, fieldRef: {fieldPath: %q}}]}}]}`, field)), Surroundings{})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := fieldOf(copied, copied.Spec.Volumes[0].DownwardAPI.Items[0].FieldRef.FieldPath); got != want {
			t.Errorf("%s reads %q, want %q", field, got, want)
		}
	}
}

func TestAnImageThatTheHubRewroteStaysUntilAnotherIsAskedFor(t *testing.T) {
	wanted := func(image string) *corev1.Pod {
		copied, _ := translator.Pod(podOf(t, "{containers: [{name: c, image: "+image+"}]}"), Surroundings{})
		return copied
	}
	live := wanted("one")
	live.Spec.Containers[0].Image = "mirror/one"
	for _, c := range [][2]string{{"one", "mirror/one"}, {"two", "two"}} {
		if UpdatePod(live, wanted(c[0])); live.Spec.Containers[0].Image != c[1] {
			t.Errorf("asking for %s gives %s", c[0], live.Spec.Containers[0].Image)
		}
	}
}
