package bench

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// standIns are light members on one loopback port, each under its own path. They speak TLS and HTTP/2, and serve
// a real server's discovery and schemas. They store what is applied without merging, validating or admitting it.
type standIns struct {
	*httptest.Server
	real      *http.Client
	realHost  string
	documents sync.Map
	members   sync.Map
}

func (r *rig) startStandIns() *standIns {
	config, err := r.Config()
	r.must(err)
	all := &standIns{realHost: config.Host}
	all.real, err = rest.HTTPClientFor(config)
	r.must(err)
	all.Server = httptest.NewUnstartedServer(all)
	all.EnableHTTP2, all.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	all.StartTLS()
	r.Cleanup(all.Close)
	return all
}

func (all *standIns) add(name string) (_ *standIn, kubeconfig []byte, err error) {
	member := &standIn{name: name, objects: map[string]map[string][]byte{}, watchers: map[string]sets.Set[chan []byte]{}}
	all.members.Store(name, member)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: all.Certificate().Raw})
	kubeconfig, err = clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: {Server: all.URL + "/" + name, CertificateAuthorityData: authority}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: name}},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	})
	return member, kubeconfig, err
}

var requestParser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func (all *standIns) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, path, _ := strings.Cut(r.URL.Path[1:], "/")
	found, _ := all.members.Load(name)
	member := found.(*standIn)
	if member.hangs.Load() {
		<-r.Context().Done()
		return
	}
	r.URL.Path = "/" + path
	w.Header().Set("Content-Type", "application/json")
	if about, err := requestParser.NewRequestInfo(r); err == nil && about.IsResourceRequest {
		member.serve(w, r, about)
	} else {
		all.relay(w, r)
	}
}

// relay asks the real server once for each document.
func (all *standIns) relay(w http.ResponseWriter, r *http.Request) {
	fetch, _ := all.documents.LoadOrStore(r.URL.RequestURI(), sync.OnceValues(func() (int, []byte) {
		reply, err := all.real.Get(all.realHost + r.URL.RequestURI()) //nolint:noctx // Other requests share its result.
		if err != nil {
			return http.StatusBadGateway, nil
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body)
		return reply.StatusCode, body
	}))
	code, body := fetch.(func() (int, []byte))()
	w.WriteHeader(code)
	_, _ = w.Write(body)
}

type standIn struct {
	name  string
	hangs atomic.Bool
	// work counts the requests that are no health check.
	work atomic.Int64

	mu      sync.Mutex
	version int
	// objects and watchers are keyed by resource.
	objects  map[string]map[string][]byte
	watchers map[string]sets.Set[chan []byte]
}

var (
	probeName = regexp.MustCompile(`tenure-probe-[0-9a-z]+`)
	kindOf    = map[string]string{
		"configmaps":                        `"apiVersion": "v1", "kind": "ConfigMap"`,
		"validatingadmissionpolicies":       `"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy"`,
		"validatingadmissionpolicybindings": `"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding"`,
	}
)

const metadataKind = `"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata"`

func refuse(w http.ResponseWriter, code int, message string) {
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": %q}`, code, message)
}

func (m *standIn) serve(w http.ResponseWriter, r *http.Request, about *request.RequestInfo) {
	body, _ := io.ReadAll(r.Body)
	switch {
	case about.Resource == "selfsubjectreviews":
		fmt.Fprint(w, `{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "status": {"userInfo": {"username": "tenure"}}}`)
	case about.Resource == "selfsubjectaccessreviews":
		fmt.Fprint(w, `{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "status": {"allowed": true}}`)
	case about.Resource == "namespaces" && about.Verb == "get":
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %q, "uid": %q}}`, about.Name, m.name)
	case about.Resource == "nodes":
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "NodeList", "items": [{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}]}`)
	case about.Verb == "watch":
		m.watch(w, r, about.Resource)
	case about.Verb == "list":
		m.work.Add(1)
		m.list(w, r, about.Resource)
	default:
		m.work.Add(1)
		m.serveObject(w, about, body)
	}
}

func (m *standIn) serveObject(w http.ResponseWriter, about *request.RequestInfo, body []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch stored := m.objects[about.Resource][about.Name]; {
	case about.Resource == "clusterroles":
		name := probeName.Find(body)
		for _, policy := range m.objects["validatingadmissionpolicies"] {
			if bytes.Contains(policy, name) {
				refuse(w, http.StatusForbidden, "in force: "+string(name))
				return
			}
		}
		fmt.Fprint(w, "{}")
	case about.Verb == "patch":
		_, _ = w.Write(m.apply(about, body))
	case about.Verb == "get" && stored != nil:
		_, _ = w.Write(stored)
	case about.Verb == "get":
		refuse(w, http.StatusNotFound, "not found")
	default:
		refuse(w, http.StatusMethodNotAllowed, "a stand-in cannot "+about.Verb+" "+about.Resource)
	}
}

