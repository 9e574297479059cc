package archive

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	ociname "github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/static"
	ocitypes "github.com/google/go-containerregistry/pkg/v1/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/source/manifests"
)

const (
	configType ocitypes.MediaType = "application/vnd.tenure.bundle.config.v1+json"
	layerType  ocitypes.MediaType = "application/vnd.tenure.bundle.content.v1+gzip"
)

// Push stores content with the caller's Docker credentials, and returns its reference by digest.
func (p Packed) Push(ctx context.Context, target string) (string, error) {
	tag, err := ociname.NewTag(strings.TrimPrefix(target, "oci://"), ociname.WithDefaultRegistry(""),
		ociname.WithDefaultTag(strings.Replace(p.Digest, ":", "-", 1)))
	if err != nil || tag.RegistryStr() == "" {
		return "", errors.New("write where to push as REGISTRY/REPOSITORY or REGISTRY/REPOSITORY:TAG, in lower case")
	}
	artifact, err := mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(empty.Image, ocitypes.OCIManifestSchema1), configType),
		static.NewLayer(p.Compressed, layerType))
	if err != nil {
		return "", err
	}
	if err := remote.Write(tag, artifact, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", fmt.Errorf("cannot push to %s: %w", tag.RegistryStr(), err)
	}
	digest, err := artifact.Digest()
	return tag.Digest(digest.String()).String(), err
}

// Pull reads content from a registry. The Docker configuration may be nil.
func Pull(ctx context.Context, source v1alpha1.BundleSource, dockerConfig []byte) (Packed, error) {
	packed := Packed{Digest: source.Digest}
	reference, err := ociname.NewDigest(source.OCI.Reference)
	if err != nil {
		return packed, err
	}
	login, err := LoginFor(reference.Context(), dockerConfig)
	if err != nil {
		return packed, err
	}
	artifact, err := remote.Image(reference, remote.WithContext(ctx), remote.WithAuth(login))
	if err != nil {
		return packed, withoutBody(err)
	}
	layers, err := artifact.Layers()
	if err != nil || len(layers) != 1 {
		return packed, ErrMismatch
	}
	blob, err := layers[0].Compressed()
	if err != nil {
		return packed, withoutBody(err)
	}
	defer blob.Close()
	packed.Compressed, err = io.ReadAll(io.LimitReader(blob, manifests.MaxBytes))
	return packed, err
}

// withoutBody leaves out a registry's own text, which could repeat the credentials.
func withoutBody(err error) error {
	if refusal, answered := errors.AsType[*transport.Error](err); answered {
		return fmt.Errorf("the registry answered %d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode))
	}
	return err
}

// LoginFor reads only "auths": the rest of a Docker configuration can name programs to run.
// Of the entries that match, the kubelet tries the last in order first, which is the most specific.
func LoginFor(repository ociname.Repository, dockerConfig []byte) (authn.Authenticator, error) {
	if dockerConfig == nil {
		return authn.Anonymous, nil
	}
	var config struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	if stdjson.Unmarshal(dockerConfig, &config) != nil {
		return nil, errors.New("the pull secret has no valid " + corev1.DockerConfigJsonKey)
	}
	matching := map[string]authn.AuthConfig{}
	for _, address := range slices.Sorted(maps.Keys(config.Auths)) {
		host, prefix, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
		prefix = apiRoot.ReplaceAllString(prefix, "")
		if matchesHost(host, repository.RegistryStr()) && strings.HasPrefix(repository.RepositoryStr(), prefix) {
			matching[host+"/"+prefix] = config.Auths[address]
		}
	}
	if len(matching) == 0 {
		return nil, fmt.Errorf("the pull secret has no entry for %s", repository)
	}
	return authn.FromConfig(matching[slices.Max(slices.Collect(maps.Keys(matching)))]), nil
}

var apiRoot = regexp.MustCompile(`^v[12]/`)

// matchesHost lets a star stand for one part of the name, and never for the port.
func matchesHost(pattern, host string) bool {
	if known, err := ociname.NewRegistry(pattern); err == nil && pattern != "" && known.RegistryStr() == host {
		return true
	}
	parts := strings.NewReplacer(".", "/", ":", "/:")
	matches, _ := path.Match(parts.Replace(pattern), parts.Replace(host))
	return matches
}
