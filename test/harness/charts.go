package harness

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"sigs.k8s.io/yaml"
)

// Chart is the files of one, by their paths in it.
type Chart map[string]string

// Identity is what its Chart.yaml says.
func (c Chart) Identity() (identity struct{ Name, Version string }) {
	_ = yaml.Unmarshal([]byte(c["Chart.yaml"]), &identity) // A test may spoil it.
	return identity
}

// Archive packs it as helm package does.
func (c Chart) Archive() []byte {
	var content bytes.Buffer
	compressed := gzip.NewWriter(&content)
	files := tar.NewWriter(compressed)
	// A Buffer takes everything.
	for _, path := range slices.Sorted(maps.Keys(c)) {
		_ = files.WriteHeader(&tar.Header{Name: c.Identity().Name + "/" + path, Mode: 0o644, Size: int64(len(c[path]))})
		_, _ = io.WriteString(files, c[path])
	}
	_, _ = files.Close(), compressed.Close()
	return content.Bytes()
}

var realCharts = map[string][2]string{
	"gateway-api":           {"sigs.k8s.io/gateway-api@v1.6.3"},
	"capsule":               {"github.com/projectcapsule/capsule@v0.14.6"},
	"cluster-api":           {"sigs.k8s.io/cluster-api@v1.14.2"},
	"cluster-inventory-api": {"sigs.k8s.io/cluster-inventory-api@v0.2.0"},
	"metrics-server":        {"sigs.k8s.io/metrics-server@v0.8.1", "charts/metrics-server"},
	"kueue":                 {"sigs.k8s.io/kueue@v0.17.0", "charts/kueue"},
	"cert-manager":          {"github.com/cert-manager/cert-manager@v1.21.3", "deploy/charts/cert-manager"},
}

// ModuleOf returns the folder of the Go module that carries a real chart or CRD. The Makefile has fetched it.
func ModuleOf(ctx context.Context, chart string) (string, error) {
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", realCharts[chart][0])
	download.Dir, download.Env = os.TempDir(), append(os.Environ(), "GOPROXY=off", "GONOSUMDB=*")
	output, err := download.Output()
	var module struct{ Dir, Error string }
	if err = errors.Join(err, json.Unmarshal(output, &module)); err != nil {
		return "", fmt.Errorf("%w: %s; run make real-charts", err, module.Error)
	}
	return module.Dir, nil
}

// RealChart reads metrics-server, kueue or cert-manager.
func RealChart(ctx context.Context, name string) (Chart, error) {
	module, err := ModuleOf(ctx, name)
	if err != nil {
		return nil, err
	}
	return ReadChart(filepath.Join(module, realCharts[name][1]))
}

// ReadChart reads one from a folder.
func ReadChart(folder string) (Chart, error) {
	files, chart := os.DirFS(folder), Chart{}
	return chart, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		chart[path] = string(content)
		return err
	})
}

// Repository is a chart repository and an OCI registry on loopback.
type Repository struct {
	*httptest.Server
	// Login, if set, is the USER:PASSWORD that it asks for.
	Login atomic.Pointer[string]
	// Downloads counts the archives that it has sent.
	Downloads atomic.Int32

	mu       sync.Mutex
	entries  map[string][]map[string]any
	archives map[string][]byte
}

// NewRepository makes one that is still to be started, with or without TLS.
func NewRepository() *Repository {
	r := &Repository{entries: map[string][]map[string]any{}, archives: map[string][]byte{}}
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		user, password, _ := request.BasicAuth()
		if login := r.Login.Load(); login != nil && *login != user+":"+password {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			http.Error(w, "refused "+password, http.StatusUnauthorized)
			return
		}
		if path := request.URL.Path; request.Method == http.MethodGet && (strings.HasSuffix(path, ".tgz") || strings.Contains(path, "/blobs/")) {
			r.Downloads.Add(1)
		}
		if strings.HasPrefix(request.URL.Path, "/v2") {
			store.ServeHTTP(w, request)
		} else {
			r.serve(w, request)
		}
	}))
	r.Config.ErrorLog = log.New(io.Discard, "", 0)
	return r
}

func (r *Repository) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	content := r.archives[request.URL.Path]
	if request.URL.Path == "/index.yaml" {
		content, _ = yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": r.entries})
	}
	r.mu.Unlock()
	if content == nil {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = w.Write(content) // The client may have had enough.
}

// OCI is the repository as a registry.
func (r *Repository) OCI() string { return "oci://" + r.Listener.Addr().String() + "/charts" }

// AddToIndex puts a chart in the chart repository.
func (r *Repository) AddToIndex(chart Chart) {
	identity, archive := chart.Identity(), chart.Archive()
	file := identity.Name + "-" + identity.Version + ".tgz"
	r.mu.Lock()
	defer r.mu.Unlock()
	r.archives["/"+file] = archive
	r.entries[identity.Name] = append(r.entries[identity.Name], map[string]any{
		"apiVersion": "v2", "name": identity.Name, "version": identity.Version, "urls": []string{file},
	})
}

// Add puts a chart in both. The repository must not ask for a login yet.
func (r *Repository) Add(ctx context.Context, chart Chart) error {
	r.AddToIndex(chart)
	identity, archive := chart.Identity(), chart.Archive()
	tag, err := name.NewTag(strings.TrimPrefix(r.OCI(), "oci://") + "/" + identity.Name + ":" + strings.ReplaceAll(identity.Version, "+", "_"))
	if err != nil {
		return err
	}
	artifact, err := mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
		"application/vnd.cncf.helm.config.v1+json"),
		static.NewLayer(archive, "application/vnd.cncf.helm.chart.content.v1.tar+gzip"))
	if err != nil {
		return err
	}
	return remote.Write(tag, artifact, remote.WithContext(ctx), remote.WithTransport(r.Client().Transport))
}
