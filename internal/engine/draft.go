package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/contain"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/fieldpath"
	"github.com/tenure/tenure/internal/guard"
	"github.com/tenure/tenure/internal/shape"
)

// MaxRules is how many rule sets one owner may need on a cluster. Each adds policies that every write passes by.
const MaxRules = 50

// draft is one run of a renderer. It is the desired.Cluster that the renderer sees.
type draft struct {
	cluster *Cluster
	ownerID string
	intent  *Intent
	replans int
	whole   bool
	views   map[schema.GroupVersionKind]clusters.View
	// namespaces are the parts to render.
	namespaces map[string]*clusters.Entry

	budget
	parts       map[string][]planned
	partBytes   map[string]int
	consulted   sets.Set[string]
	tenant      string
	rules       sets.Set[string]
	definitions map[schema.GroupVersionKind]desired.Key
	haltedBy    string
	owned       map[schema.GroupVersionKind][]desired.Target
}

type planned struct {
	*desired.Object
	rule *guard.Rule
}

func (d *draft) Target() desired.Target { return d.intent.Cluster }

func (d *draft) Kind(name schema.GroupVersionKind) (*shape.Kind, *desired.Fault) {
	view := d.views[name]
	if view.Kind != nil {
		return view.Kind, nil
	}
	return nil, KindFault(name, view.Err)
}

// KindFault explains why a kind cannot be used.
func KindFault(name schema.GroupVersionKind, err error) *desired.Fault {
	if errors.Is(err, clusters.ErrNotServed) {
		return desired.Faultf(v1alpha1.ReasonUnsupported, "%s", builtin.NotServed(name))
	}
	return desired.Faultf(clusters.ReasonFor(err), "Cannot list %s: %v. Nothing of this kind is changed or removed until that works.", name.GroupKind(), err)
}

func (d *draft) Namespace(name string) desired.Target {
	d.consulted.Insert(name)
	d.cluster.mu.Lock()
	defer d.cluster.mu.Unlock()
	return asTarget(name, d.cluster.namespaces[name])
}

func (d *draft) TenantNamespaces(tenant string) []desired.Target {
	d.tenant = tenant
	members, _ := d.cluster.TenantNamespaces(tenant) // While the list fails, nothing is removed.
	return members
}

func (d *draft) TerminatingNamespaces(tenant string) []string {
	d.cluster.mu.Lock()
	defer d.cluster.mu.Unlock()
	return slices.Clone(d.cluster.terminating[tenant])
}

func (d *draft) Tenant(name string) (desired.Target, bool) {
	if d.intent.Tenants != nil {
		if tenant, exists := (*d.intent.Tenants)[name]; exists {
			return tenant, true
		}
	}
	return desired.Target{Name: name}, false
}

func (d *draft) Has(key desired.Key) bool {
	for name, view := range d.views {
		if name.GroupKind() == key.GroupKind && view.Objects != nil {
			entry := view.Objects.Get(key.NamespacedName())
			return entry != nil && entry.Owner == d.ownerID
		}
	}
	return false
}

func (d *draft) Owned(kind schema.GroupVersionKind) []desired.Target {
	store := d.views[kind].Objects
	if known, asked := d.owned[kind]; asked || store == nil {
		return known
	}
	var objects []*clusters.Encoded
	for _, key := range store.OwnedBy(d.ownerID) {
		if entry := store.Get(key); entry != nil {
			if whole, err := entry.Whole(); whole != nil && err == nil {
				objects = append(objects, whole)
			}
		}
	}
	owned := make([]desired.Target, len(objects))
	for i, object := range objects {
		owned[i] = desired.Target{Name: object.Name, Annotations: object.Annotations}
	}
	if d.owned == nil {
		d.owned = map[schema.GroupVersionKind][]desired.Target{}
	}
	d.owned[kind] = owned
	return owned
}

// ruleInput is what a rule depends on, by identity.
type ruleInput struct {
	kind     *shape.Kind
	policy   *desired.Policy
	manifest *desired.Manifest
}

