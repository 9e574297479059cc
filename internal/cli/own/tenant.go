package own

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model/words"
	tenancy "github.com/tenure/tenure/internal/render/tenant"
)

// Tenant is what an owner needs to know of one, with what its class gives. It has none of its objects, which may hold a Secret.
type Tenant struct {
	Name                   string                       `json:"name"`
	Ready                  string                       `json:"ready"`
	Class                  string                       `json:"class,omitempty"`
	Owners                 []v1alpha1.Subject           `json:"owners"`
	Cordoned               bool                         `json:"cordoned,omitempty"`
	NamespacePrefix        string                       `json:"namespacePrefix"`
	MaxNamespaces          *int32                       `json:"maxNamespaces,omitempty"`
	AllowedNamespaceLabels []string                     `json:"allowedNamespaceLabels,omitempty"`
	Rules                  *v1alpha1.TenantRules        `json:"rules,omitempty"`
	Quota                  corev1.ResourceList          `json:"quota,omitempty"`
	Usage                  []v1alpha1.Usage             `json:"usage,omitempty"`
	Clusters               []v1alpha1.ClusterNamespaces `json:"clusters"`
	// Namespaces are those on the hub.
	Namespaces []Namespace          `json:"namespaces"`
	Blueprints []string             `json:"blueprints"`
	Violations []v1alpha1.Violation `json:"violations,omitempty"`
}

// Describe takes no name for the caller's only tenant.
func Describe(ctx context.Context, hub *client.Connection, name string) (*Tenant, error) {
	if name == "" {
		switch owned, err := Named(ctx, hub, v1alpha1.Group, "tenants", guard.VerbOwn); {
		case err != nil:
			return nil, err
		case len(owned) != 1:
			return nil, fmt.Errorf("give a NAME; the tenants that you own on this hub are: %s", cmp.Or(strings.Join(owned, ", "), "none"))
		default:
			name = owned[0]
		}
	}
	declared := &v1alpha1.Tenant{}
	if err := stored.Get(ctx, hub, "tenants", ctrlclient.ObjectKey{Name: name}, declared); apierrors.IsForbidden(err) {
		if owned, _ := Named(ctx, hub, v1alpha1.Group, "tenants", guard.VerbOwn); slices.Contains(owned, name) {
			return nil, fmt.Errorf("the Tenant %s holds a Secret, so its owners may not read it; an admin can move that to a TenantClass or a Placement", name)
		}
		return nil, fmt.Errorf("you own no tenant %s on this hub", name)
	} else if err != nil {
		return nil, err
	}
	tenant := tenancy.WithClass(declared, declared.Status.Effective)
	spec, status := tenant.Spec, tenant.Status
	t := &Tenant{
		Name: name, Ready: "Tenure has not seen it yet.", Class: spec.ClassName, Cordoned: spec.Cordoned, NamespacePrefix: tenant.Prefix(),
		MaxNamespaces: spec.MaxNamespaces, AllowedNamespaceLabels: spec.AllowedNamespaceLabels, Rules: spec.Rules, Quota: spec.Quota,
		Usage: status.Usage, Clusters: status.Namespaces, Violations: status.Violations,
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		t.Ready = string(ready.Status) + ": " + ready.Message
	}
	for _, owner := range spec.Owners {
		owner.Roles = new(tenancy.RolesOf(tenant, owner))
		t.Owners = append(t.Owners, owner)
	}
	return t, t.readHub(ctx, hub)
}

func (t *Tenant) readHub(ctx context.Context, hub *client.Connection) (err error) {
	if t.Namespaces, err = Namespaces(ctx, hub); err != nil {
		return err
	}
	t.Namespaces = slices.DeleteFunc(t.Namespaces, func(namespace Namespace) bool { return namespace.Tenant != t.Name })
	if t.Blueprints, err = t.offered(ctx, hub); err != nil {
		return err
	}
	return AddShares(ctx, hub, t.Namespaces)
}

// offered leaves out the Blueprints that the caller has only through another tenant.
func (t *Tenant) offered(ctx context.Context, hub *client.Connection) ([]string, error) {
	blueprints, err := stored.List(ctx, hub, "blueprints", &v1alpha1.Blueprint{})
	if apierrors.IsForbidden(err) {
		var names []string
		names, err = Named(ctx, hub, v1alpha1.Group, "blueprints", "get")
		for _, name := range names {
			if one := (&v1alpha1.Blueprint{}); stored.Get(ctx, hub, "blueprints", ctrlclient.ObjectKey{Name: name}, one) == nil {
				blueprints = append(blueprints, one)
			}
		}
	}
	offered := []string{}
	for _, blueprint := range blueprints {
		offer := tenancy.Offer{Name: blueprint.Name, Namespaces: blueprint.Spec.NamespaceSelector}
		if slices.ContainsFunc(t.Namespaces, func(namespace Namespace) bool { return offer.IsFor(namespace.labels) }) {
			offered = append(offered, blueprint.Name)
		}
	}
	return offered, err
}

// Print writes it for people.
func (t *Tenant) Print(out *terminal.Printer) {
	section := func(title string, lines ...string) {
		if len(lines) > 0 {
			out.Line("", terminal.Bold, title)
		}
		for _, line := range lines {
			out.Line("  ", terminal.Plain, line)
		}
	}
	section("Tenant "+t.Name, t.facts()...)
	section("Owners", describeEach(t.Owners, func(o v1alpha1.Subject) string {
		return words.Subject(o.Kind, string(o.Namespace), o.Name, "") + ": " + cmp.Or(strings.Join(*o.Roles, ", "), "no role")
	})...)
	if t.Rules != nil {
		text, _ := yaml.Marshal(t.Rules) // API types always marshal.
		section("Rules: only what is listed is allowed", strings.Split(strings.TrimSpace(string(text)), "\n")...)
	}
	section("Quota, used on each cluster", describeEach(t.Usage, func(u v1alpha1.Usage) string { return u.Cluster + ": " + usage(u.Used, t.Quota) })...)
	out.Line("", terminal.Bold, "Namespaces on the hub")
	PrintNamespaces(out, "  ", t.Namespaces)
	members := slices.DeleteFunc(slices.Clone(t.Clusters), func(c v1alpha1.ClusterNamespaces) bool { return c.Cluster == v1alpha1.Hub })
	section("Namespaces on members", describeEach(members, func(c v1alpha1.ClusterNamespaces) string {
		return fmt.Sprintf("%s (%d): %s", c.Cluster, c.Count, strings.Join(c.Names, ", "))
	})...)
	section("Blueprints offered", t.Blueprints...)
	section("Violations", describeEach(t.Violations, func(v v1alpha1.Violation) string {
		return words.Subject(v.Kind, v.Namespace, v.Name, v.Cluster) + ": " + v.Message
	})...)
}

func (t *Tenant) facts() []string {
	facts := []string{"Ready: " + t.Ready, "New namespaces start with: " + cmp.Or(t.NamespacePrefix, "anything")}
	if t.MaxNamespaces != nil {
		facts = append(facts, fmt.Sprint("Namespaces on each cluster, at most: ", *t.MaxNamespaces))
	}
	facts = append(facts, "Labels that owners may set: "+cmp.Or(strings.Join(t.AllowedNamespaceLabels, ", "), "none"))
	if t.Class != "" {
		facts = append(facts, "Class: "+t.Class)
	}
	if t.Cordoned {
		facts = append(facts, "It is cordoned: owners can only read.")
	}
	return facts
}

func describeEach[T any](items []T, describe func(T) string) (lines []string) {
	for _, item := range items {
		lines = append(lines, describe(item))
	}
	return lines
}
