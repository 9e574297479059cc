package virtualcluster

import (
	"cmp"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/controlplane"
)

var errNoImage = model.Faultf(v1alpha1.ReasonInvalid,
	"Workloads, upgrades and restores need Tenure's own image. Have an admin start Tenure with --image, or set syncer.image in the ClusterVersion.")

// image is that of the live pod for a command, which does not know the controller's.
func (p *planner) image(release *v1alpha1.ClusterVersion) string {
	image := cmp.Or(release.Spec.Syncer.Image, p.host.Image, controlplane.OwnImage(p.deployment))
	if p.host.Manager == nil {
		return cmp.Or(image, "tenure")
	}
	return image
}

// A tenant can write the annotation, and it ends up in a command.
var restoreRequest = regexp.MustCompile(`^[0-9a-f]{64}-[0-9a-zA-Z]{1,32}$`)

// refresh makes a new plane if anything that it is made from has changed.
func (p *planner) refresh(cluster *v1alpha1.VirtualCluster, current, target *v1alpha1.ClusterVersion) error {
	names, running := controlplane.NamesOf(cluster), current
	if p.record.IsUnderWay() && p.record.Step.Version == target.Name {
		running = target
	}
	subject := controlplane.Subject{
		Namespace: names.Namespace, Spec: cluster.Spec, Revocation: words.Cut(cluster.Annotations[v1alpha1.RevokeAnnotation], v1alpha1.MaxValueLength),
	}
	if now := time.Now(); !now.Before(p.credentials.RenewAt(subject)) {
		renewed, err := p.credentials.Renewed(subject, now)
		if err != nil {
			return model.Faultf(v1alpha1.ReasonInvalid, "Its certificates cannot be renewed from the Secret %s/%s: %v.",
				names.Namespace, names.Credentials, err)
		}
		p.credentials = renewed
	}
	plane := &controlplane.Plane{
		Subject: subject, Name: cluster.Name, Home: cluster.Namespace, HomeUID: p.homeUID, Version: running.Spec,
		Credentials: p.credentials, Endpoint: p.endpoint, AssignsUsers: p.assignsUsers,
		Record: p.record, DataMinor: controlplane.MinorOf(current.Spec.KubernetesVersion),
		Restore: restoreRequest.FindString(cluster.Annotations[v1alpha1.RestoreAnnotation]),
		Image:   cmp.Or(p.image(running), p.image(target)), APIAddress: p.apiAddress, DNSAddress: p.dnsAddress, Guard: p.host.Hub.Guard,
	}
	if plane.Image == "" && (plane.Restore != "" || cluster.Spec.Workloads != nil || p.record.Step.Outcome == controlplane.Undone) {
		return errNoImage
	}
	if err := plane.CheckData(p.retained); err != nil {
		return err
	}
	if p.retained = plane.Annotations(); !equality.Semantic.DeepEqual(plane, p.plane) {
		p.plane, p.digest = plane, model.Digest(p.host.Hub.HashKey, plane)
	}
	return nil
}