// render yields every part, or one fault that stands for all of the owner's objects.
func (d *draft) render(ctx context.Context) {
	defer d.start(ctx, d.intent.Tenant != "")()
	fault := contain.Do(d.renderParts)
	if err := d.Spend(0); fault == nil && err != nil {
		fault = desired.Faultf(v1alpha1.ReasonInvalid, "Nothing is made, changed or removed: %v.", err)
	}
	if d.gaveUp = fault != nil; d.gaveUp {
		// Keeping them could keep someone in who was just taken out.
		if fault.NameUnknown, d.haltedBy = true, ""; d.intent.Owner.Kind == "Tenant" {
			fault.Message += " Only its owners lose their roles meanwhile."
		}
		clear(d.partBytes)
		for part := range d.namespaces {
			d.parts[part] = nil
		}
		d.parts[oncePart] = []planned{{Object: &desired.Object{Policy: new(desired.DefaultPolicy()), Fault: fault}}}
	}
}

func (d *draft) renderParts() {
	var rendering desired.Rendering
	if d.intent.Renderer != nil {
		rendering = d.intent.Renderer.For(d)
	}
	known := map[ruleInput]*guard.Rule{}
	for part, namespace := range d.namespaces {
		var objects []desired.Object
		before := d.spent
		switch {
		case rendering == nil:
		case part == oncePart:
			objects = rendering.Once()
			d.survey(objects)
		case isOpen(namespace):
			objects = rendering.In(asTarget(part, namespace))
		}
		if d.Spend(len(objects)*bytesPerObject) != nil {
			return
		}
		d.partBytes[part] = d.spent - before
		d.parts[part] = make([]planned, len(objects))
		for i := range objects {
			d.parts[part][i] = d.withRule(&objects[i], known)
			// An object may be waiting for its namespace, whether or not the renderer asked about that.
			if part == oncePart && objects[i].Namespace != "" {
				d.consulted.Insert(objects[i].Namespace)
			}
		}
	}
}

func (d *draft) withRule(object *desired.Object, known map[ruleInput]*guard.Rule) planned {
	if object.Manifest == nil {
		return planned{Object: object}
	}
	input := ruleInput{kind: d.views[object.GroupVersionKind()].Kind, policy: object.Policy}
	if object.Policy.Protect == v1alpha1.ProtectFields {
		input.manifest = object.Manifest
	}
	rule, found := known[input]
	if !found {
		rule = guard.For(d.cluster.Guard.Hub, d.intent.guardedApart(), input.kind, object.Policy, object.Manifest)
		known[input] = rule
	}
	switch {
	case rule == nil, d.rules.Has(rule.ID):
	case len(d.rules) < MaxRules:
		d.rules.Insert(rule.ID)
	default:
		object.Manifest, rule = nil, nil
		object.Fault = desired.Faultf(v1alpha1.ReasonInvalid, "Guarding it would take more than %d different admission policies for one owner. "+
			"Use the same exempt, ignore and authoritative lists throughout.", MaxRules)
	}
	return planned{object, rule}
}

var (
	definedGroup    = fieldpath.Fields("spec", "group")
	definedKind     = fieldpath.Fields("spec", "names", "kind")
	definedVersions = fieldpath.MustParse("spec.versions[served=true].name")[0]
)

// survey notes which kinds the owner defines itself, and whether a missing one halts it.
func (d *draft) survey(objects []desired.Object) {
	d.definitions = map[schema.GroupVersionKind]desired.Key{}
	for _, object := range objects {
		if object.GroupKind != builtin.CRD || object.Manifest == nil {
			continue
		}
		content := object.Manifest.Content
		kind := schema.GroupKind{Group: fmt.Sprint(definedGroup.First(content)), Kind: fmt.Sprint(definedKind.First(content))}
		for _, version := range definedVersions.Read(content) {
			d.definitions[kind.WithVersion(fmt.Sprint(version))] = object.Key
		}
	}
	for _, object := range objects {
		_, defined := d.definitions[object.GroupVersionKind()]
		if object.Fault != nil && object.Fault.Reason == v1alpha1.ReasonUnsupported && !defined &&
			object.Policy.OnUnsupported == v1alpha1.OnUnsupportedFail {
			d.haltedBy = object.Fault.Message
		}
	}
}
