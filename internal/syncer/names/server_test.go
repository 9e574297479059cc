package names

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/tenure/tenure/internal/render/workload"
)

func TestAnswers(t *testing.T) {
	translator := workload.Translator{Cluster: "plane", Namespace: "pods"}
	zone := &Zone{Cluster: "plane", Namespace: "pods", Domain: "cluster.local", APIAddress: "10.0.0.1",
		Services: toolscache.NewStore(toolscache.MetaNamespaceKeyFunc), Pods: toolscache.NewStore(toolscache.MetaNamespaceKeyFunc)}
	app, ports := map[string]string{"app": "db"}, []corev1.ServicePort{{Name: "sql", Protocol: "TCP", Port: 80, TargetPort: intstr.FromInt32(5432)}}
	for name, spec := range map[string]corev1.ServiceSpec{
		"web": {ClusterIP: "10.0.0.9", Ports: ports}, "db": {ClusterIP: "None", Selector: app, Ports: ports},
		"outside": {Type: "ExternalName", ExternalName: "example.test"}, "loop": {Type: "ExternalName", ExternalName: "loop.shop.svc.cluster.local"},
	} {
		copied, err := translator.Service(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: spec})
		if copied.Spec.ClusterIP = spec.ClusterIP; errors.Join(err, zone.Services.Add(copied)) != nil {
			t.Fatal(err)
		}
	}
	for i, ready := range []corev1.ConditionStatus{"True", "False"} {
		copied, err := translator.Pod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint("db-", i), Labels: app},
			Spec: corev1.PodSpec{Subdomain: "db"}}, workload.Surroundings{})
		copied.Status = corev1.PodStatus{PodIP: fmt.Sprint("10.1.0.", i+1), Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}}
		if errors.Join(err, zone.Pods.Add(copied)) != nil {
			t.Fatal(err)
		}
	}
	socket, err := (&net.ListenConfig{}).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	go func() {
		_ = dns.ActivateAndServe(nil, socket, dns.HandlerFunc(func(w dns.ResponseWriter, question *dns.Msg) {
			reply := new(dns.Msg).SetReply(question)
			reply.Answer = addressRecords(question.Question[0].Name, host{address: "192.0.2.7"})
			_ = w.WriteMsg(reply)
		}))
	}()
	server := &Server{Zone: zone, Upstreams: []string{socket.LocalAddr().String()}}
	for question, want := range map[string]string{
		"A web.shop.svc.cluster.local.": "NOERROR 10.0.0.9", "A WEB.shop.svc.Cluster.Local.": "NOERROR 10.0.0.9", "AAAA web.shop.svc.cluster.local.": "NOERROR",
		"A web.other.svc.cluster.local.": "NXDOMAIN", "A web.svc.cluster.local.x.cluster.local.": "NXDOMAIN",
		"A kubernetes.default.svc.cluster.local.": "NOERROR 10.0.0.1", "A 10-1-0-5.shop.pod.cluster.local.": "NOERROR 10.1.0.5",
		"A db.shop.svc.cluster.local.": "NOERROR 10.1.0.1", "A db-0.db.shop.svc.cluster.local.": "NOERROR 10.1.0.1",
		"A db-1.db.shop.svc.cluster.local.":         "NXDOMAIN",
		"SRV _sql._tcp.db.shop.svc.cluster.local.":  "NOERROR 0 1 5432 db-0.db.shop.svc.cluster.local.",
		"SRV _sql._tcp.web.shop.svc.cluster.local.": "NOERROR 0 1 80 web.shop.svc.cluster.local.",
		"A outside.shop.svc.cluster.local.":         "NOERROR example.test. 192.0.2.7", "A example.test.": "NOERROR 192.0.2.7",
		"A loop.shop.svc.cluster.local.": "SERVFAIL",
	} {
		kind, name, _ := strings.Cut(question, " ")
		reply := server.answer(new(dns.Msg).SetQuestion(name, dns.StringToType[kind]), "udp")
		got := dns.RcodeToString[reply.Rcode]
		for _, record := range reply.Answer {
			got += " " + strings.TrimPrefix(record.String(), record.Header().String())
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", question, got, want)
		}
	}
}
