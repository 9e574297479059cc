package workload

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// The kinds that a pod can name.
const ConfigMap, Secret, Claim = "ConfigMap", "Secret", "PersistentVolumeClaim"

// Use is an object in the pod's namespace that it names.
type Use struct{ Kind, Name string }

// Uses lists what a pod names, whether it is an original or a copy.
func Uses(spec *corev1.PodSpec) (uses []Use) {
	visitNames(spec, func(kind string, name *string) {
		if use := (Use{kind, *name}); !slices.Contains(uses, use) {
			uses = append(uses, use)
		}
	})
	return uses
}

func containersOf(spec *corev1.PodSpec) (all []*corev1.Container) {
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func visitNames(spec *corev1.PodSpec, visit func(kind string, name *string)) {
	for i := range spec.ImagePullSecrets {
		visit(Secret, &spec.ImagePullSecrets[i].Name)
	}
	for _, container := range containersOf(spec) {
		for _, from := range container.EnvFrom {
			if from.ConfigMapRef != nil {
				visit(ConfigMap, &from.ConfigMapRef.Name)
			}
			if from.SecretRef != nil {
				visit(Secret, &from.SecretRef.Name)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				visit(ConfigMap, &from.ConfigMapKeyRef.Name)
			} else if from != nil && from.SecretKeyRef != nil {
				visit(Secret, &from.SecretKeyRef.Name)
			}
		}
	}
	for _, volume := range spec.Volumes {
		switch {
		case volume.ConfigMap != nil:
			visit(ConfigMap, &volume.ConfigMap.Name)
		case volume.Secret != nil:
			visit(Secret, &volume.Secret.SecretName)
		case volume.PersistentVolumeClaim != nil:
			visit(Claim, &volume.PersistentVolumeClaim.ClaimName)
		}
	}
	for _, source := range projectionsOf(spec) {
		if source.ConfigMap != nil {
			visit(ConfigMap, &source.ConfigMap.Name)
		}
		if source.Secret != nil {
			visit(Secret, &source.Secret.Name)
		}
	}
}

func projectionsOf(spec *corev1.PodSpec) (all []*corev1.VolumeProjection) {
	for _, volume := range spec.Volumes {
		if volume.Projected != nil {
			for i := range volume.Projected.Sources {
				all = append(all, &volume.Projected.Sources[i])
			}
		}
	}
	return all
}

// TokensPrefix starts the name that stands for the Secret with a pod's tokens. No real Secret's name has a colon.
const TokensPrefix = "tokens:"

// TokensOf returns that name.
func TokensOf(pod *corev1.Pod) string { return TokensPrefix + string(pod.UID) }

// Tokens returns those that a pod mounts, by their key in its Secret.
func Tokens(pod *corev1.Pod) map[string]*corev1.ServiceAccountTokenProjection {
	tokens := map[string]*corev1.ServiceAccountTokenProjection{}
	for i, source := range projectionsOf(&pod.Spec) {
		if source.ServiceAccountToken != nil {
			tokens[strconv.Itoa(i)] = source.ServiceAccountToken
		}
	}
	return tokens
}

// Needs is what an original names, and the Secret with its tokens.
func Needs(pod *corev1.Pod) []Use {
	uses := Uses(&pod.Spec)
	if len(Tokens(pod)) > 0 {
		uses = append(uses, Use{Secret, TokensOf(pod)})
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil {
			uses = append(uses, Use{Claim, ephemeralClaim(pod, volume.Name)})
		}
	}
	return uses
}

// ephemeralClaim is the one that the virtual cluster's own controller makes.
func ephemeralClaim(pod *corev1.Pod, volume string) string { return pod.Name + "-" + volume }
