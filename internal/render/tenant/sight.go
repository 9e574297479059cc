package tenant

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render/chart"
)

// Sight is what a tenant's owners may read on the hub. Some may only view, so it has nothing that spells out a Secret.
type Sight struct {
	SeesTenant bool
	Offers     []Offer
}

// Offer is where a Blueprint may be used.
type Offer struct {
	Name       string
	Namespaces v1alpha1.LabelSelector
}

// IsFor reports whether a namespace with these labels may use it.
func (o Offer) IsFor(namespace labels.Set) bool {
	selector, err := metav1.LabelSelectorAsSelector(o.Namespaces.Standard())
	return err == nil && selector.Matches(namespace)
}

// rules let owners read their Tenant on the hub, and the Blueprints that one of their namespaces may use.
func (s Sight) rules(tenant string, namespaces []model.Target) []rbacv1.PolicyRule {
	var offered []string
	for _, offer := range s.Offers {
		if slices.ContainsFunc(namespaces, func(namespace model.Target) bool { return offer.IsFor(namespace.Labels) }) {
			offered = append(offered, offer.Name)
		}
	}
	rules := watching(v1alpha1.Group, "blueprints", offered, "get")
	if s.SeesTenant {
		rules = append(rules, watching(v1alpha1.Group, "tenants", []string{tenant}, "get")...)
	}
	return rules
}

// ShowsASecret reports whether reading a Tenant as declared would show a Secret's values. Resolved has what its class gives.
func ShowsASecret(declared, resolved *v1alpha1.Tenant) bool {
	patches := slices.ContainsFunc(declared.Spec.Overrides, func(o v1alpha1.Override) bool {
		return len(o.Patch) > 0 && (o.Object == nil || o.Object.Kind == "" || strings.EqualFold(o.Object.Kind, builtin.Secret.Kind))
	})
	return slices.ContainsFunc(declared.Spec.Objects, SpellsOutASecret) ||
		patches && slices.ContainsFunc(resolved.Spec.Objects, func(m v1alpha1.Manifest) bool { return keyOf(m).GroupKind == builtin.Secret })
}

// onlyNames matches an expression that has no text of its own.
var onlyNames = regexp.MustCompile(`^\$\[\[[^"'\]]*\]\]$`)

// SpellsOutASecret is true for a Secret that has a value which is not wholly taken from elsewhere.
func SpellsOutASecret(m v1alpha1.Manifest) bool {
	var secret struct {
		Data       map[string]string `json:"data"`
		StringData map[string]string `json:"stringData"`
	}
	if keyOf(m).GroupKind != builtin.Secret {
		return false
	}
	if json.Unmarshal(m.Raw, &secret) != nil {
		return true
	}
	values := slices.AppendSeq(slices.Collect(maps.Values(secret.Data)), maps.Values(secret.StringData))
	return slices.ContainsFunc(values, func(value string) bool { return !onlyNames.MatchString(value) })
}

// ValuesHoldASecret is true if a chart's values spell out something under a name such as password.
func ValuesHoldASecret(written *apiextensionsv1.JSON) bool {
	var values any
	if written == nil || json.Unmarshal(written.Raw, &values) != nil {
		return false
	}
	return slices.ContainsFunc(chart.SecretValues(values), func(value string) bool { return !onlyNames.MatchString(value) })
}
