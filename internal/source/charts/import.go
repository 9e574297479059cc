package charts

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/source/archive"
)

// ImportOptions are the arguments of tenure chart import.
type ImportOptions struct {
	// Path is a folder or an archive.
	Path string
	// Placement and Namespace may be empty.
	Placement, Namespace string
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Import prints a local chart as chunks, and what names them.
func Import(options ImportOptions, to io.Writer) error {
	loaded, err := loader.Load(options.Path)
	if err != nil {
		return fmt.Errorf("%s: %w", options.Path, err)
	}
	content, err := pack(loaded)
	if err == nil {
		_, err = chart.Open(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", options.Path, err)
	}
	name := strings.Trim(fmt.Sprintf("%.53s", notInName.ReplaceAllString(strings.ToLower(loaded.Name()), "-")), "-")
	entry := v1alpha1.Chart{
		Name: cmp.Or(options.Placement, name), Namespace: v1alpha1.DNSLabel(options.Namespace),
		ChartContent: v1alpha1.ChartContent{Chart: loaded.Name(), Version: loaded.Metadata.Version, Digest: archive.DigestOf(content)},
	}
	var chunks []any
	entry.Chunks, chunks = archive.Cut(content, "chart", name, false)
	if options.Placement != "" {
		return archive.Print(to, append(chunks, &v1alpha1.Placement{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Placement"},
			ObjectMeta: metav1.ObjectMeta{Name: options.Placement}, Spec: v1alpha1.PlacementSpec{Charts: []v1alpha1.Chart{entry}},
		})...)
	}
	text, err := yaml.Marshal(map[string]any{"charts": []v1alpha1.Chart{entry}})
	if err = errors.Join(err, archive.Print(to, chunks...)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(to, "# In a Placement's spec:\n# %s\n", strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", "\n# "))
	return err
}

// pack gives the same bytes for the same files, which helm package does not: it records their times.
func pack(loaded *helm.Chart) ([]byte, error) {
	var content bytes.Buffer
	compressed := gzip.NewWriter(&content)
	files := tar.NewWriter(compressed)
	for _, file := range slices.SortedFunc(slices.Values(loaded.Raw), func(a, b *common.File) int { return strings.Compare(a.Name, b.Name) }) {
		if err := files.WriteHeader(&tar.Header{Name: path.Join(loaded.Name(), file.Name), Mode: 0o644, Size: int64(len(file.Data))}); err != nil {
			return nil, err
		}
		if _, err := files.Write(file.Data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(files.Close(), compressed.Close())
	return content.Bytes(), err
}
