package names

import (
	"context"
	"net"
	"strconv"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/tenure/tenure/internal/model/virtual"
)

// maxAliases ends a loop of ExternalNames.
const maxAliases = 8

// Server answers from a Zone, and passes questions about other names to Upstreams.
type Server struct {
	*Zone
	Upstreams []string
}

// Run serves the zone until ctx ends. It listens only once it has read the hub, so it never denies a name for want of that.
func Run(ctx context.Context, hub *rest.Config, zone *Zone) error {
	core, err := typed.NewForConfig(hub)
	if err != nil {
		return err
	}
	resolver, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil {
		return err
	}
	server := &Server{Zone: zone}
	for _, address := range resolver.Servers {
		server.Upstreams = append(server.Upstreams, net.JoinHostPort(address, resolver.Port))
	}
	follow := func(resource string, example runtime.Object) toolscache.Store {
		store, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
			ListerWatcher: toolscache.NewFilteredListWatchFromClient(core.RESTClient(), resource, zone.Namespace,
				func(options *metav1.ListOptions) { options.LabelSelector = zone.Selector() }),
			ObjectType: example, Handler: toolscache.ResourceEventHandlerFuncs{},
			Transform: func(object any) (any, error) {
				object.(metav1.Object).SetManagedFields(nil)
				return object, nil
			},
		})
		go informer.RunWithContext(ctx)
		toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
		return store
	}
	zone.Services, zone.Pods = follow("services", &corev1.Service{}), follow("pods", &corev1.Pod{})
	failed := make(chan error, 2)
	for _, network := range []string{"udp", "tcp"} {
		go func() { failed <- dns.ListenAndServe(":"+strconv.Itoa(virtual.DNSPort), network, server) }()
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// ServeDNS answers one question. The library has refused any message with more or fewer.
func (s *Server) ServeDNS(w dns.ResponseWriter, question *dns.Msg) {
	network, size := w.LocalAddr().Network(), dns.MaxMsgSize
	if network == "udp" {
		if size = dns.MinMsgSize; question.IsEdns0() != nil {
			size = int(question.IsEdns0().UDPSize())
		}
	}
	reply := s.answer(question, network)
	reply.Truncate(size)
	_ = w.WriteMsg(reply) // The client asks again.
}

func (s *Server) answer(question *dns.Msg, network string) *dns.Msg {
	reply, asked := new(dns.Msg).SetReply(question), question.Question[0]
	reply.RecursionAvailable = true
	for range maxAliases {
		if !dns.IsSubDomain(s.Domain+".", asked.Name) {
			return s.forward(question, asked, reply, network)
		}
		records, exists := s.Lookup(strings.ToLower(asked.Name))
		if reply.Authoritative = true; !exists {
			reply.Rcode = dns.RcodeNameError
		}
		target := ""
		for _, record := range records {
			if alias, isAlias := record.(*dns.CNAME); isAlias && asked.Qtype != dns.TypeCNAME {
				target = alias.Target
			} else if record.Header().Rrtype != asked.Qtype {
				continue
			}
			reply.Answer = append(reply.Answer, record)
		}
		if asked.Name = target; target == "" {
			return reply
		}
	}
	reply.Answer = nil
	return reply.SetRcode(question, dns.RcodeServerFailure)
}

func (s *Server) forward(question *dns.Msg, asked dns.Question, reply *dns.Msg, network string) *dns.Msg {
	passed := question.Copy()
	passed.Question[0] = asked
	for _, upstream := range s.Upstreams {
		if theirs, _, err := (&dns.Client{Net: network}).Exchange(passed, upstream); err == nil {
			theirs.Question, theirs.Answer = question.Question, append(reply.Answer, theirs.Answer...)
			return theirs
		}
	}
	return reply.SetRcode(question, dns.RcodeServerFailure)
}
