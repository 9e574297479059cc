package charts

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	ociname "github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/source/archive"
)

const (
	downloadTimeout = time.Minute
	chartLayer      = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	authorityKey    = "ca.crt"
)

// Packed is a chart's archive. Its JSON is stored, so later releases must read it.
type Packed struct {
	// Digest is that of the manifest if it came from a registry.
	Digest  string `json:"digest"`
	Archive []byte `json:"archive"`
}

// Meets reports whether it is what a digest pins. None pins anything.
func (p Packed) Meets(digest string) bool {
	return digest == "" || digest == p.Digest || digest == archive.DigestOf(p.Archive)
}

// Login is the data of the Secret that a chart's secretRef names.
type Login map[string][]byte

// text leaves out the line end that a file given to kubectl create secret has.
func (l Login) text(key string) string { return strings.TrimRight(string(l[key]), "\r\n") }

// Download gets a chart and checks it. A fault quotes neither the login nor what a server says.
func Download(ctx context.Context, spec v1alpha1.Chart, login Login, hub *client.Connection) (Packed, *model.Fault) {
	packed, err := download(ctx, spec, login, hub)
	if err != nil {
		return Packed{}, faultOf(err)
	}
	if !packed.Meets(spec.Digest) {
		return Packed{}, model.Faultf(v1alpha1.ReasonInvalid, "it has the digest %s, and not the one that is pinned", packed.Digest)
	}
	identity, fault := Open(ctx, packed.Archive)
	if fault == nil && (identity.Name != spec.Chart || !SameVersion(identity.Version, spec.Version)) {
		fault = model.Faultf(v1alpha1.ReasonInvalid, "its Chart.yaml says that it is %.100s %.100s", identity.Name, identity.Version)
	}
	return packed, fault
}

func download(ctx context.Context, spec v1alpha1.Chart, login Login, hub *client.Connection) (Packed, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	if spec.Chunks != nil {
		content, err := archive.ReadChunks(ctx, hub, spec.Chunks)
		return Packed{archive.DigestOf(content), content}, err
	}
	connections, err := login.transport()
	if err != nil {
		return Packed{}, err
	}
	defer connections.CloseIdleConnections()
	repository := strings.TrimRight(spec.Repository, "/") + "/"
	if place, isRegistry := strings.CutPrefix(repository, "oci://"); isRegistry {
		// A tag cannot hold a plus.
		return pull(ctx, place+spec.Chart+":"+strings.ReplaceAll(spec.Version, "+", "_"), login, connections)
	}
	return fromRepository(ctx, repository, spec, login, connections)
}

func (l Login) transport() (*http.Transport, error) {
	connections := http.DefaultTransport.(*http.Transport).Clone()
	// Some servers call an archive's own compression an encoding.
	connections.DisableCompression = true
	if l != nil && l[authorityKey] == nil && l[corev1.BasicAuthPasswordKey] == nil && l[corev1.DockerConfigJsonKey] == nil {
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "its secretRef has none of username and password, %s and %s", corev1.DockerConfigJsonKey, authorityKey)
	}
	if l[authorityKey] != nil {
		roots, err := x509.SystemCertPool()
		if err != nil || !roots.AppendCertsFromPEM(l[authorityKey]) {
			return nil, model.Faultf(v1alpha1.ReasonInvalid, "the %s of its secretRef holds no PEM certificate", authorityKey)
		}
		connections.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return connections, nil
}

