package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/render/placement"
	"github.com/tenure/tenure/internal/source/charts"
)

// renders maps an owner to the semaphore that bounds its renders over all clusters.
var renders sync.Map

const rendersPerOwner = 2

// draft is a version that is not stored.
type draft struct {
	version
	result    *chart.Result
	clusterID types.UID
	// helm is set if Helm has the release. FindsObjects means that some of its objects are there, and are not Tenure's.
	helm         *helmRecord
	findsObjects bool
	// A refit has the same inputs, for a cluster that has changed.
	isRefit bool
}

// renderError is the chart's own fault, which a quick second try will not mend.
type renderError struct{ *model.Fault }

func (e *renderError) Unwrap() error { return e.Fault }

// inputsOf has no key, so that a hub that has lost its own keeps its results. It is only stored in a Secret.
func inputsOf(want *placement.Release) string {
	if want == nil || want.Err != nil || want.Chart.Archive == nil {
		return ""
	}
	return model.Digest(nil, want.Content, want.Values)
}

func (r *release) hasRendered(want *placement.Release, draftCounts bool) bool {
	inputs := inputsOf(want)
	return inputs != "" && (r.Placed.Inputs == inputs || r.Next.Inputs == inputs || draftCounts && r.draft != nil && r.draft.Inputs == inputs)
}

// render leaves a draft, unless a stored version is what is wanted.
func (t *turn) render(ctx context.Context, r *release, want *placement.Release) error {
	inputs := inputsOf(want)
	// One that was made only to compare with is not for writing: the cluster may have changed since.
	if r.draft != nil && (r.draft.Inputs != inputs || t.writes(r) || r.checkedUnder != t.order.Revision) {
		r.draft, r.checkedUnder = nil, ""
	}
	switch {
	case want.Err != nil:
		return &renderError{model.Faultf(v1alpha1.ReasonInvalid, "%s", want.Hidden.Redact(want.Err.Error()))}
	case inputs == "":
		return &waitError{what: "the " + want.Chart.String()}
	case r.hasRendered(want, true) && (r.checkedUnder == t.order.Revision && time.Since(r.checkedAt) < recheckEvery || r.draft != nil):
		return nil
	// What it depends on may bring the APIs and objects that the chart looks for.
	case t.writes(r) && !t.Schedule.MayChange(t.name):
		if r.hasRendered(want, false) {
			return nil
		}
		return &waitError{what: fmt.Sprintf("the release %s to begin", r.name), again: time.Second}
	}
	var (
		next    *draft
		request chart.Request
	)
	err := within(ctx, func(ctx context.Context) (err error) {
		next, request, err = t.prepare(ctx, r, want)
		return err
	})
	if err == nil && next != nil {
		err = t.complete(next, request)
	}
	if err == nil && next != nil && r.Placed.ID == "" && next.helm == nil {
		err = t.heedExisting(ctx, r, next, request)
	}
	if err == nil {
		if placed := r.placed(); next != nil && placed != nil {
			r.formerHidden = placed.Hidden
		}
		r.draft, r.checkedAt, r.checkedUnder = next, time.Now(), t.order.Revision
	}
	return err
}

// prepare returns no draft if a stored version will do.
func (t *turn) prepare(ctx context.Context, r *release, want *placement.Release) (*draft, chart.Request, error) {
	cluster, err := t.readCluster(ctx)
	if err != nil {
		return nil, chart.Request{}, fmt.Errorf("cannot read the cluster's version and APIs: %w", err)
	}
	next := &draft{version: version{Inputs: inputsOf(want)}, clusterID: cluster.id}
	request := chart.Request{
		Archive: want.Chart.Archive, Release: r.name.Name, Namespace: r.name.Namespace, Values: want.Values, Hidden: want.Hidden,
		Capabilities: cluster.Capabilities,
	}
	isThere := r.ClusterID == cluster.id
	switch {
	case isThere && r.Next.Inputs == next.Inputs, isThere && r.Placed.Inputs == next.Inputs && (r.placed().Fits(cluster.Capabilities) || r.Next.ID != ""):
		return nil, request, nil
	case isThere && r.Placed.Inputs == next.Inputs:
		next.version, next.isRefit, request.KeepsGenerated, request.Earlier = r.Placed, true, true, r.placed().Objects
		request.IsSameRevision = true
	case isThere && r.Placed.ID != "" && !r.RetiresHelm:
		// Until an adoption is done, a change is more likely a correction than an upgrade.
		if r.IsAdopting {
			request.KeepsGenerated, request.Earlier = true, r.placed().Objects
		}
		next.Revision, next.IsUpgrade, next.Before, next.After = r.Placed.Revision+1, true, chart.PreUpgrade, chart.PostUpgrade
		if !r.IsInstalled {
			next.After = chart.PostInstall
		}
	default:
		err = t.prepareFirst(ctx, r, want, next, &request)
	}
	next.ID, request.Revision, request.IsUpgrade = newID(), next.Revision, next.IsUpgrade
	return next, request, err
}

