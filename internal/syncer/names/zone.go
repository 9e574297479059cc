package names

import (
	"cmp"
	"net"
	"slices"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/workload"
)

const ttlSeconds = 5

// Zone has the records that Kubernetes' DNS specification gives Services and pods.
type Zone struct {
	virtual.Cluster
	// Namespace is the hub's, where the copies in Services and Pods are.
	Namespace, Domain, APIAddress string
	Services, Pods                toolscache.Store
}

// host is an address behind a Service's name. Only those of a headless Service have a name of their own.
type host struct {
	name, address string
	pod           *corev1.Pod
}

// Lookup returns every record of a name in the cluster's domain, given in lower case with its final dot.
func (z *Zone) Lookup(name string) (records []dns.RR, exists bool) {
	labels := dns.SplitDomainName(strings.TrimSuffix(name, z.Domain+"."))
	slices.Reverse(labels)
	switch {
	case len(labels) == 3 && labels[0] == "pod":
		records = addressRecords(name, host{address: strings.ReplaceAll(labels[2], "-", ".")})
		return records, records != nil
	case len(labels) < 3 || labels[0] != "svc":
		return nil, len(labels) == 0 || labels[0] == "svc"
	}
	service, below := z.service(labels[1], labels[2]), labels[3:]
	if service == nil {
		return nil, false
	}
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		if len(below) == 0 {
			records = []dns.RR{&dns.CNAME{Hdr: header(name, dns.TypeCNAME), Target: dns.Fqdn(service.Spec.ExternalName)}}
		}
		return records, records != nil
	}
	own := labels[2] + "." + labels[1] + ".svc." + z.Domain + "."
	for _, host := range z.hosts(service, labels[2]) {
		if len(below) == 0 || len(below) == 1 && below[0] == host.name {
			records = append(records, addressRecords(name, host)...)
		}
		for _, port := range service.Spec.Ports {
			if len(below) == 0 || slices.Equal(below, []string{"_" + strings.ToLower(string(port.Protocol)), "_" + port.Name}) {
				records = append(records, &dns.SRV{
					Hdr: header(name, dns.TypeSRV), Weight: 1, Port: host.port(port), Target: strings.TrimPrefix(host.name+"."+own, "."),
				})
			}
		}
	}
	return records, records != nil
}

func (z *Zone) service(namespace, name string) *corev1.Service {
	if namespace == metav1.NamespaceDefault && name == "kubernetes" {
		return &corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: z.APIAddress, Ports: []corev1.ServicePort{{Name: "https", Protocol: "TCP", Port: 443}}}}
	}
	found, _, _ := z.Services.GetByKey(z.Namespace + "/" + z.Name(namespace, name)) // A cache in memory does not fail.
	service, _ := found.(*corev1.Service)
	return service
}

func (z *Zone) hosts(service *corev1.Service, name string) (hosts []host) {
	if service.Spec.ClusterIP != corev1.ClusterIPNone {
		return []host{{address: service.Spec.ClusterIP}}
	}
	selector := labels.SelectorFromSet(service.Spec.Selector)
	for _, item := range z.Pods.List() {
		pod := item.(*corev1.Pod)
		if selector.Empty() || !selector.Matches(labels.Set(pod.Labels)) || pod.Status.PodIP == "" || workload.HasEnded(pod) ||
			!service.Spec.PublishNotReadyAddresses && (!workload.IsReady(pod) || pod.DeletionTimestamp != nil) {
			continue
		}
		found := host{strings.NewReplacer(".", "-", ":", "-").Replace(pod.Status.PodIP), pod.Status.PodIP, pod}
		if pod.Annotations[virtual.SubdomainAnnotation] == name {
			found.name = pod.Spec.Hostname
		}
		hosts = append(hosts, found)
	}
	return hosts
}

// port is the pod's own where no proxy stands between.
func (h host) port(port corev1.ServicePort) uint16 {
	if h.pod == nil {
		return uint16(port.Port)
	}
	for _, container := range h.pod.Spec.Containers {
		for _, offered := range container.Ports {
			if offered.Name != "" && offered.Name == port.TargetPort.StrVal {
				return uint16(offered.ContainerPort)
			}
		}
	}
	return uint16(cmp.Or(port.TargetPort.IntVal, port.Port))
}

func header(name string, kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: kind, Class: dns.ClassINET, Ttl: ttlSeconds}
}

func addressRecords(name string, h host) []dns.RR {
	switch address := net.ParseIP(h.address); {
	case address == nil:
		return nil
	case address.To4() == nil:
		return []dns.RR{&dns.AAAA{Hdr: header(name, dns.TypeAAAA), AAAA: address}}
	default:
		return []dns.RR{&dns.A{Hdr: header(name, dns.TypeA), A: address}}
	}
}
