package release

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/source/revision"
)

// Helm finds its records by this label. With the other value it sees none, and they are otherwise as it left them.
const helmLabel, helmsOwn, retired = "owner", "helm", "tenure"

// helmRecord is the part of one that Tenure reads.
type helmRecord struct {
	Revision int    `json:"version"`
	Manifest string `json:"manifest"`
	Hooks    []struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"hooks"`
	Chart struct {
		Metadata struct {
			Version string `json:"version"`
		} `json:"metadata"`
	} `json:"chart"`
}

func hookName(kind, name string) string { return " " + kind + "/" + name + " " }

func (h *helmRecord) hookNames() (names string) {
	for _, hook := range h.Hooks {
		names += hookName(hook.Kind, hook.Name)
	}
	return names
}

func (t *turn) helmSecrets(r *release) metadata.ResourceInterface {
	return t.Connection.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(r.name.Namespace)
}

func (t *turn) listHelm(ctx context.Context, r *release) ([]metav1.PartialObjectMetadata, error) {
	list, err := t.helmSecrets(r).List(ctx, metav1.ListOptions{
		LabelSelector: labels.Set{helmLabel: helmsOwn, "name": r.name.Name}.String(), FieldSelector: "type=helm.sh/release.v1",
	})
	if err != nil {
		return nil, fmt.Errorf("cannot look for Helm's record: %w", err)
	}
	number := func(record metav1.PartialObjectMetadata) int {
		parsed, _ := strconv.Atoi(record.Labels["version"]) // Helm always writes one.
		return parsed
	}
	slices.SortFunc(list.Items, func(a, b metav1.PartialObjectMetadata) int { return number(a) - number(b) })
	return list.Items, nil
}

// readHelm returns nil if Helm has no such release.
func (t *turn) readHelm(ctx context.Context, r *release) (*helmRecord, error) {
	records, err := t.listHelm(ctx, r)
	if len(records) == 0 {
		return nil, err
	}
	last := records[len(records)-1]
	switch status := last.Labels["status"]; {
	case status == "uninstalled":
		return nil, nil
	case strings.HasPrefix(status, "pending"), status == "uninstalling":
		return nil, model.Faultf(v1alpha1.ReasonCoOwned, "Helm is at work on a release of that name (%s). Let it finish, or run helm rollback", status)
	}
	// After a failed upgrade, the objects are more likely those of the last one that worked.
	for _, record := range records {
		if record.Labels["status"] == "deployed" {
			last = record
		}
	}
	data, err := t.Connection.Data(ctx, "Secret", last.Namespace, last.Name)
	if err != nil {
		return nil, fmt.Errorf("cannot read Helm's record: %w", err)
	}
	compressed, decodeErr := base64.StdEncoding.DecodeString(string(data["release"]))
	content, expandErr := revision.Expand(compressed)
	record := &helmRecord{}
	if decodeErr != nil || expandErr != nil || json.Unmarshal(content, record) != nil {
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "Helm's record, the Secret %s/%s, is damaged", last.Namespace, last.Name)
	}
	return record, nil
}

// retireHelm takes the newest last, so that Helm never sees an older one as the current one.
func (t *turn) retireHelm(ctx context.Context, r *release) error {
	if !r.RetiresHelm {
		return nil
	}
	records, err := t.listHelm(ctx, r)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, helmLabel, retired)
	for _, record := range records {
		_, err := t.helmSecrets(r).Patch(ctx, record.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		if ctrlclient.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot retire Helm's record %s: %s", record.Name, cmp.Or(apierrors.ReasonForError(err), "no answer"))
		}
	}
	return nil
}