func (m *standIn) apply(about *request.RequestInfo, body []byte) []byte {
	var object map[string]any
	if err := json.Unmarshal(body, &object); err != nil {
		panic(err)
	}
	m.version++
	metadata, now := object["metadata"].(map[string]any), time.Now().UTC().Format(time.RFC3339)
	fields := fieldsOf(object)
	fields["f:metadata"] = fieldsOf(map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]})
	metadata["managedFields"] = []any{map[string]any{
		"manager": "tenure", "operation": "Apply", "apiVersion": object["apiVersion"], "time": now, "fieldsType": "FieldsV1", "fieldsV1": fields,
	}}
	metadata["uid"], metadata["resourceVersion"], metadata["creationTimestamp"] = m.name+"-"+about.Name, fmt.Sprint(m.version+1), now
	encoded := inServersOrder(object)
	if m.objects[about.Resource] == nil {
		m.objects[about.Resource] = map[string][]byte{}
	}
	m.objects[about.Resource][about.Name] = encoded
	m.announce(about.Resource, "ADDED", encoded)
	return encoded
}

// inServersOrder puts the metadata first, with its fields as a real server has them.
func inServersOrder(object map[string]any) []byte {
	var head metav1.PartialObjectMetadata
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &head); err != nil {
		panic(err)
	}
	for _, field := range []string{"apiVersion", "kind", "metadata"} {
		delete(object, field)
	}
	start, _ := json.Marshal(head)
	rest, _ := json.Marshal(object)
	return slices.Concat(start[:len(start)-1], []byte(","), rest[1:])
}

func fieldsOf(value any) map[string]any {
	fields := map[string]any{}
	children, _ := value.(map[string]any)
	for name, child := range children {
		if name != "apiVersion" && name != "kind" {
			fields["f:"+name] = fieldsOf(child)
		}
	}
	return fields
}

func event(sort string, object []byte) []byte {
	return fmt.Appendf(nil, "{\"type\": %q, \"object\": %s}\n", sort, object)
}

func (m *standIn) announce(resource, sort string, object []byte) {
	for watcher := range m.watchers[resource] {
		select {
		case watcher <- event(sort, object):
		default:
		}
	}
}

// visible is one namespace, and no object that Tenure did not make. Only a feed of whole objects hears of changes.
func (m *standIn) visible(r *http.Request, resource string) (kind string, objects [][]byte) {
	switch {
	case resource == "namespaces":
		return metadataKind, [][]byte{[]byte(`{` + metadataKind + `, "metadata": {"name": "default", "uid": "default", "resourceVersion": "1"}}`)}
	case strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata"):
		return metadataKind, nil
	}
	return kindOf[resource], slices.Collect(maps.Values(m.objects[resource]))
}

// list is what Tenure turns to when a busy machine keeps a streamed list silent for too long.
func (m *standIn) list(w http.ResponseWriter, r *http.Request, resource string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kind, objects := m.visible(r, resource)
	fmt.Fprintf(w, `{%sList", "metadata": {"resourceVersion": "%d"}, "items": [%s]}`,
		strings.TrimSuffix(kind, `"`), m.version+1, bytes.Join(objects, []byte(",")))
}

func (m *standIn) watch(w http.ResponseWriter, r *http.Request, resource string) {
	events := make(chan []byte, 512)
	m.mu.Lock()
	kind, initial := m.visible(r, resource)
	if kind != metadataKind {
		m.watchers[resource] = m.watchers[resource].Union(sets.New(events))
	}
	end := fmt.Appendf(nil, `{%s, "metadata": {"resourceVersion": "%d", "annotations": {"k8s.io/initial-events-end": "true"}}}`, kind, m.version+1)
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.watchers[resource].Delete(events)
	}()
	// A watch after a list gets every object again, in place of the changes since.
	for _, object := range initial {
		_, _ = w.Write(event("ADDED", object))
	}
	if r.URL.Query().Has("sendInitialEvents") {
		_, _ = w.Write(event("BOOKMARK", end))
	}
	for {
		w.(http.Flusher).Flush()
		select {
		case next := <-events:
			_, _ = w.Write(next)
		case <-r.Context().Done():
			return
		}
	}
}

func (m *standIn) configMaps() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.objects["configmaps"])
}

func (m *standIn) deleteConfigMap(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.version++
	last := regexp.MustCompile(`"resourceVersion":"\d+"`).ReplaceAll(m.objects["configmaps"][name], fmt.Appendf(nil, `"resourceVersion":"%d"`, m.version+1))
	delete(m.objects["configmaps"], name)
	m.announce("configmaps", "DELETED", last)
}
