package workload

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/internal/model/virtual"
)

// translateFields has the downward API read the original's values, from annotations on the copy.
func (t Translator) translateFields(original, copied *corev1.Pod) {
	translate := func(field *corev1.ObjectFieldSelector) {
		if field == nil {
			return
		}
		if value, isOriginals := fieldOf(original, field.FieldPath); isOriginals {
			key := t.FieldKey(field.FieldPath)
			copied.Annotations[key], field.FieldPath = value, "metadata.annotations['"+key+"']"
		}
	}
	var files []corev1.DownwardAPIVolumeFile
	for _, volume := range copied.Spec.Volumes {
		files = append(files, cmp.Or(volume.DownwardAPI, &corev1.DownwardAPIVolumeSource{}).Items...)
	}
	for _, source := range projectionsOf(&copied.Spec) {
		files = append(files, cmp.Or(source.DownwardAPI, &corev1.DownwardAPIProjection{}).Items...)
	}
	for _, file := range files {
		translate(file.FieldRef)
	}
	for _, container := range containersOf(&copied.Spec) {
		for _, variable := range container.Env {
			translate(cmp.Or(variable.ValueFrom, &corev1.EnvVarSource{}).FieldRef)
		}
	}
}

// fieldOf leaves the node's name and the addresses to the kubelet.
func fieldOf(pod *corev1.Pod, path string) (value string, isOriginals bool) {
	field, key, hasKey := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	values := pod.Labels
	switch field {
	case "metadata.name":
		return pod.Name, true
	case "metadata.namespace":
		return pod.Namespace, true
	case "metadata.uid":
		return string(pod.UID), true
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, true
	case "metadata.annotations":
		values = pod.Annotations
	case "metadata.labels":
	default:
		return "", false
	}
	if hasKey {
		return values[key], true
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, fmt.Sprintf("%s=%q", key, values[key]))
	}
	return strings.Join(lines, "\n"), true
}

// apiName is in the API server's certificate, which the address of its Service on the hub is not.
const apiName = "kubernetes.default.svc"

// connect points a pod at the virtual cluster's API server, name server and Services.
func (t Translator) connect(original *corev1.Pod, spec *corev1.PodSpec, services []*corev1.Service) {
	spec.HostAliases = append(spec.HostAliases, corev1.HostAlias{IP: t.APIAddress, Hostnames: []string{apiName}})
	if spec.DNSPolicy != corev1.DNSNone && spec.DNSPolicy != corev1.DNSDefault {
		own := cmp.Or(spec.DNSConfig, &corev1.PodDNSConfig{})
		own.Nameservers = append([]string{t.DNSAddress}, own.Nameservers[:min(len(own.Nameservers), 2)]...)
		own.Searches = append([]string{original.Namespace + ".svc." + t.Domain, "svc." + t.Domain, t.Domain}, own.Searches...)
		if !slices.ContainsFunc(own.Options, func(option corev1.PodDNSConfigOption) bool { return option.Name == "ndots" }) {
			own.Options = append(own.Options, corev1.PodDNSConfigOption{Name: "ndots", Value: new("5")})
		}
		spec.DNSPolicy, spec.DNSConfig = corev1.DNSNone, own
	}
	// These take the place of the hub's, which a kubelet always sets.
	links := linksTo("kubernetes", apiName, []corev1.ServicePort{{Name: "https", Protocol: corev1.ProtocolTCP, Port: 443}})
	for _, service := range services {
		if address := service.Spec.ClusterIP; ptr.Deref(original.Spec.EnableServiceLinks, true) && address != "" && address != corev1.ClusterIPNone {
			links = append(links, linksTo(virtual.Original(service).Name, address, service.Spec.Ports)...)
		}
	}
	for _, container := range containersOf(spec) {
		// A link would hide a variable of the same name from envFrom, where a kubelet has it the other way round.
		given := slices.DeleteFunc(slices.Clone(links), func(link corev1.EnvVar) bool {
			return len(container.EnvFrom) > 0 && !strings.HasPrefix(link.Name, "KUBERNETES_") && !strings.Contains(link.Name, "_SERVICE_") ||
				slices.ContainsFunc(container.Env, func(own corev1.EnvVar) bool { return own.Name == link.Name })
		})
		container.Env = append(given, container.Env...)
	}
}

func linksTo(service, host string, ports []corev1.ServicePort) (links []corev1.EnvVar) {
	add := func(suffix, value string) {
		links = append(links, corev1.EnvVar{Name: strings.ToUpper(strings.ReplaceAll(service+"_"+suffix, "-", "_")), Value: value})
	}
	for i, port := range ports {
		number, protocol := strconv.Itoa(int(port.Port)), strings.ToLower(string(port.Protocol))
		link, url := "port_"+number+"_"+protocol, protocol+"://"+net.JoinHostPort(host, number)
		if i == 0 {
			add("service_host", host)
			add("service_port", number)
			add("port", url)
		}
		if port.Name != "" {
			add("service_port_"+port.Name, number)
		}
		add(link, url)
		add(link+"_proto", protocol)
		add(link+"_port", number)
		add(link+"_addr", host)
	}
	return links
}
