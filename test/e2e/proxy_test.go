package e2e

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
)

// proxy stands on loopback between Tenure and a real API server, and fails the requests that it is told to.
type proxy struct {
	server     *httptest.Server
	kubeconfig string
	forward    http.Handler
	intercept  atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func (s *scene) startProxy() *proxy {
	s.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", s.cluster.OperatorKubeconfig())
	s.must(err)
	target, err := url.Parse(config.Host)
	s.must(err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	forward.Transport, err = rest.TransportFor(config)
	s.must(err)
	p := &proxy{forward: forward, kubeconfig: filepath.Join(s.TempDir(), "kubeconfig")}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Authorization")
		if intercept := p.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, forward.ErrorLog
	p.server.StartTLS()
	s.Cleanup(func() {
		p.server.CloseClientConnections()
		p.server.Close()
	})
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	s.must(clientcmd.WriteToFile(clientapi.Config{
		Clusters:  map[string]*clientapi.Cluster{"proxy": {Server: p.server.URL, CertificateAuthorityData: authority}},
		AuthInfos: map[string]*clientapi.AuthInfo{"proxy": {Token: "unused"}},
		Contexts:  map[string]*clientapi.Context{"proxy": {Cluster: "proxy", AuthInfo: "proxy"}}, CurrentContext: "proxy",
	}, p.kubeconfig))
	return p
}

// answer has matching requests handled by respond instead of the server.
func (p *proxy) answer(matches func(*http.Request) bool, respond http.HandlerFunc) {
	p.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if !matches(r) {
			return false
		}
		respond(w, r)
		return true
	}))
}

func (p *proxy) heal() { p.intercept.Store(nil) }

func withStatus(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, http.StatusText(code), code) }
}

func neverAnswer(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// holdable returns a function that keeps back what the watches of some of these resources report, until release.
func (p *proxy) holdable(resources []string) func(held ...string) (release func()) {
	holds := map[string]*sync.RWMutex{}
	for _, resource := range resources {
		holds[resource] = &sync.RWMutex{}
	}
	holdOf := func(r *http.Request) *sync.RWMutex { return holds[path.Base(r.URL.Path)] }
	p.answer(func(r *http.Request) bool { return r.URL.Query().Has("watch") && holdOf(r) != nil }, func(w http.ResponseWriter, r *http.Request) {
		p.forward.ServeHTTP(heldResponse{w, holdOf(r)}, r)
	})
	return func(held ...string) func() {
		for _, resource := range held {
			holds[resource].Lock()
		}
		return sync.OnceFunc(func() {
			for _, resource := range held {
				holds[resource].Unlock()
			}
		})
	}
}

// heldResponse sends nothing while its lock is taken.
type heldResponse struct {
	http.ResponseWriter
	hold *sync.RWMutex
}

func (w heldResponse) Write(data []byte) (int, error) {
	w.hold.RLock()
	defer w.hold.RUnlock()
	return w.ResponseWriter.Write(data)
}

func (w heldResponse) Unwrap() http.ResponseWriter { return w.ResponseWriter }
