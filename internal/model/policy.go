package model

import (
	"cmp"
	"fmt"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/fieldpath"
)

// Policy is an object's policy with defaults filled in and paths parsed.
type Policy struct {
	Mode          v1alpha1.Mode
	Takeover      v1alpha1.Takeover
	CoOwnership   bool
	Compare       v1alpha1.Compare
	OnDrift       v1alpha1.OnDrift
	Protect       v1alpha1.Protect
	Exempt        []v1alpha1.Subject
	Authoritative []fieldpath.Path
	Ignore        []fieldpath.Path
	OnImmutable   v1alpha1.OnImmutable
	OnUnsupported v1alpha1.OnUnsupported
	OnRemove      v1alpha1.OnRemove
	Readiness     v1alpha1.Readiness
	Health        []v1alpha1.HealthCheck

	// Judge is the entry of Health for the object's kind, if there is one.
	Judge Judge
	// ReadyWhen, if set, has the last word on whether the object is healthy.
	ReadyWhen Judge
	// IsKept marks an object that no later policy may delete.
	IsKept bool
	// HelmRelease is the one, as NAMESPACE/NAME, whose claim on the object is no obstacle to a takeover.
	HelmRelease string

	// Absences counts the paths at the end of Authoritative that come from the manifest, by optional.none().
	Absences int
	// IfNotTakenOver is the advice for an owner whose author cannot set takeover.
	IfNotTakenOver string
	// AuthoritativeBody stands for all of a kind's fields outside metadata, until paths are given.
	AuthoritativeBody bool
	// ClearsSquatters takes the finalizers off someone else's object that is being deleted and is in the way.
	ClearsSquatters bool
	// GrantsAccess exempts the removal from everything that could hold it back.
	GrantsAccess bool
	NeverCreates bool
	// IsMachinery marks Tenure's own policies, which are of no use to anyone once they are unwanted.
	IsMachinery bool
	// Disowned objects are released with Tenure's own rights: their owner may no longer touch them.
	Disowned bool
}

// DefaultPolicy returns the policy of an owner that sets none.
func DefaultPolicy() Policy {
	return Policy{
		Mode:          v1alpha1.ModeEnforce,
		Takeover:      v1alpha1.TakeoverNever,
		OnDrift:       v1alpha1.OnDriftRepair,
		Protect:       v1alpha1.ProtectObject,
		OnImmutable:   v1alpha1.OnImmutableReport,
		OnUnsupported: v1alpha1.OnUnsupportedDegrade,
		OnRemove:      v1alpha1.OnRemoveDeleteCreated,
	}
}

// With returns the policy with the fields that over sets. After an error, all but the paths is still right.
func (p Policy) With(over *v1alpha1.Policy) (Policy, error) {
	p.Mode = cmp.Or(over.Mode, p.Mode)
	p.Takeover = cmp.Or(over.Takeover, p.Takeover)
	p.Compare = cmp.Or(over.Compare, p.Compare)
	p.OnDrift = cmp.Or(over.OnDrift, p.OnDrift)
	p.Protect = cmp.Or(over.Protect, p.Protect)
	p.OnImmutable = cmp.Or(over.OnImmutable, p.OnImmutable)
	p.OnUnsupported = cmp.Or(over.OnUnsupported, p.OnUnsupported)
	p.OnRemove = cmp.Or(over.OnRemove, p.OnRemove)
	p.Readiness = cmp.Or(over.Readiness, p.Readiness)
	if over.Health != nil {
		p.Health = over.Health
	}
	if over.CoOwnership != nil {
		p.CoOwnership = *over.CoOwnership
	}
	if over.Exempt != nil {
		p.Exempt = over.Exempt
	}
	var err error
	if over.Authoritative != nil {
		p.AuthoritativeBody = false
		if p.Authoritative, err = fieldpath.ParseAll(over.Authoritative); err != nil {
			return p, fmt.Errorf("policy.authoritative: %w", err)
		}
	}
	if over.Ignore != nil {
		if p.Ignore, err = fieldpath.ParseAll(over.Ignore); err != nil {
			return p, fmt.Errorf("policy.ignore: %w", err)
		}
	}
	return p, nil
}

// GoesAtOnce is true if a removal waits for no replacement.
func (p *Policy) GoesAtOnce() bool { return p.IsMachinery || p.GrantsAccess || p.Disowned }
