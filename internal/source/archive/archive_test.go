package archive

import (
	"bytes"
	"compress/gzip"
	stdjson "encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	ociname "github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenure/tenure/internal/source/manifests"
)

// Users hold content in this form. Add to the test; never change the text.
const storedContent = `{"format":1,"components":{"a":[{"apiVersion":"admissionregistration.k8s.io/v1",` +
	`"kind":"ValidatingAdmissionPolicyBinding","metadata":{"name":"b"}}]}}`

func packRaw(t *testing.T, text []byte) Packed {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	if _, err := writer.Write(text); errors.Join(err, writer.Close()) != nil {
		t.Fatal(err)
	}
	return Packed{Digest: DigestOf(text), Compressed: compressed.Bytes()}
}

func TestStoredContentStillOpensAndKeepsItsDigest(t *testing.T) {
	stored := packRaw(t, []byte(storedContent))
	content, err := stored.Unpack()
	if err != nil {
		t.Fatal(err)
	}
	if again, err := content.Pack(); err != nil || again.Digest != stored.Digest {
		t.Errorf("packed again it has the digest %s, %v", again.Digest, err)
	}
}

func TestWrongContentIsRefused(t *testing.T) {
	altered := packRaw(t, []byte(storedContent+" "))
	altered.Digest = DigestOf([]byte(storedContent))
	for want, packed := range map[string]Packed{
		"does not match":   altered,
		"limit of 64 MiB":  packRaw(t, make([]byte, manifests.MaxBytes+1)),
		"not in a format":  packRaw(t, []byte(`{"format":2}`)),
		"lacks apiVersion": packRaw(t, []byte(`{"format":1,"components":{"a":[{"kind":"Secret","metadata":{"name":"s"}}]}}`)),
	} {
		if _, err := packed.Unpack(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGitSources(t *testing.T) {
	for source, want := range map[string]string{
		"https://me:token@example.com/a/b.git//config/crd/?ref=v1": "https://example.com/a/b.git config/crd v1",
		"git@example.com:a/b.git//crds?ref=release/1":              "git@example.com:a/b.git crds release/1",
		"file:///srv/b?ref=main":                                   "file:///srv/b . main",
		"https://example.com/b//crds":                              "",
		"https://example.com/b?ref=--upload-pack=x":                "",
		"https://example.com/b//../x?ref=v1":                       "",
	} {
		_, origin, err := parseGit(source)
		if have := origin.Git + " " + origin.Path + " " + origin.Ref; (err != nil) != (want == "") || err == nil && have != want {
			t.Errorf("%s: %q, %v; want %q", source, have, err, want)
		}
	}
}

func TestImportFromGitEqualsImportFromTheFolder(t *testing.T) {
	for hash, length := range map[string]int{"sha1": 40, "sha256": 64} {
		t.Run(hash, func(t *testing.T) { importFromGit(t, hash, length) })
	}
}

func importFromGit(t *testing.T, hash string, commitLength int) {
	dir := t.TempDir()
	if err := errors.Join(os.CopyFS(dir, os.DirFS("../../../examples/bundle")),
		os.WriteFile(filepath.Join(dir, ".gitattributes"), []byte("*.yaml export-ignore\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{"init --object-format=" + hash, "add .", "-c user.name=test -c user.email=test@example.com commit -m test", "tag v1"} {
		if output, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v", output, err)
		}
	}
	local, localErr := Import(t.Context(), ImportOptions{Name: "a", Components: []string{"x=" + dir + "/admission"}})
	fetched, err := Import(t.Context(), ImportOptions{Name: "a", Components: []string{"x=file://" + dir + "//admission?ref=v1"}})
	if err = errors.Join(localErr, err); err != nil {
		t.Fatal(err)
	}
	if origin := fetched.Bundle.Spec.Source.Origins[0]; !bytes.Equal(local.Packed.Compressed, fetched.Packed.Compressed) || len(origin.Commit) != commitLength {
		t.Errorf("the content differs, or the origin %+v has no commit", origin)
	}
	for source, cause := range map[string]string{dir + "?ref=v2": "remote ref v2", dir + "/gone?ref=v1": "the repository exists"} {
		if _, err := Import(t.Context(), ImportOptions{Name: "a", Components: []string{"x=file://" + source}}); err == nil ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v, want %q", source, err, cause)
		}
	}
}

func TestPullSecretsMatchAsTheKubeletMatches(t *testing.T) {
	for _, c := range []struct{ repository, keys, want string }{
		{"r.example.com/team/app", "r.example.com/team", "r.example.com/team"},
		{"r.example.com/team/app", "r.example.com r.example.com/team r.example.com/other", "r.example.com/team"},
		{"r.example.com/team/app", "r.example.com/other", ""},
		{"r.example.com/team/app", "https://r.example.com/v2/", "https://r.example.com/v2/"},
		{"r.example.com/app", "*.example.com", "*.example.com"},
		{"r.example.com/app", "*.example.com r.example.com", "r.example.com"},
		{"a.r.example.com/app", "*.example.com", ""},
		{"r.example.com:5000/app", "r.example.com r.example.*", ""},
		{"r.example.com:5000/app", "*.example.com:5000", "*.example.com:5000"},
	} {
		auths := map[string]authn.AuthConfig{}
		for key := range strings.FieldsSeq(c.keys) {
			auths[key] = authn.AuthConfig{RegistryToken: key}
		}
		config, _ := stdjson.Marshal(map[string]any{"auths": auths})
		repository, _ := ociname.NewRepository(c.repository)
		chosen := &authn.AuthConfig{}
		if login, err := LoginFor(repository, config); err == nil {
			chosen, _ = login.Authorization()
		}
		if chosen.RegistryToken != c.want {
			t.Errorf("of %s, %s gets %q, want %q", c.keys, c.repository, chosen.RegistryToken, c.want)
		}
	}
}

// FuzzChunks stores any text as content. It must come back as it was or be refused, and never once a chunk has changed.
func FuzzChunks(f *testing.F) {
	f.Add([]byte(storedContent), uint(20), byte(1))
	f.Add([]byte(`{"format":1,"components":{"a":[null,{"metadata":7}],"":null}}`), uint(0), byte(0))
	f.Fuzz(func(t *testing.T, text []byte, at uint, flip byte) {
		packed := packRaw(t, text)
		place, chunks := Cut(packed.Compressed, "bundle", "b", false)
		open := func() (encoded []byte, _ error) {
			joined, err := join(place, func(name string) (map[string][]byte, error) {
				return chunks[slices.Index(ChunkNames(place), name)].(*corev1.ConfigMap).BinaryData, nil
			})
			if err != nil {
				return nil, err
			}
			content, err := Packed{packed.Digest, joined}.Unpack()
			if err != nil {
				return nil, err
			}
			objects, err := content.Select(nil)
			encoded, _ = stdjson.Marshal(objects)
			return encoded, err
		}
		whole, refused := open()
		if errors.Is(refused, ErrMismatch) {
			t.Fatalf("%q does not match its own digest", text)
		}
		part := chunks[0].(*corev1.ConfigMap).BinaryData[chunkKey]
		part[at%uint(len(part))] ^= flip
		if altered, err := open(); err == nil && (refused != nil || !bytes.Equal(altered, whole)) {
			t.Fatalf("an altered chunk opens as %s", altered)
		}
	})
}