// prepareFirst is for a release that Tenure has not placed on this cluster. Its objects may be there all the same.
func (t *turn) prepareFirst(ctx context.Context, r *release, want *placement.Release, next *draft, request *chart.Request) error {
	policy := t.policy(r)
	next.Revision, next.Before, next.After = 1, chart.PreInstall, chart.PostInstall
	// The cluster may have been built again, from a backup.
	if placed := r.placed(); placed != nil {
		request.KeepsGenerated, request.Earlier = true, placed.Objects
	}
	helm, err := t.readHelm(ctx, r)
	if helm == nil {
		return err
	}
	if policy.Takeover == v1alpha1.TakeoverNever && policy.Mode == v1alpha1.ModeEnforce {
		return model.Faultf(v1alpha1.ReasonNotTakenOver, "Helm has a release of that name. To adopt it, set policy.takeover to IfNoDiff or Always")
	}
	isUpgrade := !charts.SameVersion(helm.Chart.Metadata.Version, want.Chart.Version)
	if isUpgrade && policy.Takeover == v1alpha1.TakeoverIfNoDiff && policy.Mode == v1alpha1.ModeEnforce {
		return model.Faultf(v1alpha1.ReasonNotTakenOver,
			"Helm's release has the version %.60s. Adopt that one first, or set policy.takeover to Always to upgrade it",
			helm.Chart.Metadata.Version)
	}
	next.helm, request.KeepsGenerated, request.HelmManifest, request.IsSameRevision = helm, true, helm.Manifest, !isUpgrade
	next.Revision, next.IsUpgrade, next.Before, next.After = helm.Revision, helm.Revision > 1, "", ""
	if isUpgrade {
		next.Revision, next.IsUpgrade, next.Before, next.After = helm.Revision+1, true, chart.PreUpgrade, chart.PostUpgrade
	}
	return nil
}

// heedExisting renders again if objects of a release that is new to Tenure are there: put there by another tool,
// released earlier, or left without a record. Whatever the policy is now, it may later let them be overwritten.
func (t *turn) heedExisting(ctx context.Context, r *release, next *draft, request chart.Request) error {
	objects := those(next.result.Objects, func(object chart.Object) bool { return !comesFirst(object) })
	// These few requests find nearly all generated values.
	if t.policy(r).Takeover == v1alpha1.TakeoverNever && t.writes(r) {
		objects = those(objects, func(object chart.Object) bool { return object.Kind == "Secret" || object.Kind == "ConfigMap" })
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	exist := false
	for _, object := range objects {
		live, err := t.lookup(ctx)(object.APIVersion, object.Kind, object.Namespace, object.Name)
		if err != nil && !errors.Is(err, errClosed) {
			return fmt.Errorf("cannot tell whether %s exists: %w", object.Key(), err)
		}
		exist = exist || live != nil
		if next.findsObjects = live != nil && !object.IsKept && marks.ProvenOwner(&unstructured.Unstructured{Object: live}) == ""; next.findsObjects {
			break
		}
	}
	if !exist || request.KeepsGenerated {
		return nil
	}
	request.KeepsGenerated = true
	return t.complete(next, request)
}

// complete gives a draft its result.
func (t *turn) complete(next *draft, request chart.Request) error {
	known, _ := renders.LoadOrStore(t.name, semaphore.NewWeighted(rendersPerOwner))
	free := known.(*semaphore.Weighted)
	if err := free.Acquire(t.rendering, 1); err != nil {
		return err
	}
	defer free.Release(1)
	result, fault := charts.Render(t.rendering, request, t.lookup)
	if fault != nil {
		return &renderError{fault}
	}
	// Nobody asked for a refit, so it removes nothing that the cluster still serves.
	if next.result = result; next.isRefit {
		yielded := sets.New(keysOf(result.Objects)...)
		result.Objects = append(result.Objects, those(request.Earlier, func(object chart.Object) bool {
			return !yielded.Has(object.Key()) && slices.Contains(request.Capabilities.APIs, object.APIVersion+"/"+object.Kind)
		})...)
	}
	return nil
}