func fromRepository(ctx context.Context, repository string, spec v1alpha1.Chart, login Login, connections http.RoundTripper) (Packed, error) {
	base, err := url.Parse(repository)
	if err != nil {
		return Packed{}, model.Faultf(v1alpha1.ReasonInvalid, "its repository is not an address")
	}
	// An index or a redirect can name any server, and the login is only for this one.
	web := &http.Client{Transport: promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
		if login[corev1.BasicAuthPasswordKey] != nil && request.URL.Scheme == base.Scheme && request.URL.Host == base.Host {
			request = request.Clone(request.Context())
			request.SetBasicAuth(login.text(corev1.BasicAuthUsernameKey), login.text(corev1.BasicAuthPasswordKey))
		}
		return connections.RoundTrip(request)
	})}
	index, err := get(ctx, web, base.JoinPath("index.yaml"), "index.yaml", maxIndexBytes)
	if err != nil {
		return Packed{}, err
	}
	found := delegate(ctx, task{Find: &search{index, spec.Chart, spec.Version}}, nil)
	if found.Fault != nil {
		return Packed{}, found.Fault
	}
	address, err := base.Parse(found.Entry.URLs[0])
	if err != nil {
		return Packed{}, model.Faultf(v1alpha1.ReasonInvalid, "the index gives no valid address for it")
	}
	if address.Scheme == "oci" {
		return pull(ctx, address.Host+address.Path, Login{corev1.DockerConfigJsonKey: login[corev1.DockerConfigJsonKey]}, connections)
	}
	content, err := get(ctx, web, address, "archive", chart.MaxArchiveBytes)
	return Packed{archive.DigestOf(content), content}, err
}

func get(ctx context.Context, web *http.Client, address *url.URL, what string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response.StatusCode, "its "+what)
	}
	return readAtMost(response.Body, what, limit)
}

func readAtMost(from io.Reader, what string, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(from, limit+1))
	if int64(len(content)) > limit {
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "its %s is larger than the limit of %d MiB", what, limit>>20)
	}
	return content, err
}

func pull(ctx context.Context, place string, login Login, connections http.RoundTripper) (Packed, error) {
	reference, err := ociname.ParseReference(place, ociname.StrictValidation)
	if err != nil {
		return Packed{}, model.Faultf(v1alpha1.ReasonInvalid, "%.300s is not a place in a registry", place)
	}
	var account authn.Authenticator = &authn.Basic{Username: login.text(corev1.BasicAuthUsernameKey), Password: login.text(corev1.BasicAuthPasswordKey)}
	if login[corev1.BasicAuthPasswordKey] == nil {
		if account, err = archive.LoginFor(reference.Context(), login[corev1.DockerConfigJsonKey]); err != nil {
			return Packed{}, model.Faultf(v1alpha1.ReasonInvalid, "%v", err)
		}
	}
	packed, err := pullLayer(reference, remote.WithContext(ctx), remote.WithAuth(account), remote.WithTransport(connections))
	if refused, answered := errors.AsType[*transport.Error](err); answered {
		err = refusal(refused.StatusCode, place)
	}
	return packed, err
}

func pullLayer(reference ociname.Reference, options ...remote.Option) (Packed, error) {
	artifact, err := remote.Image(reference, options...)
	if err != nil {
		return Packed{}, err
	}
	digest, digestErr := artifact.Digest()
	layers, layersErr := artifact.Layers()
	for _, layer := range layers {
		if sort, _ := layer.MediaType(); sort != chartLayer {
			continue
		}
		blob, err := layer.Compressed()
		if err != nil {
			return Packed{}, err
		}
		content, err := readAtMost(blob, "archive", chart.MaxArchiveBytes)
		return Packed{digest.String(), content}, cmp.Or(err, blob.Close(), digestErr)
	}
	return Packed{}, cmp.Or[error](layersErr, model.Faultf(v1alpha1.ReasonInvalid, "%s is not a Helm chart", reference))
}

func refusal(status int, what string) *model.Fault {
	said := fmt.Sprintf("the server answered %d %s for %s", status, http.StatusText(status), what)
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return model.Faultf(v1alpha1.ReasonForbidden, "the login is missing or refused: %s; see secretRef", said)
	case http.StatusNotFound:
		return model.Faultf(v1alpha1.ReasonSourceMissing, "%s; check repository, chart and version", said)
	}
	return model.Faultf(v1alpha1.ReasonUnreachable, "%s", said)
}

func faultOf(err error) *model.Fault {
	if fault, isFault := errors.AsType[*model.Fault](err); isFault {
		return fault
	}
	// An address may be signed.
	if failed, hasAddress := errors.AsType[*url.Error](err); hasAddress {
		err = failed.Err
	}
	if apierrors.IsNotFound(err) {
		return model.Faultf(v1alpha1.ReasonSourceMissing, "in %s, %v; apply all of the import's output", v1alpha1.SystemNamespace, err)
	}
	return model.Faultf(v1alpha1.ReasonUnreachable, "it cannot be fetched: %v", err)
}
