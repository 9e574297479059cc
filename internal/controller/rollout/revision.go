package rollout

import (
	"bytes"
	"errors"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render/placement"
	"github.com/tenure/tenure/internal/source/archive"
)

// Revision is one version of an owner's spec and sources.
type Revision struct {
	ID string
	*placement.Program
	// Encoded is the JSON of its placement.Input.
	Encoded []byte
	// MentionsTenants is false if no Tenant can bear on it.
	MentionsTenants bool
	// Picking is its targets.clusters, if that has a pick.
	Picking *v1alpha1.Selection
	charts  []placement.Chart
}

// NewRevision compiles a revision. Its ID is keyed, since it shows in status and the content may be secret.
func NewRevision(hashKey []byte, input placement.Input) (*Revision, error) {
	encoded, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	return ReadRevision(marks.KeyedHash(hashKey, encoded)[:12], encoded)
}

// ReadRevision compiles one that was stored.
func ReadRevision(id string, encoded []byte) (*Revision, error) {
	var input placement.Input
	if json.Unmarshal(encoded, &input) != nil || len(input.Sources) != len(input.Content.Copy) {
		return nil, errors.New("it is damaged")
	}
	version := &Revision{
		ID: id, Program: placement.Compile(input), Encoded: encoded, MentionsTenants: bytes.Contains(encoded, []byte("tenant")), charts: input.Charts,
	}
	if clusters := input.Targets.Clusters; clusters != nil && clusters.Pick != nil {
		version.Picking = clusters
	}
	return version, nil
}

// Goes reports whether its objects go to a cluster. Chosen are those that are picked or leaving.
func (r *Revision) Goes(cluster model.Target, chosen sets.Set[string]) bool {
	return r.Targets(cluster) && (r.Picking == nil || chosen.Has(cluster.Name))
}

// ChartStatuses describes its charts, by the digests of their archives.
func (r *Revision) ChartStatuses() (charts []v1alpha1.ChartStatus) {
	for _, chart := range r.charts {
		charts = append(charts, v1alpha1.ChartStatus{Name: chart.Name, Chart: chart.Chart, Version: chart.Version, Digest: archive.DigestOf(chart.Archive)})
	}
	return charts
}
